package worker

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"workaholic/internal/execfile"
	"workaholic/internal/ipc"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

const (
	// maxPollTimeout is the longest interval between two checks of a running job. One polling loop
	// makes every check, so a short job needs no timer and no goroutine.
	maxPollTimeout   = 50 * time.Millisecond
	minPollTimeout   = time.Millisecond
	minPollsPerLease = 8
)

// getPollTimeout returns maxPollTimeout, or less if the lease is short or the task's timeout is near.
func (r *run) getPollTimeout() time.Duration {
	timeout := min(maxPollTimeout, cmp.Or(r.lease.duration/minPollsPerLease, maxPollTimeout))
	if r.abortCause == nil && r.isTimeoutActive() {
		timeout = min(timeout, r.task.Timeout-time.Since(r.spawnedAt))
	}
	return max(timeout, minPollTimeout)
}

// isTimeoutActive reports whether the task has a timeout and its period has started.
func (r *run) isTimeoutActive() bool { return r.task.Timeout > 0 && !r.spawnedAt.IsZero() }

// superviseProcess renews the lease, and terminates process if the run must be aborted.
// Call it after each poll.
func (r *run) superviseProcess(process *execfile.Process) {
	r.renewLease()
	cause, immediate := r.findAbortCause()
	// Once the main process has exited, only its orphans remain, and its exit status is the outcome.
	if cause != nil && r.abortCause == nil && process.LimitError() == "" && !r.hasMainProcessExited(process) {
		r.abortCause = cause
	}
	switch {
	case immediate:
		process.Kill()
	case r.abortCause != nil, cause != nil && cause.Reason == ticket.ReasonCancelled:
		process.Terminate()
	case cause != nil && !process.HasExited(): // the descendants linger in a container
		process.Terminate()
	case cause != nil:
		process.EndLinger()
	}
}

// superviseStep runs a slow step in a goroutine and renews the lease until the step returns.
// It cancels the step's context if the run must be aborted.
func (r *run) superviseStep(step func(context.Context) error) error {
	return r.runStep(step, func() bool {
		if r.abortCause == nil {
			r.abortCause, _ = r.findAbortCause()
		}
		return r.abortCause != nil
	})
}

// runStep is superviseStep with the condition for cancelling the step, which it evaluates after each renewal.
func (r *run) runStep(step func(context.Context) error, shouldCancel func() bool) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- step(ctx) }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(r.getPollTimeout()):
			r.renewLease()
			if shouldCancel() {
				cancel()
			}
		}
	}
}

// findAbortCause returns the outcome with which the run must be aborted, or nil. immediate is true
// if another worker may start the job at any moment, which leaves no time for a grace period.
func (r *run) findAbortCause() (cause *protocol.Outcome, immediate bool) {
	stopMode := r.worker.getStopMode()
	switch {
	case r.lease.stopReason == ticket.ReasonLost:
		return newLostOutcome(protocol.Lost, "its lease expired"), true
	case r.job.ConcurrencyLimited && r.lease.isNearlyExpired():
		return newLostOutcome(protocol.Lost, "its worker could not renew the lease, and concurrentExecLimit allows no overlap"), true
	case stopMode == ipc.StopOrphaned:
		return newAbandonedOutcome(stopMode), true
	case r.lease.stopReason == ticket.ReasonCancelled:
		return new(newFailure(ticket.ReasonCancelled, "cancelled by request")), false
	case r.lease.stopReason == ticket.ReasonSuperseded: // the queue records its own reason, whatever the report says
		return new(newFailure(ticket.ReasonCancelled, "superseded by a newer ticket of its partition")), false
	case stopMode == ipc.StopInterrupt:
		return newAbandonedOutcome(stopMode), false
	case r.job.RemainingMillis > 0 && time.Since(r.startedAt).Milliseconds() >= r.job.RemainingMillis:
		return &protocol.Outcome{Disposition: protocol.Terminal, Reason: ticket.ReasonTimeout, Error: "the ticket took longer than timeoutSeconds"}, false
	case r.isTimeoutActive() && time.Since(r.spawnedAt) >= r.task.Timeout:
		return new(newFailure(ticket.ReasonTimeout, fmt.Sprintf("ran for longer than its timeout of %v", r.task.Timeout))), false
	default:
		return nil, false
	}
}

func newLostOutcome(disposition protocol.Disposition, message string) *protocol.Outcome {
	return &protocol.Outcome{Disposition: disposition, Reason: ticket.ReasonLost, Error: message}
}
