package boss

import (
	"log/slog"
	"time"

	"workaholic/internal/config"
	"workaholic/internal/instance"
	"workaholic/internal/ipc"
)

// interruptTimeoutMargin is how long an interrupted worker may take to exit after the longest kill grace period.
const interruptTimeoutMargin = 5 * time.Second

// beginStop stops the workers as policy, a value of boss.on_term, specifies.
// A stop in progress can be escalated, but not downgraded. b.mu must be held.
func (b *boss) beginStop(policy string) {
	removeReserveFile(b.options.Config.Redis)

	// An `up` keeps its pid file: its front holds the port, so no successor could start.
	if policy == config.OnTermGraceful && b.options.Role != instance.RoleUp {
		b.released = true
		b.pidFile.Release()
		b.triggerHeartbeat()
	}

	switch {
	case policy == config.OnTermImmediate && b.stopMode < ipc.StopInterrupt:
		b.interruptWorkers()
	case policy != config.OnTermImmediate && b.stopMode == ipc.StopNone:
		b.drainWorkers()
	default:
		return
	}
	b.triggerHeartbeat()
	b.reconcile()
}

// drainWorkers begins a graceful stop, which boss.shutdown_timeout escalates. b.mu must be held.
func (b *boss) drainWorkers() {
	b.stopMode = ipc.StopGraceful
	slog.Info("stopping when the running jobs have finished; signal again to interrupt them")
	if timeout := b.config.Boss.ShutdownTimeout; timeout > 0 {
		time.AfterFunc(timeout, func() { b.handleSignal(instance.SignalStopImmediate) })
	}
	for _, w := range b.listWorkers() {
		w.drain()
	}
}

// interruptWorkers begins a forced stop, and kills the workers that do not exit in time. b.mu must be held.
func (b *boss) interruptWorkers() {
	b.stopMode = ipc.StopInterrupt
	slog.Info("stopping now; running jobs are interrupted and queued again")
	var maxKillGrace time.Duration
	for _, task := range b.publisher.List().Tasks {
		maxKillGrace = max(maxKillGrace, task.KillGrace)
	}
	time.AfterFunc(maxKillGrace+interruptTimeoutMargin, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, w := range b.listWorkers() {
			w.handleInterruptTimeout(b.processes)
		}
	})
	for _, w := range b.listWorkers() {
		w.interrupt()
	}
}
