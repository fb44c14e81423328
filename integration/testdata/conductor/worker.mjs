// Runs one worker for each kind of result that the SDK reports.
import { setTimeout as sleep } from "node:timers/promises";
import { createConductorClient, getTaskContext, NonRetryableException, TaskClient, TaskManager } from "@io-orkes/conductor-javascript";

const client = await createConductorClient();
const createCompletedResult = (outputData) => ({ status: "COMPLETED", outputData });

const handlers = {
  async flaky(task) {
    if (task.retryCount < 2) throw new Error(`failure ${task.retryCount}`);
    await new TaskClient(client).addTaskLog(task.taskId, "sent immediately");
    getTaskContext().addLog("sent with the report");
    return createCompletedResult({ input: task.inputData });
  },
  async terminal() {
    throw new NonRetryableException("no such customer");
  },
  async postponed(task) {
    const seen = [...(task.outputData.seen ?? []), task.pollCount];
    return task.pollCount < 3 ? { status: "IN_PROGRESS", callbackAfterSeconds: 1, outputData: { seen } } : createCompletedResult({ seen });
  },
  async slow() {
    await sleep(6500); // longer than the task's responseTimeoutSeconds
    return createCompletedResult({});
  },
};

const workers = Object.entries(handlers).map(([taskDefName, execute]) => ({ taskDefName, execute, leaseExtendEnabled: true }));
new TaskManager(client, workers, { options: { workerID: "sdk" } }).startPolling();
