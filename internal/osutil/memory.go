package osutil

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"workaholic/internal/retry"
)

const (
	idleCheckInterval = time.Second
	maxIdleBytes      = 256 << 10 // a process that allocates less per idleCheckInterval is idle
	minReleaseBytes   = 1 << 20   // the allocation since the last release that justifies another
)

// ReleaseMemory returns unused heap memory to the operating system. The Go runtime would retain it for minutes.
func ReleaseMemory() {
	runtime.GC() // emptying a sync.Pool takes two collections
	debug.FreeOSMemory()
}

// ReleaseMemoryWhenIdle calls ReleaseMemory whenever the allocation rate drops after a period of
// work, until ctx is done. It is for roles that have no single loop to detect idleness in.
func ReleaseMemoryWhenIdle(ctx context.Context) {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var allocatedAtLastCheck, allocatedAtLastRelease uint64
	for ctx.Err() == nil {
		metrics.Read(samples)
		allocated := samples[0].Value.Uint64()
		idle := allocated-allocatedAtLastCheck < maxIdleBytes
		if idle && allocated-allocatedAtLastRelease > minReleaseBytes {
			ReleaseMemory()
			allocatedAtLastRelease = allocated
		}
		allocatedAtLastCheck = allocated
		retry.Sleep(ctx, idleCheckInterval)
	}
}
