package scenario

import (
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"workaholic/integration/bench/testbed"
)

func init() {
	registerWithPrivateVariant(Scenario{
		Name: "jobs", Description: "draining a backlog of /bin/true with 4 slots", Order: 3,
		Targets: testbed.ListTargets(testbed.Floor),
		Metrics: []Metric{{Name: "`/bin/true` jobs/s", GoalRatio: 1.3}},
		Measure: func(tb *testbed.Testbed) ([]float64, error) { return wrapSingleValue(measureTrueJobRate(tb)) },
	})
}

func measureTrueJobRate(tb *testbed.Testbed) (float64, error) {
	return measureTrueBacklogRate(tb, selectVariantSize(tb, 2000, 800, 50))
}

// measureTrueBacklogRate returns the jobs per second of any target for jobCount jobs of testbed.TrueTask.
func measureTrueBacklogRate(tb *testbed.Testbed, jobCount int) (float64, error) {
	if tb.Target == testbed.Floor {
		return measureSpawnRate(tb, jobCount)
	}
	return measureDrainRate(tb, testbed.TrueTask, jobCount)
}

// measureSpawnRate returns the jobs per second of testbed.Floor, which only forks and waits, with no queue and no pipes.
func measureSpawnRate(tb *testbed.Testbed, jobCount int) (float64, error) {
	attributes := &syscall.ProcAttr{Env: os.Environ()}
	var startedCount atomic.Int64
	var workers errgroup.Group
	start := time.Now()
	for range testbed.DefaultWorkerCount {
		workers.Go(func() error {
			for tb.Context().Err() == nil {
				jobNumber := startedCount.Add(1)
				if jobNumber > int64(jobCount) {
					break
				}
				if err := runTrueProgram(attributes); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := workers.Wait()
	return float64(jobCount) / time.Since(start).Seconds(), err
}

func runTrueProgram(attributes *syscall.ProcAttr) error {
	pid, err := syscall.ForkExec(testbed.TrueProgram, []string{testbed.TrueProgram}, attributes)
	if err != nil {
		return err
	}
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(pid, &status, 0, nil); err != nil {
		return err
	}
	if status.ExitStatus() != 0 {
		return fmt.Errorf("%s failed with wait status %d", testbed.TrueProgram, status)
	}
	return nil
}
