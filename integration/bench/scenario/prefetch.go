package scenario

import "workaholic/integration/bench/testbed"

func init() {
	register(Scenario{
		Name: "prefetch", Description: "a resident no-op with prefetch 64, against each peer at its fastest concurrency", Order: 3,
		Targets: testbed.DistinctSystems,
		Metrics: []Metric{{Name: "resident no-op jobs/s, `prefetch` 64", GoalRatio: 2}},
		Measure: measurePrefetchedNoOpRate,
	})
	register(Scenario{
		Name: "private-prefetch", Description: "`private-jobs` with prefetch 16", Order: 3 + privateOrderOffset,
		PrivateRedis: true,
		Targets:      append([]*testbed.Target{testbed.Floor}, testbed.DistinctSystems...),
		Metrics:      []Metric{{Name: "private Redis: `/bin/true` jobs/s, `prefetch` 16", GoalRatio: 2, GoalFloorPercent: 90}},
		Measure:      measurePrefetchedTrueJobRate,
	})
}

func measurePrefetchedNoOpRate(tb *testbed.Testbed) ([]float64, error) {
	task := newNoOpTask(tb)
	jobCount := 15_000
	if tb.Target.IsWorkaholic() {
		task.Prefetch = 64
		jobCount = 40_000
	} else {
		tb.Config.Worker.Number = tb.Target.FastestConcurrency
		// River reports thousands of jobs at once, and the timed interval must span several of those reports.
		jobCount = max(jobCount, 15*tb.Target.FastestConcurrency)
	}
	tb.Worklist[noOpTask] = task
	return wrapSingleValue(measureDrainRate(tb, noOpTask, testbed.SelectSize(tb, jobCount, 500)))
}

func measurePrefetchedTrueJobRate(tb *testbed.Testbed) ([]float64, error) {
	task := tb.Worklist[testbed.TrueTask]
	task.Prefetch = 16 // the peers ignore it
	tb.Worklist[testbed.TrueTask] = task
	jobCount := 800
	if tb.Target.IsWorkaholic() || tb.Target == testbed.Floor {
		jobCount = 2500
	}
	return wrapSingleValue(measureTrueBacklogRate(tb, testbed.SelectSize(tb, jobCount, 100)))
}
