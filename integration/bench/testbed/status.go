package testbed

import (
	"fmt"
	"net/http"
	"time"
)

// The statuses that /work/status returns.
const (
	StatusQueued   = "queue"
	StatusAssigned = "assigned"
	StatusEnded    = "end"
	StatusErrored  = "error"
)

// FormatStatusPath returns the path and query that request the status of ticket.
func FormatStatusPath(ticket string) string { return "/work/status?ticket=" + ticket }

func (tb *Testbed) getStatus(ticket string) (status string, err error) {
	err = tb.Call(http.MethodGet, FormatStatusPath(ticket), "", &status)
	return status, err
}

// WaitForSuccess polls ticket until it has StatusEnded. A failed or unknown ticket is an error.
func (tb *Testbed) WaitForSuccess(ticket string, pollInterval time.Duration) error {
	return tb.WaitUntil("ticket "+ticket+" to end", pollInterval, func() (bool, error) {
		status, err := tb.getStatus(ticket)
		if err != nil {
			return false, err
		}
		switch status {
		case StatusEnded:
			return true, nil
		case StatusQueued, StatusAssigned:
			return false, nil
		default:
			return false, fmt.Errorf("ticket %s is lost or failed: its status is %q", ticket, status)
		}
	})
}

// WaitForAll waits until every ticket has StatusEnded.
func (tb *Testbed) WaitForAll(tickets []string) error {
	const pollInterval = 50 * time.Millisecond
	return tb.RunConcurrently(len(tickets), func(i int) error { return tb.WaitForSuccess(tickets[i], pollInterval) })
}

// WaitForStatus polls ticket continuously until it has the expected status.
func (tb *Testbed) WaitForStatus(ticket, expected string) error {
	return tb.WaitUntil("ticket "+ticket+" to have status "+expected, 0, func() (bool, error) {
		status, err := tb.getStatus(ticket)
		return status == expected, err
	})
}

// VerifyQueued returns an error unless every ticket has StatusQueued.
func (tb *Testbed) VerifyQueued(tickets []string) error {
	return tb.RunConcurrently(len(tickets), func(i int) error {
		status, err := tb.getStatus(tickets[i])
		if err == nil && status != StatusQueued {
			return fmt.Errorf("ticket %s is not queued: its status is %q", tickets[i], status)
		}
		return err
	})
}
