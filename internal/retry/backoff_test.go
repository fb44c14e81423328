package retry

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// recordFailures records count immediate exits, and returns the delay after each.
func recordFailures(backoff *Backoff, count int) []time.Duration {
	var delays []time.Duration
	for range count {
		backoff.RecordStart()
		delays = append(delays, backoff.RecordExit(false))
	}
	return delays
}

func TestBackoffDoublesDelayUpToMaximum(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		delays := recordFailures(&Backoff{}, 100)
		assert.Equal(t, []time.Duration{0, 100 * time.Millisecond, 200 * time.Millisecond, 400 * time.Millisecond}, delays[:4])
		assert.Equal(t, 30*time.Second, delays[99])
	})
}

func TestBackoffResetsAfterWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var backoff Backoff
		recordFailures(&backoff, 5)
		assert.Zero(t, backoff.RecordExit(true))
		assert.Equal(t, []time.Duration{0, minRestartDelay}, recordFailures(&backoff, 2))
	})
}

func TestBackoffResetsAfterStableUptime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var backoff Backoff
		recordFailures(&backoff, 5)
		backoff.RecordStart()
		time.Sleep(stableUptime + time.Millisecond)
		assert.Zero(t, backoff.RecordExit(false))
	})
}

func TestBackoffRemainingCountsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var backoff Backoff
		assert.Negative(t, backoff.Remaining())
		recordFailures(&backoff, 2)
		time.Sleep(30 * time.Millisecond)
		assert.Equal(t, 70*time.Millisecond, backoff.Remaining())
	})
}
