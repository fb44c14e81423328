package queue

import (
	"context"
	"sync"
	"time"

	"github.com/gomodule/redigo/redis"
)

const (
	minBreakdownTTL = time.Second

	// breakdownTTLFactor times the duration of an estimate is its TTL, which bounds its share of Redis's time.
	breakdownTTLFactor = 20
)

// MemoryUsage is the memory of the Redis server, for all environments. It is zero if an ACL forbids INFO.
type MemoryUsage struct {
	UsedBytes  int64 // what counts towards LimitBytes
	LimitBytes int64 // maxmemory, or 0 if there is no limit
}

// newMemoryUsage takes the memory section of INFO.
func newMemoryUsage(info serverInfo) MemoryUsage {
	return MemoryUsage{
		UsedBytes:  info.getInt64("used_memory") - info.getInt64("mem_not_counted_for_evict"),
		LimitBytes: info.getInt64("maxmemory"),
	}
}

// IsFull reports whether the usage has reached the high watermark, from which new jobs are rejected.
func (u MemoryUsage) IsFull() bool {
	return u.LimitBytes > 0 && u.UsedBytes >= u.GetHighWatermark()
}

// GetHighWatermark returns the used bytes from which new jobs are rejected.
func (u MemoryUsage) GetHighWatermark() int64 { return u.LimitBytes * highWatermarkPercent / 100 }

// GetMemoryUsage reads the server's memory usage.
func (q *Queue) GetMemoryUsage(ctx context.Context) (MemoryUsage, error) {
	info, err := q.getServerInfo(ctx, "memory")
	return newMemoryUsage(info), err
}

// ticketMemory is the estimated memory of a set of tickets.
type ticketMemory struct {
	ticketCount int64
	byteCount   int64
	bytesByTask map[string]int64
}

func (m *ticketMemory) add(taskName string, ticketCount, byteCount int64) {
	if m.bytesByTask == nil {
		m.bytesByTask = map[string]int64{}
	}
	m.ticketCount += ticketCount
	m.byteCount += byteCount
	m.bytesByTask[taskName] += byteCount
}

// memoryBreakdown is the estimated memory of this environment's tickets.
type memoryBreakdown struct {
	unfinished   ticketMemory
	finished     ticketMemory
	outboxLength int64
}

// breakdownCache lets rejected requests share one estimate.
type breakdownCache struct {
	mu        sync.Mutex
	breakdown memoryBreakdown
	expiresAt time.Time
}

// getMemoryBreakdown returns a recent estimate, which the caller must not modify.
func (q *Queue) getMemoryBreakdown(ctx context.Context) (memoryBreakdown, error) {
	cache := &q.cachedBreakdown
	cache.mu.Lock()
	defer cache.mu.Unlock()
	startedAt := time.Now()
	if startedAt.Before(cache.expiresAt) {
		return cache.breakdown, nil
	}
	breakdown, err := q.estimateMemoryBreakdown(ctx)
	if err == nil {
		cache.breakdown = breakdown
		cache.expiresAt = time.Now().Add(max(minBreakdownTTL, breakdownTTLFactor*time.Since(startedAt)))
	}
	return breakdown, err
}

// estimateMemoryBreakdown runs one script for each task, so that none blocks Redis for long.
func (q *Queue) estimateMemoryBreakdown(ctx context.Context) (breakdown memoryBreakdown, err error) {
	taskNames, err := q.ListTaskNames(ctx)
	if err != nil {
		return breakdown, err
	}
	for _, taskName := range taskNames {
		reply, err := q.runScript(ctx, "estimate_task_memory", taskName)
		if err != nil {
			return breakdown, err
		}
		fields := newReplyReader(reply)
		breakdown.unfinished.add(taskName, fields.readInt64(), fields.readInt64())
		breakdown.finished.add(taskName, fields.readInt64(), fields.readInt64())
	}

	reply, err := q.runScript(ctx, "estimate_large_results")
	if err != nil {
		return breakdown, err
	}
	for samples := newReplyReader(reply); samples.hasNext(); {
		fields := samples.readArray()
		taskName, isFinished, byteCount := fields.readString(), fields.readBool(), fields.readInt64()
		if isFinished {
			breakdown.finished.add(taskName, 0, byteCount)
		} else {
			breakdown.unfinished.add(taskName, 0, byteCount)
		}
	}
	breakdown.outboxLength, err = redis.Int64(q.runCommand(ctx, "ZCARD", q.keys.outboxKey()))
	return breakdown, err
}
