package scenario

import (
	"fmt"
	"net/http"
	"time"

	"workaholic/integration/bench/testbed"
)

const remoteTask = "remote"

func init() {
	register(Scenario{
		Name: "remote", Description: "4 workers that drain no-op jobs over Conductor's API", Order: 5,
		Targets: workaholicOnly,
		Metrics: []Metric{{Name: "no-op jobs/s over Conductor's API"}},
		Measure: measureRemoteRate,
	})
}

func measureRemoteRate(tb *testbed.Testbed) ([]float64, error) {
	if err := startFrontWithRemoteTask(tb); err != nil {
		return nil, err
	}
	jobsPerWorker := testbed.SelectSize(tb, 1000, 10)
	tickets, err := tb.SubmitBatches(jobsPerWorker*testbed.DefaultWorkerCount, testbed.NewJob(remoteTask))
	if err != nil {
		return nil, err
	}
	start := time.Now()
	err = tb.RunConcurrently(testbed.DefaultWorkerCount, func(int) error {
		for range jobsPerWorker {
			var job struct{ TaskID string }
			if err := tb.Call(http.MethodGet, "/api/tasks/poll/"+remoteTask, "", &job); err != nil {
				return err
			}
			if err := completeRemoteJob(tb, job.TaskID); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	rate := float64(len(tickets)) / time.Since(start).Seconds()
	return []float64{rate}, tb.WaitForAll(tickets)
}

func startFrontWithRemoteTask(tb *testbed.Testbed) error {
	tb.Worklist[remoteTask] = testbed.Task{Remote: true}
	return tb.Start(testbed.Front)
}

func completeRemoteJob(tb *testbed.Testbed, taskID string) error {
	return tb.Call(http.MethodPost, "/api/tasks", fmt.Sprintf(`{"taskId":%q,"status":"COMPLETED"}`, taskID), nil)
}
