package scenario

import (
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"workaholic/integration/bench/testbed"
)

func init() {
	register(Scenario{
		Name: "bulk-insert", Description: "POST /work/batch from 4 clients, against each peer's bulk insert", Order: 1,
		Targets: testbed.DistinctSystems,
		Metrics: []Metric{{Name: "jobs/s accepted in batches", GoalRatio: 2}},
		Measure: measureBulkInsertRate,
	})
}

func measureBulkInsertRate(tb *testbed.Testbed) ([]float64, error) {
	if err := tb.Start(testbed.Front); err != nil {
		return nil, err
	}
	batch := slices.Repeat([]testbed.Job{testbed.NewJob(testbed.TrueTask)}, testbed.SelectSize(tb, 1000, 50))
	warmUpCount, err := submitBatchRepeatedly(tb, batch, 0)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	jobCount, err := submitBatchRepeatedly(tb, batch, testbed.SelectSize(tb, time.Second, 0))
	if err != nil {
		return nil, err
	}
	rate := float64(jobCount) / time.Since(start).Seconds()
	return wrapSingleValue(rate, tb.VerifyJobCount(testbed.StatusQueued, warmUpCount+jobCount))
}

// submitBatchRepeatedly has each client submit batch once, and again until duration has passed.
// It returns the number of accepted jobs.
func submitBatchRepeatedly(tb *testbed.Testbed, batch []testbed.Job, duration time.Duration) (int, error) {
	const clientCount = 4
	body := testbed.EncodeSubmitBody(batch)
	deadline := time.Now().Add(duration)
	var batchCount atomic.Int64
	var clients errgroup.Group
	for range clientCount {
		clients.Go(func() error {
			for {
				if err := tb.Call(http.MethodPost, "/work/batch", body, nil); err != nil {
					return err
				}
				batchCount.Add(1)
				if !time.Now().Before(deadline) {
					return nil
				}
			}
		})
	}
	err := clients.Wait()
	return int(batchCount.Load()) * len(batch), err
}
