package maintenance

import (
	"context"
	"log/slog"
	"time"

	"workaholic/internal/diskspace"
	"workaholic/internal/queue"
	"workaholic/internal/retry"
)

const (
	diskPollInterval = time.Second
	// With slowPollFreeBytes to spare, the disk cannot fill between two slow polls.
	slowDiskPollInterval    = 10 * time.Second
	slowPollFreeBytes       = 10 << 30
	failedRewriteRetryDelay = 30 * time.Second

	// minReclaimDivisor makes a rewrite reclaim at least a sixteenth of the headroom.
	minReclaimDivisor = 16
)

// diskMonitor watches the disk of the private Redis. It rewrites the append-only file when space is low,
// prevents rewrites that do not fit, and logs when new jobs are rejected.
type diskMonitor struct {
	queue         *queue.Queue
	wasLow        bool
	lastRewriteAt time.Time
}

// run polls until ctx is done. It logs no errors, since the timer service reports an outage.
func (m *diskMonitor) run(ctx context.Context) {
	for ctx.Err() == nil {
		interval := diskPollInterval
		if status, err := m.queue.GetDiskStatus(ctx); err == nil && !status.IsRewriting {
			m.logTransition(status)
			m.controlRewrites(ctx, status)
			if status.HasFree(slowPollFreeBytes + status.RewriteBytes) {
				interval = slowDiskPollInterval
			}
		}
		retry.Sleep(ctx, interval)
	}
}

func (m *diskMonitor) logTransition(status queue.DiskStatus) {
	requiredBytes := status.GetHeadroom() + status.RewriteBytes
	isLow := !status.HasFree(requiredBytes)
	if isLow && !m.wasLow {
		slog.Error("the disk is nearly full; rejecting new jobs", "error", status.DescribeShortage("accepting jobs", requiredBytes))
	} else if !isLow && m.wasLow {
		slog.Info("the disk has space for new jobs again", "free_bytes", status.FreeBytes)
	}
	m.wasLow = isLow
}

// controlRewrites takes over from Redis's automatic rewrites within one headroom of rejecting jobs,
// since those ignore the free space. The setting is repeated, because a restart of Redis resets it.
func (m *diskMonitor) controlRewrites(ctx context.Context, status queue.DiskStatus) {
	hasAmpleSpace := status.HasFree(2*status.GetHeadroom() + status.RewriteBytes)
	_ = m.queue.SetAutomaticRewrites(ctx, hasAmpleSpace)
	isRetryDelayed := status.LastRewriteFailed && time.Since(m.lastRewriteAt) < failedRewriteRetryDelay
	if !hasAmpleSpace && !isRetryDelayed && canReclaimSpace(status) {
		m.lastRewriteAt = time.Now()
		_ = m.queue.StartRewrite(ctx) // another process may have started one
	}
}

// canReclaimSpace reports whether a rewrite fits on the disk, and frees enough to justify its I/O:
// a part of the headroom, and a tenth of what it writes.
func canReclaimSpace(status queue.DiskStatus) bool {
	minReclaimedBytes := max(status.GetHeadroom()/minReclaimDivisor, status.RewriteBytes/10)
	return status.HasFree(status.RewriteBytes+diskspace.MinBytes) && status.FileBytes-status.RewriteBytes >= minReclaimedBytes
}
