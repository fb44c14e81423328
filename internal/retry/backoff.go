package retry

import "time"

const (
	// stableUptime is how long a process must run for its exit not to count as a failure to start.
	stableUptime = 2 * time.Second

	minRestartDelay = 100 * time.Millisecond
	maxRestartDelay = 30 * time.Second

	// maxDoublings prevents the shift from overflowing. It is enough to reach maxRestartDelay.
	maxDoublings = 10
)

// Backoff computes exponential restart delays for a process that exits repeatedly.
// The zero value is ready to use.
type Backoff struct {
	startedAt    time.Time
	failureCount int // consecutive failures to start
	nextStartAt  time.Time
}

// RecordStart records that the process is starting now.
func (b *Backoff) RecordStart() { b.startedAt = time.Now() }

// RecordExit records that the process has exited, and returns the delay before its next start.
// The backoff resets if didWork is true or the process ran longer than stableUptime.
// The first failure after a reset has no delay.
func (b *Backoff) RecordExit(didWork bool) time.Duration {
	if didWork || time.Since(b.startedAt) > stableUptime {
		b.failureCount = 0
	} else {
		b.failureCount++
	}

	var delay time.Duration
	if b.failureCount > 1 {
		doublings := min(b.failureCount-2, maxDoublings)
		delay = min(minRestartDelay<<doublings, maxRestartDelay)
	}
	b.nextStartAt = time.Now().Add(delay)
	return delay
}

// Remaining returns the time until the next start is allowed. It is zero or negative once the delay has elapsed.
func (b *Backoff) Remaining() time.Duration { return time.Until(b.nextStartAt) }
