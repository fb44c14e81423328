package scenario

import (
	"time"

	"workaholic/integration/bench/testbed"
)

func init() {
	register(Scenario{
		Name: "startup", Description: "starting and stopping `up` with its private Redis", Order: 15, PrivateRedis: true,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "from starting `up` until a job has ended (ms)", LowerIsBetter: true},
			{Name: "stopping an idle `up` (ms)", LowerIsBetter: true},
			{Name: "restarting `up` with 50,000 tickets on disk (ms)", LowerIsBetter: true},
		},
		Measure: measureStartup,
	})
}

func measureStartup(tb *testbed.Testbed) ([]float64, error) {
	const verifiedTicketCount = 100
	startMillis, err := measureMillisToFirstJob(tb)
	if err != nil {
		return nil, err
	}
	tickets, err := tb.SubmitBatches(testbed.SelectSize(tb, 50_000, verifiedTicketCount), makeUnclaimable(testbed.NewJob(testbed.TrueTask))...)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	tb.Stop()
	stopMillis := toMillis(time.Since(start))
	restartMillis, err := measureMillisToFirstJob(tb)
	if err != nil {
		return nil, err
	}
	return []float64{startMillis, stopMillis, restartMillis}, tb.VerifyQueued(tickets[len(tickets)-verifiedTicketCount:])
}

// measureMillisToFirstJob starts the target, and returns the time until it has finished one job.
func measureMillisToFirstJob(tb *testbed.Testbed) (float64, error) {
	start := time.Now()
	if err := tb.Start(testbed.Front, testbed.Boss); err != nil {
		return 0, err
	}
	_, err := runJob(tb, testbed.NewJob(testbed.TrueTask))
	return toMillis(time.Since(start)), err
}
