package scenario

import (
	"fmt"
	"net/http"
	"time"

	"workaholic/integration/bench/testbed"
)

func init() {
	register(Scenario{
		Name: "poll", Description: "from submit until a waiting poll receives the job", Order: 5,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "submit→waiting poll, median (ms)", LowerIsBetter: true, GoalValue: 5},
			{Name: "submit→waiting poll, p99 (ms)", LowerIsBetter: true},
		},
		Measure: measurePollLatency,
	})
}

func measurePollLatency(tb *testbed.Testbed) ([]float64, error) {
	if err := startFrontWithRemoteTask(tb); err != nil {
		return nil, err
	}
	samples := make([]float64, testbed.SelectSize(tb, 200, 5))
	for i := range samples {
		latency, err := measureOnePoll(tb)
		if err != nil {
			return nil, err
		}
		samples[i] = toMillis(latency)
	}
	return []float64{Median(samples), computeQuantile(samples, 0.99)}, nil
}

// measureOnePoll starts a long poll, submits a job, and returns the time until the poll receives it.
func measureOnePoll(tb *testbed.Testbed) (time.Duration, error) {
	var jobs []struct{ TaskID, WorkflowInstanceID string }
	var receivedAt time.Time
	pollErr := make(chan error, 1)
	go func() {
		err := tb.Call(http.MethodGet, "/api/tasks/poll/batch/"+remoteTask+"?timeout=10000", "", &jobs)
		receivedAt = time.Now()
		pollErr <- err
	}()
	time.Sleep(10 * time.Millisecond) // lets the poll find the queue empty and block

	start := time.Now()
	ticket, err := tb.SubmitJob(remoteTask)
	if err != nil {
		return 0, err
	}
	if err := <-pollErr; err != nil {
		return 0, err
	}
	if len(jobs) != 1 || jobs[0].WorkflowInstanceID != ticket {
		return 0, fmt.Errorf("the poll returned %v, expected ticket %s", jobs, ticket)
	}
	if err := completeRemoteJob(tb, jobs[0].TaskID); err != nil {
		return 0, err
	}
	return receivedAt.Sub(start), tb.WaitForSuccess(ticket, 0)
}
