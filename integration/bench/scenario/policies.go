package scenario

import "workaholic/integration/bench/testbed"

func init() {
	register(Scenario{
		Name: "policies", Description: "the cost of policies to their own task, and of a blocked backlog to another task", Order: 13, MaxRounds: 3,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "jobs/s with retries, deadlines and limits, over none"},
			{Name: "jobs/s beside 100,000 paused and 100,000 limited, over alone", GoalValue: 0.8},
		},
		Measure: measurePolicyOverhead,
	})
}

func measurePolicyOverhead(tb *testbed.Testbed) ([]float64, error) {
	tb.Worklist["paused"] = testbed.Task{ExecFile: testbed.TrueProgram}
	tb.Worklist["limited"] = testbed.Task{ExecFile: testbed.TrueProgram, RateLimit: 1}
	tb.Worklist["guarded"] = testbed.Task{
		ExecFile: testbed.TrueProgram,
		Args:     testbed.TrueArgs,
		// None of these limits is reached.
		RetryCount:         3,
		TimeoutSeconds:     600,
		PollTimeoutSeconds: 600,
		ConcurrencyLimit:   100,
		RateLimit:          100_000,
	}
	if err := startAndWarmUp(tb, testbed.SelectSize(tb, 250, 10)); err != nil {
		return nil, err
	}
	jobCount := testbed.SelectSize(tb, 2500, 20)
	plainRate, err := measureRunningRate(tb, testbed.TrueTask, jobCount)
	if err != nil {
		return nil, err
	}
	rateWithPolicies, err := measureRunningRate(tb, "guarded", jobCount)
	if err != nil {
		return nil, err
	}

	if err := pauseTask(tb, "paused"); err != nil {
		return nil, err
	}
	for _, task := range []string{"paused", "limited"} {
		if _, err := tb.SubmitBatches(testbed.SelectSize(tb, 100_000, 100), testbed.NewJob(task)); err != nil {
			return nil, err
		}
	}
	rateWithBacklog, err := measureRunningRate(tb, testbed.TrueTask, jobCount)
	return []float64{rateWithPolicies / plainRate, rateWithBacklog / plainRate}, err
}
