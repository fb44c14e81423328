package boss

import (
	"log/slog"
	"slices"
	"time"

	"workaholic/internal/ipc"
	"workaholic/internal/protocol"
)

// idleReconcileInterval is the delay of the reconcile timer when no worker start is pending.
const idleReconcileInterval = time.Hour

// applyDesiredState applies the response to heartbeat. desired.Allocations is parallel to heartbeat.Pools.
func (b *boss) applyDesiredState(heartbeat protocol.Heartbeat, desired protocol.DesiredState) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if desired.FencingToken != b.fencingToken {
		// The queue had no record of this boss, and may have lost its worklist too.
		b.fencingToken = desired.FencingToken
		b.publisher.Invalidate()
	}
	for i, allocation := range desired.Allocations {
		b.applyAllocation(b.pools[heartbeat.Pools[i].Name], allocation)
	}
	b.reconcile()
}

// applyAllocation sets the desired workers of p, and stops the others. b.mu must be held.
func (b *boss) applyAllocation(p *pool, allocation protocol.Allocation) {
	numbers := allocation.WorkerNumbers
	if p.removed {
		numbers = nil // even if the pool was scaled while it drained
	}
	if len(numbers) != len(p.desiredNumbers) && b.stopMode == ipc.StopNone {
		slog.Info("resizing a pool", "pool", p.name, "workers", len(numbers))
	}
	p.desiredNumbers = numbers
	b.stopExcessWorkers(p) // first, so that they do not receive a new fencing token

	fencingToken := ""
	if allocation.Capped {
		fencingToken = b.fencingToken
	}
	if fencingToken != p.assignment.FencingToken {
		p.assignment.FencingToken = fencingToken
		p.broadcastAssignment()
	}

	if p.removed && len(p.workers) == 0 {
		delete(b.pools, p.name)
		b.triggerHeartbeat()
	}
}

// stopExcessWorkers drains the workers of p that are not desired. b.mu must be held.
func (b *boss) stopExcessWorkers(p *pool) {
	for number, w := range p.workers {
		if !w.isStopping() && !slices.Contains(p.desiredNumbers, number) {
			w.drain()
			b.triggerHeartbeat()
		}
	}
}

// reconcile starts the missing workers, as far as their backoff and boss.spawn_delay allow. In a
// stopping boss it starts none, and cancels b.ctx once the last worker has left. b.mu must be held.
func (b *boss) reconcile() {
	if b.stopMode != ipc.StopNone {
		if len(b.listWorkers()) == 0 {
			b.cancel()
		}
		return
	}
	nextDelay := idleReconcileInterval
	for _, p := range b.pools {
		for _, number := range p.listMissingNumbers() {
			started, delay := b.tryStartWorker(p, number)
			if !started {
				nextDelay = min(nextDelay, delay)
			}
		}
	}
	b.reconcileTimer.Reset(nextDelay)
}

// tryStartWorker starts worker number of p, or returns the delay before the next attempt. b.mu must be held.
func (b *boss) tryStartWorker(p *pool, number int) (started bool, retryDelay time.Duration) {
	backoff := p.getBackoff(number)
	nextSpawnAt := b.lastSpawnAt.Add(b.config.Boss.SpawnDelay)
	if delay := max(backoff.Remaining(), time.Until(nextSpawnAt)); delay > 0 {
		return false, delay
	}
	b.lastSpawnAt = time.Now()
	backoff.RecordStart()
	if err := b.startWorker(p, number); err != nil {
		delay := backoff.RecordExit(false)
		slog.Error("cannot start a worker", "pool", p.name, "error", err, "retry_delay", delay)
		return false, delay
	}
	b.triggerHeartbeat()
	return true, 0
}

// listWorkers returns the workers of all pools. b.mu must be held.
func (b *boss) listWorkers() []*workerProcess {
	var workers []*workerProcess
	for _, p := range b.pools {
		for _, w := range p.workers {
			workers = append(workers, w)
		}
	}
	return workers
}
