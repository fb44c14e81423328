package scenario

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"workaholic/integration/bench/testbed"
)

const (
	pagesWorkflowTask = "workflow"
	pagesStepCount    = 20
)

func init() {
	newPageMetric := func(name string) Metric { return Metric{Name: name + " (ms)", LowerIsBetter: true, GoalValue: 50} }
	register(Scenario{
		Name: "pages", Description: "/metrics, /tasks and the dashboard with 500 tasks, 1,000,000 tickets and 100,000 partitions", Order: 11, MaxRounds: 1,
		Targets: workaholicOnly,
		Metrics: []Metric{
			newPageMetric("/metrics at 500 tasks, 1,000,000 tickets and 100,000 partitions"),
			newPageMetric("/tasks at that size"),
			newPageMetric("the dashboard's overview at that size"),
			newPageMetric("the ticket list page"),
			newPageMetric("the list of failed tickets"),
			newPageMetric("the list of one partition"),
			newPageMetric("a ticket's page"),
			newPageMetric("a workflow run's page"),
			newPageMetric("the schedules page"),
			newPageMetric("the workers' page"),
			newPageMetric("the task picker page"),
			newPageMetric("the run form"),
		},
		Measure: measurePages,
	})
}

func measurePages(tb *testbed.Testbed) ([]float64, error) {
	if err := startWithLargeDataset(tb); err != nil {
		return nil, err
	}
	ticket, err := tb.SubmitJob(testbed.TrueTask)
	if err != nil {
		return nil, err
	}
	run, err := tb.SubmitJob(pagesWorkflowTask)
	if err != nil {
		return nil, err
	}
	var requests []operation
	for _, path := range []string{
		"/metrics", "/tasks", "/", "/ui/tickets", "/ui/tickets?status=error", "/ui/tickets?partition=task-000-0",
		"/ui/ticket?ticket=" + ticket, "/ui/ticket?ticket=" + run, "/ui/schedules", "/ui/workers", "/ui/run", "/ui/run?task=" + testbed.TrueTask,
	} {
		requests = append(requests, func(int) error { return tb.Call(http.MethodGet, path, "", nil) })
	}
	return measureEachMedianMillis(testbed.SelectSize(tb, 50, 3), requests...)
}

// startWithLargeDataset starts the target with 500 scheduled tasks that each have one finished and 2,000 queued tickets in
// 200 partitions. The tasks are paused, so that the running workers do not drain the backlog.
func startWithLargeDataset(tb *testbed.Testbed) error {
	jobs := addManyTasks(tb)
	workflow := testbed.Task{Arguments: []testbed.ArgumentRule{{Name: "value", Pattern: ".*"}}} // SubmitJob sends one
	for i := range pagesStepCount {
		workflow.Steps = append(workflow.Steps, testbed.Step{Name: "step" + strconv.Itoa(i), Task: testbed.TrueTask})
	}
	tb.Worklist[pagesWorkflowTask] = workflow
	for _, job := range jobs {
		task := tb.Worklist[job.Task]
		task.Schedule = &testbed.Schedule{Cron: "0 0 1 1 *"}
		tb.Worklist[job.Task] = task
	}
	if err := tb.Start(testbed.Front, testbed.Boss); err != nil {
		return err
	}
	for _, job := range jobs {
		ticket, err := tb.SubmitJob(job.Task)
		if err != nil {
			return err
		}
		if err := tb.WaitForSuccess(ticket, time.Millisecond); err != nil {
			return err
		}
		if err := pauseTask(tb, job.Task); err != nil {
			return err
		}
		partitionedJobs := slices.Repeat([]testbed.Job{job}, testbed.SelectSize(tb, 200, 2))
		for i := range partitionedJobs {
			partitionedJobs[i].Partition = job.Task + "-" + strconv.Itoa(i)
		}
		if _, err := tb.SubmitBatches(testbed.SelectSize(tb, 2000, 20), partitionedJobs...); err != nil {
			return err
		}
	}
	return nil
}
