package worker

import (
	"cmp"
	"errors"
	"log/slog"
	"time"

	"workaholic/internal/apierror"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

const (
	renewInterval           = 500 * time.Millisecond // also the latency of a cancel, which arrives in the response
	renewIntervalWithOutput = 250 * time.Millisecond
	minRenewalsPerLease     = 4
)

// lease is a run's exclusive, expiring claim on its ticket.
type lease struct {
	duration       time.Duration // 0 while a resident program is prestarted, which has no job
	lastRequestAt  time.Time
	lastRenewedAt  time.Time        // when the last successful renewal was sent
	stopReason     ticket.Reason    // from the last successful renewal
	inFlight       chan renewResult // nil unless a renewal is in flight
	isStoringFiles bool             // see protocol.Progress.IsStoringFiles
	hasHeldOutput  bool             // whether Redis has been too full for the run's output
	message        liveMessage      // as of the last renewal
}

// renewResult is the result of one call of Queue.Renew.
type renewResult struct {
	stopReason  ticket.Reason
	stdoutBytes int64 // the stream offsets up to which the request carried output
	stderrBytes int64
	message     liveMessage
	err         error
}

// getMaxRenewInterval returns the longest interval between two calls that extend the lease of job.
func getMaxRenewInterval(job *protocol.Job) time.Duration {
	return time.Duration(job.LeaseMillis) * time.Millisecond / minRenewalsPerLease
}

// isNearlyExpired reports whether three quarters of the lease have passed without a renewal.
func (l *lease) isNearlyExpired() bool { return time.Since(l.lastRenewedAt) > l.duration*3/4 }

// renewLease collects the result of the last renewal, and starts another if one is due. It never
// blocks on the queue, since the caller must keep serving the job's pipes and deadlines.
func (r *run) renewLease() {
	if r.lease.duration == 0 {
		return
	}
	select {
	case result := <-r.lease.inFlight:
		r.handleRenewResult(result)
	default:
	}
	if r.isRenewalDue() {
		r.startRenewal()
	}
}

func (r *run) handleRenewResult(result renewResult) {
	r.lease.inFlight = nil
	r.lease.message.stored = result.message.stored
	if errors.Is(result.err, apierror.RedisFull) { // the lease is extended, and the output stays in the buffers
		if !r.lease.hasHeldOutput {
			slog.Warn("holding the output until Redis has free memory and disk space", "task", r.job.Task, "ticket", r.ticketID, "error", result.err)
		}
		r.lease.hasHeldOutput = true
		r.lease.stopReason = cmp.Or(result.stopReason, r.lease.stopReason)
		r.lease.lastRenewedAt = r.lease.lastRequestAt
		return
	}
	r.worker.queueFailures.Record(result.err)
	if result.err != nil {
		return
	}
	r.lease.lastRenewedAt = r.lease.lastRequestAt
	r.lease.stopReason = result.stopReason
	r.stdout.storedBytes = result.stdoutBytes
	r.stderr.storedBytes = result.stderrBytes
}

func (r *run) isRenewalDue() bool {
	if r.lease.inFlight != nil {
		return false
	}
	interval := renewInterval
	if r.stdout.hasUnsent() || r.stderr.hasUnsent() || r.lease.message.stored != nil {
		interval = renewIntervalWithOutput
	}
	return time.Since(r.lease.lastRequestAt) >= min(interval, r.lease.duration/minRenewalsPerLease)
}

func (r *run) startRenewal() {
	progress := r.buildProgress()
	result := renewResult{stdoutBytes: r.stdout.totalBytes, stderrBytes: r.stderr.totalBytes, message: r.lease.message}
	resultChan := make(chan renewResult, 1)
	r.lease.lastRequestAt = time.Now()
	r.lease.inFlight = resultChan
	go func() {
		result.stopReason, result.err = result.message.sendRenewal(r.worker.Queue, progress)
		resultChan <- result
	}()
}

// buildProgress returns the run's identity and the output that the queue has not acknowledged.
func (r *run) buildProgress() protocol.Progress {
	return protocol.Progress{
		Run:             r.job.Run,
		OutputLimit:     r.task.OutputLimit,
		SupportsHold:    true,
		UploadsResult:   r.job.AcceptsResultUpload,
		IsStoringFiles:  r.lease.isStoringFiles,
		StartedAtMillis: r.startedAtMillis,
		Output:          append(r.stdout.getUnsentChunks(ticket.Stdout), r.stderr.getUnsentChunks(ticket.Stderr)...),
	}
}
