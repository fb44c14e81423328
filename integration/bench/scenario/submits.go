package scenario

import (
	"errors"
	"fmt"

	"workaholic/integration/bench/testbed"
)

// minBytesPerJob is the least storage that an accepted job can use: the size of its ticket ID.
const minBytesPerJob = 16

func init() {
	registerWithPrivateVariant(Scenario{
		Name: "submits", Description: "POST /work/new under wrk", Order: 1,
		Targets: testbed.DistinctSystems,
		Metrics: []Metric{{Name: "submits/s", GoalRatio: 2}},
		Measure: measureSubmits,
	})
}

func measureSubmits(tb *testbed.Testbed) ([]float64, error) {
	if _, err := startFrontWithBacklog(tb, testbed.SelectSize(tb, 1000, 100)); err != nil {
		return nil, err
	}
	return wrapSingleValue(measureSubmitRate(tb, selectVariantSize(tb, 2, 1, 1), testbed.NewJob(testbed.TrueTask)))
}

// measureSubmitRate submits jobs in a loop, and returns the requests per second.
// The growth of the store verifies that the jobs were stored.
func measureSubmitRate(tb *testbed.Testbed, durationSeconds int, jobs ...testbed.Job) (float64, error) {
	var requests []testbed.Request
	for _, job := range jobs {
		requests = append(requests, testbed.Request{Path: "/work/new", Body: testbed.EncodeSubmitBody(job)})
	}
	bytesBefore, beforeErr := tb.GetStoreSize()
	result, wrkErr := tb.RunWrk(durationSeconds, requests)
	bytesAfter, afterErr := tb.GetStoreSize()
	if err := errors.Join(beforeErr, wrkErr, afterErr); err != nil {
		return 0, err
	}
	if addedBytes := bytesAfter - bytesBefore; addedBytes < result.RequestCount*minBytesPerJob {
		return 0, fmt.Errorf("%d jobs were accepted, but the store grew by only %d bytes", result.RequestCount, addedBytes)
	}
	return result.RequestsPerSecond, nil
}
