package testbed

import (
	"fmt"
	"net/http"
	"time"
)

// CountJobs returns the number of jobs of all tasks by status. It returns an error if any job has failed.
func (tb *Testbed) CountJobs() (map[string]int, error) {
	var response struct {
		Items []struct{ Counts map[string]int }
	}
	if err := tb.Call(http.MethodGet, "/tasks", "", &response); err != nil {
		return nil, err
	}
	totals := map[string]int{}
	for _, task := range response.Items {
		for status, count := range task.Counts {
			totals[status] += count
		}
	}
	if failedCount := totals[StatusErrored]; failedCount > 0 {
		return nil, fmt.Errorf("%d jobs have failed", failedCount)
	}
	return totals, nil
}

// WaitForSuccessCount waits until at least minimum jobs have StatusEnded.
func (tb *Testbed) WaitForSuccessCount(minimum int) error {
	const pollInterval = 20 * time.Millisecond
	return tb.WaitUntil(fmt.Sprintf("%d jobs to end", minimum), pollInterval, func() (bool, error) {
		counts, err := tb.CountJobs()
		return counts[StatusEnded] >= minimum, err
	})
}

// VerifyJobCount returns an error unless the number of jobs with status is expected.
func (tb *Testbed) VerifyJobCount(status string, expected int) error {
	counts, err := tb.CountJobs()
	if err == nil && counts[status] != expected {
		return fmt.Errorf("%d jobs have status %q, expected %d", counts[status], status, expected)
	}
	return err
}
