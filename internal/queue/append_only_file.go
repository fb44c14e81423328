package queue

import (
	"context"

	"workaholic/internal/diskspace"
)

// defaultAutoRewritePercentage is Redis's default for auto-aof-rewrite-percentage. 0 disables automatic rewrites.
const defaultAutoRewritePercentage = 100

// DiskStatus describes the append-only file of the private Redis, and its disk.
type DiskStatus struct {
	diskspace.Usage
	FileBytes         int64 // the size of the append-only file
	RewriteBytes      int64 // its estimated size after a rewrite, which needs that much free space
	IsRewriting       bool
	LastRewriteFailed bool
}

// IsPrivate reports whether the queue is on the private Redis.
func (q *Queue) IsPrivate() bool { return q.isPrivateRedis }

// GetDiskStatus measures the append-only file of the private Redis, and its disk.
func (q *Queue) GetDiskStatus(ctx context.Context) (DiskStatus, error) {
	memory, err := q.getServerInfo(ctx, "memory")
	if err != nil {
		return DiskStatus{}, err
	}
	persistence, err := q.getServerInfo(ctx, "persistence")
	return DiskStatus{
		Usage:             diskspace.Measure(q.diskBudget.settings),
		FileBytes:         persistence.getInt64("aof_current_size"),
		RewriteBytes:      estimateRewriteBytes(memory),
		IsRewriting:       persistence["aof_rewrite_in_progress"] == "1",
		LastRewriteFailed: persistence["aof_last_bgrewrite_status"] == "err",
	}, err
}

// SetAutomaticRewrites enables or disables the rewrites that Redis starts when its append-only file has doubled.
func (q *Queue) SetAutomaticRewrites(ctx context.Context, isEnabled bool) error {
	percentage := 0
	if isEnabled {
		percentage = defaultAutoRewritePercentage
	}
	_, err := q.runCommand(ctx, "CONFIG", "SET", "auto-aof-rewrite-percentage", percentage)
	return err
}

// StartRewrite starts a rewrite of the append-only file in the background. It fails if one is in progress.
func (q *Queue) StartRewrite(ctx context.Context) error {
	_, err := q.runCommand(ctx, "BGREWRITEAOF")
	return err
}
