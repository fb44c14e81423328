package maintenance

import (
	"context"
	"log/slog"
	"time"

	"workaholic/internal/queue"
	"workaholic/internal/retry"
)

const memoryPollInterval = 5 * time.Second

// memoryMonitor logs when Redis becomes too full for new jobs, and when it has memory again.
type memoryMonitor struct {
	queue *queue.Queue
}

// run polls until ctx is done. It logs no errors, since the timer service reports an outage.
func (m memoryMonitor) run(ctx context.Context) {
	wasFull := false
	for ; ctx.Err() == nil; retry.Sleep(ctx, memoryPollInterval) {
		usage, err := m.queue.GetMemoryUsage(ctx)
		if err != nil || usage.IsFull() == wasFull {
			continue
		}
		if usage.IsFull() {
			description, err := m.queue.DescribeFullMemory(ctx, usage)
			if err != nil {
				continue
			}
			slog.Error("Redis is full; rejecting new jobs", "error", description)
		} else {
			slog.Info("Redis has memory for new jobs again", "used_bytes", usage.UsedBytes, "limit_bytes", usage.LimitBytes)
		}
		wasFull = usage.IsFull()
	}
}
