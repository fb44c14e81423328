package scenario

import (
	"time"

	"workaholic/integration/bench/testbed"
)

func init() {
	register(Scenario{
		Name: "batch", Description: "one batch of 10,000 against as many single requests", Order: 10,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "a batch of 10,000 (ms)", LowerIsBetter: true},
			{Name: "batch time over that of 10,000 single requests", LowerIsBetter: true, GoalValue: 0.2},
		},
		Measure: measureBatch,
	})
}

func measureBatch(tb *testbed.Testbed) ([]float64, error) {
	if _, err := startFrontWithBacklog(tb, 100); err != nil {
		return nil, err
	}
	jobCount := testbed.SelectSize(tb, testbed.MaxBatchSize, 100)

	start := time.Now()
	for range jobCount {
		if _, err := tb.SubmitJob(testbed.TrueTask); err != nil {
			return nil, err
		}
	}
	singleDuration := time.Since(start)

	start = time.Now()
	tickets, err := tb.SubmitBatches(jobCount, testbed.NewJob(testbed.TrueTask))
	if err != nil {
		return nil, err
	}
	batchDuration := time.Since(start)
	return []float64{toMillis(batchDuration), float64(batchDuration) / float64(singleDuration)}, tb.VerifyQueued(tickets)
}
