package scenario

import (
	"errors"
	"time"

	"workaholic/integration/bench/testbed"
)

func init() {
	register(Scenario{
		Name: "workers", Description: "start-up, memory and round trips to Redis of 200 idle workers", Order: 8, MaxRounds: 1,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "200 workers start (s)", LowerIsBetter: true, GoalValue: 2},
			{Name: "memory of an idle worker (MB)", LowerIsBetter: true, GoalValue: 4},
			{Name: "round trips of an idle worker (1/s)", LowerIsBetter: true, GoalValue: 1},
			{Name: "CPU of 200 idle workers and their boss (% of a core)", LowerIsBetter: true},
		},
		Measure: measureIdleWorkers,
	})
	register(Scenario{
		Name: "idle", Description: "CPU and round trips of `up` with 4 workers, after work", Order: 8, MaxRounds: 1, PrivateRedis: true,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "idle `up`: CPU of all processes, Redis too (% of a core)", LowerIsBetter: true, GoalValue: 1},
			{Name: "idle `up`: all round trips, per worker (1/s)", LowerIsBetter: true, GoalValue: 1},
		},
		Measure: measureIdleUp,
	})
}

func measureIdleWorkers(tb *testbed.Testbed) ([]float64, error) {
	workerCount := testbed.SelectSize(tb, 200, 5)
	tb.Config.Worker.Number = workerCount
	start := time.Now()
	if err := tb.Start(testbed.Boss); err != nil {
		return nil, err
	}
	if err := waitForIdleWorkers(tb); err != nil {
		return nil, err
	}
	startupDuration := time.Since(start)
	cpuPercent, roundTripRate, err := measureIdleCost(tb)
	if err != nil {
		return nil, err
	}
	pssBytes, err := tb.GetPSS()
	megabytesPerWorker := float64(pssBytes) / megabyte / float64(workerCount)
	return []float64{startupDuration.Seconds(), megabytesPerWorker, roundTripRate, cpuPercent}, err
}

func measureIdleUp(tb *testbed.Testbed) ([]float64, error) {
	if err := startAndWarmUp(tb, 100); err != nil {
		return nil, err
	}
	time.Sleep(testbed.SelectSize(tb, idleDelay, 0))
	cpuPercent, roundTripRate, err := measureIdleCost(tb)
	return []float64{cpuPercent, roundTripRate}, err
}

// measureIdleCost returns the target's CPU usage as a percentage of one core,
// and its round trips to Redis per second and worker.
func measureIdleCost(tb *testbed.Testbed) (cpuPercent, roundTripRate float64, err error) {
	duration := testbed.SelectSize(tb, 11*time.Second, time.Second) // every worker repeats its blocking wait twice in this time
	cpuBefore, roundTripsBefore, err := readUsageCounters(tb)
	if err != nil {
		return 0, 0, err
	}
	time.Sleep(duration)
	cpuAfter, roundTripsAfter, err := readUsageCounters(tb)
	if err != nil {
		return 0, 0, err
	}
	cpuPercent = 100 * (cpuAfter - cpuBefore).Seconds() / duration.Seconds()
	roundTripRate = float64(roundTripsAfter-roundTripsBefore) / duration.Seconds() / float64(tb.Config.Worker.Number)
	return cpuPercent, roundTripRate, nil
}

func readUsageCounters(tb *testbed.Testbed) (cpuTime time.Duration, roundTripCount int, err error) {
	cpuTime, cpuErr := tb.GetCPUTime()
	roundTripCount, redisErr := tb.CountRoundTrips()
	return cpuTime, roundTripCount, errors.Join(cpuErr, redisErr)
}
