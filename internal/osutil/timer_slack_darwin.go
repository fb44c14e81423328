package osutil

import "time"

// AdjustTimerSlack is a no-op on macOS.
func AdjustTimerSlack(time.Duration) (restore func()) { return func() {} }
