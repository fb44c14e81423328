package queue

import (
	"context"
	"sync"
	"time"

	"workaholic/internal/apierror"
)

const (
	// highWatermarkPercent of maxmemory is where new jobs are rejected, so that running jobs can still finish.
	highWatermarkPercent = 80
	memorySampleTTL      = 100 * time.Millisecond
)

// memoryBudget estimates Redis's memory use: the last sample plus what was reserved since.
type memoryBudget struct {
	mu sync.Mutex
	MemoryUsage
	rewriteBytes int64 // see estimateRewriteBytes
	sampledAt    time.Time
}

// reserveCapacity reserves memory and disk space for each of calls that has no err, and sets its err if there is none.
func (q *Queue) reserveCapacity(ctx context.Context, calls []*submitCall) {
	budget := &q.memoryBudget
	budget.mu.Lock()
	defer budget.mu.Unlock()
	if budget.needsSample() {
		info, err := q.getServerInfo(ctx, "memory")
		if err != nil {
			failSubmitCalls(calls, err)
			return
		}
		budget.MemoryUsage, budget.rewriteBytes, budget.sampledAt = newMemoryUsage(info), estimateRewriteBytes(info), time.Now()
	}
	for _, call := range calls {
		if call.err == nil {
			call.err = q.diskBudget.reserveJobs(call.byteCount, budget.rewriteBytes)
		}
		if call.err == nil {
			call.err = budget.reserve(call.byteCount)
		}
	}
}

// needsSample is always true above the high watermark, so that no job is rejected on an old estimate.
func (b *memoryBudget) needsSample() bool {
	return b.IsFull() || time.Since(b.sampledAt) >= memorySampleTTL
}

// reserve adds byteCount to the estimate, or returns apierror.ErrRedisFull.
func (b *memoryBudget) reserve(byteCount int64) error {
	if b.IsFull() || (b.LimitBytes > 0 && b.UsedBytes+byteCount > b.LimitBytes) {
		return apierror.ErrRedisFull
	}
	b.UsedBytes += byteCount
	return nil
}
