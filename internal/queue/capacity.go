package queue

import (
	"context"

	"workaholic/internal/diskspace"
)

// nearlyFullPercent of maxmemory is where the operator is warned, before highWatermarkPercent is reached.
const nearlyFullPercent = 70

// Capacity is the memory of Redis and, for the private Redis, the space on its disk.
type Capacity struct {
	Memory MemoryUsage
	Disk   diskspace.Usage
	// RequiredDiskBytes is the free space below which new jobs are rejected.
	RequiredDiskBytes int64
}

// GetCapacity measures the memory of Redis and its disk.
func (q *Queue) GetCapacity(ctx context.Context) (Capacity, error) {
	info, err := q.getServerInfo(ctx, "memory")
	disk := diskspace.Measure(q.diskBudget.settings)
	return Capacity{Memory: newMemoryUsage(info), Disk: disk, RequiredDiskBytes: getJobThreshold(disk, estimateRewriteBytes(info))}, err
}

// IsNearlyFull reports whether the usage is close to the high watermark, or above it.
func (u MemoryUsage) IsNearlyFull() bool {
	return u.LimitBytes > 0 && u.UsedBytes >= u.LimitBytes*nearlyFullPercent/100
}
