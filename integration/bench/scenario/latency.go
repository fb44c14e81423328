package scenario

import (
	"math/rand/v2"
	"time"

	"workaholic/integration/bench/testbed"
)

func init() {
	registerWithPrivateVariant(Scenario{
		Name: "latency", Description: "from submit to end, one job at a time on idle workers", Order: 4,
		Targets: testbed.ListTargets(),
		Metrics: []Metric{
			{Name: "idle submit→end, median (ms)", LowerIsBetter: true, GoalRatio: 1.0 / 3},
			{Name: "idle submit→end, p99 (ms)", LowerIsBetter: true, GoalRatio: 1.0 / 3},
		},
		Measure: measureIdleLatency,
	})
}

func measureIdleLatency(tb *testbed.Testbed) ([]float64, error) {
	const maxSamples = 200
	if err := startAndWarmUp(tb, 30); err != nil {
		return nil, err
	}
	var samples []float64
	deadline := time.Now().Add(selectVariantSize(tb, 2*time.Second, 1500*time.Millisecond, 100*time.Millisecond))
	for len(samples) < maxSamples && time.Now().Before(deadline) {
		// The delay lets the workers become idle. Its jitter prevents synchronization with a peer that polls.
		time.Sleep(2*time.Millisecond + rand.N(10*time.Millisecond))
		start := time.Now()
		ticket, err := tb.SubmitJob(testbed.TrueTask)
		if err != nil {
			return nil, err
		}
		// The poll interval is 0 because Go rounds a short sleep up to 1 ms, which is comparable to the latency.
		if err := tb.WaitForSuccess(ticket, 0); err != nil {
			return nil, err
		}
		samples = append(samples, toMillis(time.Since(start)))
	}
	return []float64{Median(samples), computeQuantile(samples, 0.99)}, nil
}
