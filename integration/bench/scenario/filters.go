package scenario

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"workaholic/integration/bench/testbed"
)

func init() {
	register(Scenario{
		Name: "bulk-actions", Description: "retry and delete of 100,000 tickets by filter against single requests", Order: 18, MaxRounds: 3,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "bulk retry of 100,000 tickets (tickets/s)"},
			{Name: "that rate over the rate of single retries", GoalValue: 5},
			{Name: "bulk delete of 100,000 tickets (tickets/s)"},
			{Name: "that rate over the rate of single deletes", GoalValue: 5},
			newLongestScriptMetric("a bulk cancel, retry or delete"),
		},
		Measure: measureBulkActions,
	})
	register(Scenario{
		Name: "filtered-lists", Description: "a list page by label and by partition at 1,000,000 tickets against 1,000", Order: 18, MaxRounds: 1,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "a list page by label at 1,000,000 tickets (ms)", LowerIsBetter: true},
			{Name: "rate of pages by label over that at 1,000 tickets", GoalValue: 0.8},
			{Name: "a list page by partition at 1,000,000 tickets (ms)", LowerIsBetter: true},
			{Name: "rate of pages by partition over that at 1,000 tickets", GoalValue: 0.8},
		},
		Measure: measureFilteredLists,
	})
}

// newCustomerJob returns a job that has customer as its partition and as its label "customer".
func newCustomerJob(customer string) testbed.Job {
	job := testbed.NewJob(testbed.TrueTask)
	job.Partition, job.Labels = customer, map[string]string{"customer": customer}
	return job
}

// startWithPausedTask starts the target with testbed.TrueTask registered and paused, so that its jobs stay queued.
func startWithPausedTask(tb *testbed.Testbed) error {
	if err := startAndWarmUp(tb, 10); err != nil {
		return err
	}
	return pauseTask(tb, testbed.TrueTask)
}

// verifyMatchCount returns an error unless the number of tickets that match the filter in query is expected.
func verifyMatchCount(tb *testbed.Testbed, query string, expected int) error {
	var counts struct{ Queue, Assigned, End, Error int }
	err := tb.Call(http.MethodGet, "/work/count?"+query, "", &counts)
	if total := counts.Queue + counts.Assigned + counts.End + counts.Error; err == nil && total != expected {
		return fmt.Errorf("%d tickets match %s, expected %d", total, query, expected)
	}
	return err
}

func measureBulkActions(tb *testbed.Testbed) ([]float64, error) {
	bulkCount, singleCount := testbed.SelectSize(tb, 100_000, 200), testbed.SelectSize(tb, 5000, 20)
	if err := startWithPausedTask(tb); err != nil {
		return nil, err
	}
	singleTickets, err := tb.SubmitBatches(singleCount, newCustomerJob("single"))
	if err != nil {
		return nil, err
	}
	if err := tb.EnqueueJobs(bulkCount, newCustomerJob("bulk")); err != nil {
		return nil, err
	}

	var values []float64
	var longestScript time.Duration
	for _, action := range []string{"cancel", "retry", "cancel", "delete"} { // a cancel makes the tickets finished
		start := time.Now()
		for _, ticket := range singleTickets {
			if err := tb.PostField("/work/"+action, "ticket", ticket); err != nil {
				return nil, err
			}
		}
		singleRate := float64(singleCount) / time.Since(start).Seconds()
		bulk, err := timeWithSlowLog(tb, func() error { return applyBulkAction(tb, action, "customer=bulk", bulkCount) })
		if err != nil {
			return nil, err
		}
		longestScript = max(longestScript, bulk.longestScript)
		if action != "cancel" {
			bulkRate := float64(bulkCount) / bulk.total.Seconds()
			values = append(values, bulkRate, bulkRate/singleRate)
		}
	}
	return append(values, toMillis(longestScript)), verifyMatchCount(tb, "label=customer=bulk", 0)
}

// applyBulkAction applies action to the tickets with label, and requires that it affects expectedCount of them.
func applyBulkAction(tb *testbed.Testbed, action, label string, expectedCount int) error {
	var response struct{ Count int }
	err := tb.Call(http.MethodPost, "/work/"+action, fmt.Sprintf(`{"filter":{"label":[%q]}}`, label), &response)
	if err == nil && response.Count != expectedCount {
		return fmt.Errorf("a bulk %s affected %d tickets, expected %d", action, response.Count, expectedCount)
	}
	return err
}

// measureFilteredLists lists the oldest tickets, which a scan from the newest would reach last.
func measureFilteredLists(tb *testbed.Testbed) ([]float64, error) {
	const pageSize, smallCount, otherCustomerCount = 50, 1000, 100
	if err := startWithPausedTask(tb); err != nil {
		return nil, err
	}
	if err := tb.EnqueueJobs(pageSize, newCustomerJob("listed")); err != nil {
		return nil, err
	}
	otherJobs := make([]testbed.Job, otherCustomerCount)
	for i := range otherJobs {
		otherJobs[i] = newCustomerJob(fmt.Sprintf("customer-%d", i))
	}
	newListOperation := func(filter string) operation {
		return func(int) error {
			var page struct{ Items []struct{} }
			err := tb.Call(http.MethodGet, fmt.Sprintf("/work/list?limit=%d&%s", pageSize, filter), "", &page)
			if err == nil && len(page.Items) != pageSize {
				return fmt.Errorf("the page for %s has %d tickets, expected %d", filter, len(page.Items), pageSize)
			}
			return err
		}
	}

	var medians []float64
	for _, addedCount := range []int{smallCount - pageSize, testbed.SelectSize(tb, 1_000_000, 2000) - smallCount} {
		if err := tb.EnqueueJobs(addedCount, otherJobs...); err != nil {
			return nil, err
		}
		millis, err := measureEachMedianMillis(testbed.SelectSize(tb, 500, 3),
			newListOperation("label=customer=listed"), newListOperation("partition=listed"))
		if err != nil {
			return nil, err
		}
		medians = slices.Concat(medians, millis)
	}
	small, large := medians[:2], medians[2:]
	return []float64{large[0], small[0] / large[0], large[1], small[1] / large[1]}, nil
}
