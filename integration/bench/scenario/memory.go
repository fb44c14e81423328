package scenario

import (
	"time"

	"workaholic/integration/bench/testbed"
)

const (
	megabyte = 1_000_000
	// idleDelay lets the target finish its background work before an idle measurement.
	idleDelay = 2 * time.Second
)

func init() {
	register(Scenario{
		Name: "memory", Description: "PSS of front, boss and 4 workers, idle after work", Order: 6,
		Targets: testbed.DistinctSystems,
		Metrics: []Metric{{Name: "memory, idle after work (MB)", LowerIsBetter: true, GoalValue: 45}},
		Measure: measureIdleMemory,
	})
}

func measureIdleMemory(tb *testbed.Testbed) ([]float64, error) {
	if err := startAndWarmUp(tb, testbed.SelectSize(tb, 300, 20)); err != nil {
		return nil, err
	}
	time.Sleep(testbed.SelectSize(tb, idleDelay, 0))
	pssBytes, err := tb.GetPSS()
	return []float64{float64(pssBytes) / megabyte}, err
}
