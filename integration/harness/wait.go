package harness

import (
	"fmt"
	"testing"
	"time"
)

// DefaultTimeout limits every wait. It is long to allow for loaded machines.
const DefaultTimeout = 90 * time.Second

// WaitUntil polls condition until it is true. On timeout it fails the test with "timed out waiting for " and
// description.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	if !pollUntil(condition) {
		t.Fatalf("timed out waiting for %s", description)
	}
}

// WaitForValue polls read until it returns expected.
func WaitForValue[T comparable](t testing.TB, description string, expected T, read func() T) {
	t.Helper()
	var actual T
	matched := pollUntil(func() bool {
		actual = read()
		return actual == expected
	})
	if !matched {
		t.Fatalf("timed out waiting for %s to be %v: actual value is %v", description, expected, actual)
	}
}

// WaitForExit waits until none of pids is alive.
func WaitForExit(t testing.TB, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		WaitUntil(t, fmt.Sprintf("process %d (%s) to exit", pid, GetCommandLine(pid)), func() bool { return !IsAlive(pid) })
	}
}

// AssertHoldsFor fails the test if condition is false at any poll during period. Use it to verify that something
// does not happen; to wait for an event, use WaitUntil.
func AssertHoldsFor(t testing.TB, period time.Duration, description string, condition func() bool) {
	t.Helper()
	start := time.Now()
	for time.Since(start) < period {
		if !condition() {
			t.Fatalf("no longer true after %v: %s", time.Since(start), description)
		}
		time.Sleep(maxPollInterval)
	}
}

const (
	minPollInterval = 5 * time.Millisecond
	maxPollInterval = 50 * time.Millisecond
)

// pollUntil calls condition with exponential backoff, and reports whether it became true within DefaultTimeout.
func pollUntil(condition func() bool) bool {
	deadline := time.Now().Add(DefaultTimeout)
	interval := minPollInterval
	for !condition() {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(interval)
		interval = min(2*interval, maxPollInterval)
	}
	return true
}
