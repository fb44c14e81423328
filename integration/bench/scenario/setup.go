package scenario

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"workaholic/integration/bench/testbed"
)

// startFrontWithBacklog starts only the front and enqueues jobCount jobs, which also warms up its connections and scripts.
func startFrontWithBacklog(tb *testbed.Testbed, jobCount int) ([]string, error) {
	if err := tb.Start(testbed.Front); err != nil {
		return nil, err
	}
	tickets, err := tb.SubmitJobs(testbed.TrueTask, jobCount)
	if err != nil {
		return nil, err
	}
	return tickets, tb.VerifyQueued(tickets)
}

// startAndWarmUp starts the front and the boss, and waits until they have finished jobCount jobs.
func startAndWarmUp(tb *testbed.Testbed, jobCount int) error {
	tickets, err := startFrontWithBacklog(tb, jobCount)
	if err != nil {
		return err
	}
	if err := tb.Start(testbed.Boss); err != nil {
		return err
	}
	return tb.WaitForAll(tickets)
}

// waitForIdleWorkers waits until every worker is waiting for a ticket.
func waitForIdleWorkers(tb *testbed.Testbed) error {
	return tb.WaitUntil("the workers to be idle", testbed.DefaultPollInterval, func() (bool, error) {
		idleCount, err := tb.CountIdleWorkers()
		return idleCount == tb.Config.Worker.Number, err
	})
}

func pauseTask(tb *testbed.Testbed, task string) error {
	return tb.PostField("/tasks/pause", "taskName", task)
}

// addManyTasks adds 500 copies of testbed.TrueTask to the worklist, and returns a job of each.
func addManyTasks(tb *testbed.Testbed) []testbed.Job {
	jobs := make([]testbed.Job, testbed.SelectSize(tb, 500, 5))
	for i := range jobs {
		task := fmt.Sprintf("task-%03d", i)
		tb.Worklist[task] = tb.Worklist[testbed.TrueTask]
		jobs[i] = testbed.NewJob(task)
	}
	return jobs
}

// makeUnclaimable returns copies of jobs in a domain that no worker serves, so that they stay queued.
func makeUnclaimable(jobs ...testbed.Job) []testbed.Job {
	jobs = slices.Clone(jobs)
	for i := range jobs {
		jobs[i].Domain = "nowhere"
	}
	return jobs
}

// record is the part of a ticket's record that the scenarios check.
type record struct {
	Ticket      string
	Status      string
	Error       string
	StdoutBytes int

	CreatedAt, StartedAt, FinishedAt time.Time
}

func (r record) requireSuccess(task string) error {
	if r.Status != testbed.StatusEnded {
		return fmt.Errorf("a job of %s has status %q: %s", task, r.Status, r.Error)
	}
	return nil
}

// runJob submits job and requires that it succeeds. It uses a long poll, because polling would take a core from the target.
func runJob(tb *testbed.Testbed, job testbed.Job) (record, error) {
	var response struct{ Work record }
	err := tb.Call(http.MethodPost, "/work/new?wait=55", testbed.EncodeSubmitBody(job), &response)
	if err == nil {
		err = response.Work.requireSuccess(job.Task)
	}
	return response.Work, err
}
