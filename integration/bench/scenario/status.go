package scenario

import "workaholic/integration/bench/testbed"

func init() {
	registerWithPrivateVariant(Scenario{
		Name: "status", Description: "GET /work/status under wrk", Order: 2,
		Targets: testbed.DistinctSystems,
		Metrics: []Metric{{Name: "status/s", GoalRatio: 3}},
		Measure: measureStatus,
	})
}

func measureStatus(tb *testbed.Testbed) ([]float64, error) {
	// There are more tickets than connections, so that concurrent requests cannot share a response.
	tickets, err := startFrontWithBacklog(tb, testbed.SelectSize(tb, 1000, 100))
	if err != nil {
		return nil, err
	}
	return wrapSingleValue(measureStatusRate(tb, selectVariantSize(tb, 2, 1, 1), tickets))
}

// measureStatusRate returns the status requests per second that the front serves for queuedTickets.
func measureStatusRate(tb *testbed.Testbed, durationSeconds int, queuedTickets []string) (float64, error) {
	requests := make([]testbed.Request, len(queuedTickets))
	for i, ticket := range queuedTickets {
		requests[i].Path = testbed.FormatStatusPath(ticket)
	}
	result, err := tb.RunWrk(durationSeconds, requests)
	if err != nil {
		return 0, err
	}
	// The response for an unknown ticket also has status 200, so wrk does not detect one.
	return result.RequestsPerSecond, tb.VerifyQueued(queuedTickets)
}
