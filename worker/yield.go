package worker

import (
	"runtime"
	"time"
)

// yieldInterval is well below the 10 ms after which the Go runtime preempts a goroutine.
const yieldInterval = 4 * time.Millisecond

// yielder keeps the Go runtime's monitor thread (sysmon) asleep. That thread preempts a goroutine
// that has not yielded for 10 ms, even one that was blocked in a system call, and then wakes about
// sixty times to check for more.
type yielder struct {
	lastYield time.Time
}

// yieldIfDue calls runtime.Gosched at most once per yieldInterval.
func (y *yielder) yieldIfDue() {
	now := time.Now()
	if now.Sub(y.lastYield) > yieldInterval {
		y.lastYield = now
		runtime.Gosched()
	}
}
