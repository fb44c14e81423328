// Package retry provides a retry loop, a restart backoff and cancellable waits.
package retry

import (
	"context"
	"time"
)

// Policy configures Do.
type Policy struct {
	// Interval is the delay before the first retry.
	Interval time.Duration

	// MaxInterval caps the delay, which grows by 50% after each retry. If it does not exceed
	// Interval, the delay is constant.
	MaxInterval time.Duration

	// ShouldRetry is called once after each failed attempt, and reports whether its error is
	// retryable. If it is nil, every error is.
	ShouldRetry func(error) bool
}

// Do calls operation until it succeeds, policy ends the retries, or ctx is done. It returns the
// error of the last attempt, never ctx.Err(). The first attempt is made even if ctx is done:
// ctx cancels only the delay between attempts.
func Do(ctx context.Context, policy Policy, operation func() error) error {
	delay := policy.Interval
	maxDelay := max(policy.Interval, policy.MaxInterval)
	for {
		err := operation()
		if err == nil {
			return nil
		}
		if policy.ShouldRetry != nil && !policy.ShouldRetry(err) {
			return err
		}
		if !Sleep(ctx, delay) {
			return err
		}
		delay = min(delay+delay/2, maxDelay)
	}
}
