package retry

import (
	"context"
	"time"
)

// Sleep waits until duration has elapsed or ctx is done. It reports whether the whole duration elapsed.
func Sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

// Notify sends on signal without blocking. With a channel of capacity 1, pending notifications coalesce.
func Notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
