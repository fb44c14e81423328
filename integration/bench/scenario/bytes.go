package scenario

import "workaholic/integration/bench/testbed"

func init() {
	register(Scenario{
		Name: "bytes", Description: "Redis memory per queued ticket", Order: 5,
		Targets: testbed.RedisSystems,
		Metrics: []Metric{{Name: "Redis bytes per queued ticket", LowerIsBetter: true, GoalRatio: 1}},
		Measure: measureBytesPerTicket,
	})
}

func measureBytesPerTicket(tb *testbed.Testbed) ([]float64, error) {
	ticketCount := testbed.SelectSize(tb, 10_000, 1000)
	if _, err := startFrontWithBacklog(tb, ticketCount); err != nil {
		return nil, err
	}
	storedBytes, err := tb.StopAndMeasureStoredBytes()
	return []float64{float64(storedBytes) / float64(ticketCount)}, err
}
