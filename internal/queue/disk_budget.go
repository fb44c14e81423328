package queue

import (
	"sync"
	"time"

	"workaholic/internal/apierror"
	"workaholic/internal/config"
	"workaholic/internal/diskspace"
)

const (
	diskSampleTTL = 100 * time.Millisecond

	// diskRetryDelay is how long Claim waits while the disk is too full to start a job.
	diskRetryDelay = 250 * time.Millisecond

	// replyDiskFull replaces the reply of claim.lua when the script is not run for lack of disk space.
	replyDiskFull = "disk_full"

	// copiesOnDisk is how often stored bytes can take disk space: in the append-only file, and in its rewrite.
	copiesOnDisk = 2
)

// diskBudget admits operations by the free space on the disk of the private Redis. With any other Redis it
// admits everything. It is safe for concurrent use.
type diskBudget struct {
	settings config.Redis

	mu            sync.Mutex
	usage         diskspace.Usage
	sampledAt     time.Time
	reservedBytes int64 // since sampledAt
}

// reserve subtracts byteCount from the estimated free space, unless less than the result of getThreshold
// would remain. It then returns an apierror.RedisFull error that names operation. A rejection is always
// based on a new sample.
func (b *diskBudget) reserve(operation string, byteCount int64, getThreshold func(diskspace.Usage) int64) error {
	if !b.settings.Private {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.sampledAt) >= diskSampleTTL || !b.usage.HasFree(getThreshold(b.usage)+b.reservedBytes+byteCount) {
		b.usage, b.sampledAt, b.reservedBytes = diskspace.Measure(b.settings), time.Now(), 0
	}
	if requiredBytes := getThreshold(b.usage) + byteCount; !b.usage.HasFree(requiredBytes) {
		return b.usage.NewError(apierror.RedisFull, operation, requiredBytes)
	}
	b.reservedBytes += byteCount
	return nil
}

// reserveJobs admits new jobs of byteCount bytes. They must leave the headroom, and space for a rewrite
// of the append-only file, which takes up to rewriteBytes without them.
func (b *diskBudget) reserveJobs(byteCount, rewriteBytes int64) error {
	return b.reserve("accepting jobs", copiesOnDisk*byteCount, func(usage diskspace.Usage) int64 { return getJobThreshold(usage, rewriteBytes) })
}

func getJobThreshold(usage diskspace.Usage, rewriteBytes int64) int64 {
	return usage.GetHeadroom() + rewriteBytes
}

// allowsClaim reports whether a job may start.
func (b *diskBudget) allowsClaim() bool { return b.checkClaim() == nil }

// checkClaim returns the reason why no job may start, or nil.
func (b *diskBudget) checkClaim() error {
	return b.reserve("starting a job", 0, diskspace.Usage.GetClaimThreshold)
}

// checkReport returns an error if a large report of byteCount bytes could fill the disk.
func (b *diskBudget) checkReport(byteCount int64) error {
	b.mu.Lock()
	b.sampledAt = time.Time{} // other workers may have stored theirs since the last sample
	b.mu.Unlock()
	return b.reserve("storing this result", copiesOnDisk*byteCount, func(diskspace.Usage) int64 { return diskspace.MinBytes })
}

// estimateRewriteBytes estimates the size of a rewritten append-only file from the memory section of INFO.
// The file is normally smaller, since its encoding is more compact than that in memory.
func estimateRewriteBytes(info serverInfo) int64 {
	return min(info.getInt64("used_memory_dataset"), info.getInt64("used_memory"))
}
