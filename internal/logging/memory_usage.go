package logging

import (
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"workaholic/internal/osutil"
)

// logMemoryUsageOnSIGHUP logs the goroutine count and the live heap size on each SIGHUP.
// That exposes a leak without a profiling port.
func logMemoryUsageOnSIGHUP() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP)
	go func() {
		for range signals {
			osutil.ReleaseMemory()
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			slog.Debug("in use", "pid", os.Getpid(), "goroutines", runtime.NumGoroutine(), "heap_bytes", stats.HeapAlloc)
		}
	}()
}
