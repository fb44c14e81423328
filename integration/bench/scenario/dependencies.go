package scenario

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"workaholic/integration/bench/testbed"
)

const (
	// gateTask is paused while a graph is enqueued, so that the enqueue is not in the SLOWLOG of its execution.
	gateTask = "gate"
	// maxScriptMillis is the goal for the longest time that one script blocks Redis.
	maxScriptMillis = 50
)

func init() {
	register(Scenario{
		Name: "chain", Description: "a chain of 1,000 dependent jobs against single jobs on idle workers", Order: 17,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "a chain of 1,000 dependent jobs, per job (ms)", LowerIsBetter: true},
			{Name: "that time over idle submit→end", LowerIsBetter: true, GoalValue: 1},
		},
		Measure: measureChain,
	})
	register(Scenario{
		Name: "fan", Description: "a 10,000-way fan-out and fan-in against as many plain jobs", Order: 17, MaxRounds: 3,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "a 10,000-way fan-out and fan-in (jobs/s)"},
			{Name: "that rate over the rate of plain jobs", GoalValue: 0.7},
			newLongestScriptMetric("the fan-out and fan-in"),
		},
		Measure: measureFan,
	})
	register(Scenario{
		Name: "cascade", Description: "a failure that skips a chain of 10,000 jobs", Order: 17, MaxRounds: 3,
		Targets: workaholicOnly,
		Metrics: []Metric{{Name: "a skip cascade 10,000 deep (ms)", LowerIsBetter: true}, newLongestScriptMetric("the skip cascade")},
		Measure: measureSkipCascade,
	})
}

func newLongestScriptMetric(operationName string) Metric {
	return Metric{Name: "longest Redis script during " + operationName + " (ms)", LowerIsBetter: true, GoalValue: maxScriptMillis}
}

func measureChain(tb *testbed.Testbed) ([]float64, error) {
	tb.Worklist[gateTask] = tb.Worklist[testbed.TrueTask]
	latencies, err := measureIdleLatency(tb)
	if err != nil {
		return nil, err
	}
	jobCount := testbed.SelectSize(tb, 1000, 20)
	timing, err := timeGatedJobs(tb, testbed.StatusEnded, func(gate string) (string, error) { return submitChain(tb, gate, jobCount) })
	jobMillis := toMillis(timing.total) / float64(jobCount)
	return []float64{jobMillis, jobMillis / latencies[0]}, err
}

func measureFan(tb *testbed.Testbed) ([]float64, error) {
	const warmUpCount = 30
	tb.Worklist[gateTask] = tb.Worklist[testbed.TrueTask]
	if err := startAndWarmUp(tb, warmUpCount); err != nil {
		return nil, err
	}
	jobCount := testbed.SelectSize(tb, testbed.MaxBatchSize, 30)
	plain, err := timeGatedJobs(tb, testbed.StatusEnded, func(string) (string, error) {
		return submitAndGetLast(tb, jobCount, testbed.NewJob(gateTask))
	})
	if err != nil {
		return nil, err
	}
	fan, err := timeGatedJobs(tb, testbed.StatusEnded, func(gate string) (string, error) {
		tickets, err := tb.SubmitBatches(jobCount, newDependentJob(gate))
		if err != nil {
			return "", err
		}
		return submitAndGetLast(tb, 1, newDependentJob(tickets...))
	})
	if err != nil {
		return nil, err
	}
	values := []float64{float64(jobCount) / fan.total.Seconds(), float64(plain.total) / float64(fan.total), toMillis(fan.longestScript)}
	const gateAndFanInCount = 3
	return values, tb.VerifyJobCount(testbed.StatusEnded, warmUpCount+2*jobCount+gateAndFanInCount)
}

func measureSkipCascade(tb *testbed.Testbed) ([]float64, error) {
	tb.Worklist[gateTask] = testbed.Task{ExecFile: "false"}
	if err := startAndWarmUp(tb, 30); err != nil {
		return nil, err
	}
	jobCount := testbed.SelectSize(tb, testbed.MaxBatchSize, 30)
	timing, err := timeGatedJobs(tb, testbed.StatusErrored, func(gate string) (string, error) { return submitChain(tb, gate, jobCount) })
	if err != nil {
		return nil, err
	}
	return []float64{toMillis(timing.total), toMillis(timing.longestScript)}, verifyMatchCount(tb, "reason=skipped", jobCount)
}

// timing is the duration of an operation, and of the longest Redis script during it.
type timing struct{ total, longestScript time.Duration }

func timeWithSlowLog(tb *testbed.Testbed, run func() error) (result timing, err error) {
	if err := tb.ResetSlowLog(); err != nil {
		return result, err
	}
	start := time.Now()
	if err := run(); err != nil {
		return result, err
	}
	result.total = time.Since(start)
	result.longestScript, err = tb.GetLongestCommand()
	return result, err
}

// timeGatedJobs pauses gateTask, submits one job of it, and passes its ticket to submitJobs. It times the
// period from resuming gateTask until the ticket that submitJobs returned finishes with expectedStatus.
func timeGatedJobs(tb *testbed.Testbed, expectedStatus string, submitJobs func(gate string) (last string, err error)) (timing, error) {
	if err := pauseTask(tb, gateTask); err != nil {
		return timing{}, err
	}
	gate, err := tb.SubmitJob(gateTask)
	if err != nil {
		return timing{}, err
	}
	last, err := submitJobs(gate)
	if err != nil {
		return timing{}, err
	}
	return timeWithSlowLog(tb, func() error {
		if err := tb.PostField("/tasks/resume", "taskName", gateTask); err != nil {
			return err
		}
		var result record
		err := tb.Call(http.MethodGet, "/work/result?wait=55&ticket="+last, "", &result)
		if err == nil && result.Status != expectedStatus {
			return fmt.Errorf("the last job has status %q, expected %q: %s", result.Status, expectedStatus, result.Error)
		}
		return err
	})
}

func newDependentJob(dependencies ...string) testbed.Job {
	job := testbed.NewJob(testbed.TrueTask)
	job.DependsOn = dependencies
	return job
}

// submitChain enqueues jobCount jobs that each depend on the previous one, and the first on the ticket root.
// It returns the last ticket.
func submitChain(tb *testbed.Testbed, root string, jobCount int) (string, error) {
	jobs := make([]testbed.Job, jobCount)
	previousName := ""
	for i := range jobs {
		jobs[i] = newDependentJob(cmp.Or(previousName, root))
		jobs[i].Name = "job-" + strconv.Itoa(i)
		previousName = jobs[i].Name
	}
	return submitAndGetLast(tb, jobCount, jobs...)
}

func submitAndGetLast(tb *testbed.Testbed, jobCount int, jobs ...testbed.Job) (string, error) {
	tickets, err := tb.SubmitBatches(jobCount, jobs...)
	if err != nil {
		return "", err
	}
	return tickets[len(tickets)-1], nil
}
