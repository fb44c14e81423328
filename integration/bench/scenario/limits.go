package scenario

import (
	"errors"
	"time"

	"workaholic/integration/bench/testbed"
)

// unreachedLimits are sampled, but no job of these scenarios exceeds them.
var unreachedLimits = &testbed.Limits{Memory: "1gb", Processes: 200}

func init() {
	register(Scenario{
		Name: "limits", Description: "the cost of `limits` to short jobs, and of sampling 100 running jobs", Order: 13, MaxRounds: 3,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "`/bin/true` jobs/s with `limits`, over none"},
			{Name: "sampling 100 running jobs (% of a core)", LowerIsBetter: true, GoalValue: 5},
		},
		Measure: measureLimitOverhead,
	})
}

func measureLimitOverhead(tb *testbed.Testbed) ([]float64, error) {
	plainRate, limitedRate, err := compareVariants(tb, nil, unreachedLimits, measureJobRateWithLimits)
	if err != nil {
		return nil, err
	}
	plainPercent, limitedPercent, err := compareVariants(tb, nil, unreachedLimits, measureRunningCPUPercent)
	return []float64{limitedRate / plainRate, max(0, limitedPercent-plainPercent)}, err
}

func measureJobRateWithLimits(tb *testbed.Testbed, limits *testbed.Limits) (float64, error) {
	tb.Worklist[testbed.TrueTask] = testbed.Task{ExecFile: testbed.TrueProgram, Args: testbed.TrueArgs, Limits: limits}
	return measureTrueJobRate(tb)
}

// measureRunningCPUPercent returns the target's CPU usage, as a percentage of one core, while every worker runs a sleeping job.
func measureRunningCPUPercent(tb *testbed.Testbed, limits *testbed.Limits) (float64, error) {
	const task = "sleep"
	jobCount := testbed.SelectSize(tb, 100, 4)
	tb.Config.Worker.Number = jobCount
	tb.Worklist[task] = testbed.Task{ExecFile: "/bin/sleep", Limits: limits}
	if err := tb.Start(testbed.Front, testbed.Boss); err != nil {
		return 0, err
	}
	if err := waitForIdleWorkers(tb); err != nil {
		return 0, err
	}
	tickets, err := tb.SubmitBatches(jobCount, testbed.Job{Task: task, Argument: []string{"120"}})
	if err != nil {
		return 0, err
	}
	for _, ticket := range tickets {
		if err := tb.WaitForStatus(ticket, testbed.StatusAssigned); err != nil {
			return 0, err
		}
	}
	time.Sleep(testbed.SelectSize(tb, time.Second, 0)) // excludes the start of the processes
	before, beforeErr := tb.GetThreadRunTimes()
	start := time.Now()
	time.Sleep(testbed.SelectSize(tb, 5*time.Second, 250*time.Millisecond))
	after, afterErr := tb.GetThreadRunTimes()
	percent := 100 * after.SumIncrease(before).Seconds() / time.Since(start).Seconds()
	err = errors.Join(beforeErr, afterErr, tb.VerifyJobCount(testbed.StatusAssigned, jobCount))
	for _, ticket := range tickets { // otherwise the boss waits for the jobs when it stops
		err = errors.Join(err, tb.PostField("/work/cancel", "ticket", ticket))
	}
	return percent, err
}
