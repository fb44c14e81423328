package client

import (
	"context"
	"time"

	"workaholic/internal/retry"
)

const (
	minRetryInterval = 100 * time.Millisecond
	maxRetryInterval = time.Second
	retryTimeout     = 5 * time.Minute

	// initialRetryTimeout applies until the first connection. It is short, because a front that
	// has never been reached is more likely stopped than restarting.
	initialRetryTimeout = 2 * time.Second

	// onRetryThreshold is how long an outage must last before Client.OnRetry is called.
	onRetryThreshold = 2 * time.Second
)

// Retry calls operation until it returns no transient error, the retry timeout elapses or ctx
// is done, and returns its last error. The operation must be idempotent.
func (c *Client) Retry(ctx context.Context, operation func() error) error {
	// The timeout is read after each attempt, because it changes if an attempt connects.
	var firstFailureAt time.Time
	shouldRetry := func(err error) bool {
		if !IsTransient(err) {
			return false
		}
		if firstFailureAt.IsZero() {
			firstFailureAt = time.Now()
		}
		elapsed := time.Since(firstFailureAt)
		if elapsed > c.getRetryTimeout() {
			return false
		}
		if elapsed > onRetryThreshold && c.OnRetry != nil {
			c.OnRetry(err)
		}
		return true
	}
	policy := retry.Policy{Interval: minRetryInterval, MaxInterval: maxRetryInterval, ShouldRetry: shouldRetry}
	return retry.Do(ctx, policy, operation)
}

func (c *Client) getRetryTimeout() time.Duration {
	if c.HasConnected() {
		return retryTimeout
	}
	return initialRetryTimeout
}
