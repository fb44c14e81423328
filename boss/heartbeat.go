package boss

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"workaholic/internal/apierror"
	"workaholic/internal/ipc"
	"workaholic/internal/logging"
	"workaholic/internal/protocol"
	"workaholic/internal/retry"
)

const (
	maxHeartbeatInterval = time.Second

	// minHeartbeatsPerTimeout is how many heartbeats are sent within cluster.presume_dead_after.
	minHeartbeatsPerTimeout = 3
)

// runHeartbeatLoop reports the running workers and applies the desired state, periodically and after
// each change, until b.ctx is done. It calls onReady once the queue has registered the initial
// workers. It returns an error only if a front forbids a heartbeat before any has succeeded.
func (b *boss) runHeartbeatLoop(onReady func()) error {
	ctx := context.WithoutCancel(b.ctx) // a heartbeat must complete during a shutdown too
	failures := logging.FailureLogger{Operation: "send the heartbeat"}
	successCount := 0
	for {
		heartbeat := b.takeHeartbeat()
		desired, err := b.options.Queue.Heartbeat(ctx, heartbeat)
		if successCount == 0 && errors.Is(err, apierror.Forbidden) {
			return err
		}
		failures.Record(err)
		if err == nil {
			b.instance.Touch()
			b.applyDesiredState(heartbeat, desired)
			successCount++
			switch successCount {
			case 1: // started the initial workers
				b.triggerHeartbeat()
			case 2: // reported them
				onReady()
			}
		} else if heartbeat.ResetLimits {
			b.withLock(func() { b.resetLimits = true })
		}

		deadAfter := time.Duration(heartbeat.DeadAfterMillis) * time.Millisecond
		select {
		case <-b.ctx.Done():
			return nil
		case <-b.heartbeatRequests:
		case <-time.After(min(maxHeartbeatInterval, deadAfter/minHeartbeatsPerTimeout)):
		}
	}
}

// triggerHeartbeat makes the loop send its next heartbeat without delay.
func (b *boss) triggerHeartbeat() { retry.Notify(b.heartbeatRequests) }

// takeHeartbeat returns the next heartbeat. It moves b.resetLimits into it, so the caller must
// restore that flag if the heartbeat fails.
func (b *boss) takeHeartbeat() protocol.Heartbeat {
	b.mu.Lock()
	defer b.mu.Unlock()
	cluster := b.config.Cluster
	heartbeat := protocol.Heartbeat{
		ID:              b.instance.ID,
		Host:            b.host,
		ResetLimits:     b.resetLimits,
		Stopping:        b.stopMode != ipc.StopNone,
		DeadAfterMillis: cluster.PresumeDeadAfter.Milliseconds(),
	}
	b.resetLimits = false
	if cluster.Name != "" && !b.released {
		heartbeat.Cluster = &protocol.ClusterSettings{Name: cluster.Name, Maximums: cluster.GlobalMaximums, Rebalance: cluster.Rebalance}
	}
	for _, name := range slices.Sorted(maps.Keys(b.pools)) {
		state, status := b.pools[name].buildReport(b.host, heartbeat.Stopping)
		heartbeat.Pools = append(heartbeat.Pools, state)
		heartbeat.PoolStatuses = append(heartbeat.PoolStatuses, status)
	}
	return heartbeat
}
