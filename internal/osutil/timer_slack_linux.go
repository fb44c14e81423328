package osutil

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// AdjustTimerSlack adds delta to the timer slack that the calling goroutine's new child processes
// inherit, until that goroutine calls restore. It does nothing unless the sum is positive.
func AdjustTimerSlack(delta time.Duration) (restore func()) {
	runtime.LockOSThread() // the slack is an attribute of the thread
	originalNanos, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	adjusted := time.Duration(originalNanos) + delta
	if err != nil || adjusted <= 0 {
		return runtime.UnlockOSThread
	}
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(adjusted), 0, 0, 0)
	return func() {
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(originalNanos), 0, 0, 0)
		runtime.UnlockOSThread()
	}
}
