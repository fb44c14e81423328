package worker

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"workaholic/internal/apierror"
	"workaholic/internal/diskspace"
	"workaholic/internal/ipc"
	"workaholic/internal/protocol"
)

// finishAndClaim sends the reports of job's reservation, and returns the next job if one is due. It retries
// until the queue accepts the reports or shouldRetryFinish is false.
//
// While Redis is full or the blob store fails, the worker holds the result: the queue rejects each call but extends the lease.
func (w *worker) finishAndClaim(job *protocol.Job, reports []protocol.Report) *protocol.Job {
	var heldSince time.Time
	for {
		stopMode := w.getStopMode() // as of before the call, since a boss frees disk space when it begins to stop
		// The report must be delivered during a shutdown too, so nothing cancels the call.
		response, err := w.Queue.Finish(context.Background(), reports, w.buildNextClaim())
		if !apierror.IsHold(err) {
			w.queueFailures.Record(err)
			if err == nil && !heldSince.IsZero() {
				slog.Info("stopped holding the result", "task", job.Task, "ticket", reports[0].Ticket.String(), "duration", time.Since(heldSince))
			}
			if err == nil || !shouldRetryFinish(err, stopMode) {
				return response.Next
			}
			time.Sleep(queueRetryDelay)
			continue
		}

		if heldSince.IsZero() {
			heldSince = time.Now()
			slog.Warn("holding the result until it can be stored", "task", job.Task, "ticket", reports[0].Ticket.String(), "error", err)
		}
		if shouldRetryFinish(err, stopMode) {
			time.Sleep(min(renewInterval, getMaxRenewInterval(job)))
		} else if !abandonResults(reports, stopMode) {
			return nil
		}
	}
}

// buildNextClaim returns the claim that accompanies a report, or nil. When the residents are due for
// a check it returns nil, so that waitForJob checks them.
func (w *worker) buildNextClaim() *protocol.ClaimRequest {
	a := w.assignment.Load()
	if !w.canClaim() || w.isResidentCheckDue(a) {
		return nil
	}
	return new(w.buildClaimRequest(a))
}

// abandonResults gives each report a disposition that the queue never holds. It returns false if all
// have one already. The queue ignores the reports that it has applied before.
func abandonResults(reports []protocol.Report, stopMode ipc.StopMode) (hasChanged bool) {
	for index := range reports {
		switch reports[index].Disposition {
		case protocol.Interrupted, protocol.Lost, protocol.Unstarted, protocol.Deferred:
		default:
			reports[index].Outcome = *newAbandonedOutcome(stopMode)
			hasChanged = true
		}
	}
	return hasChanged
}

func newAbandonedOutcome(stopMode ipc.StopMode) *protocol.Outcome {
	switch stopMode {
	case ipc.StopOrphaned:
		return newLostOutcome(protocol.Lost, "its boss died")
	case ipc.StopGraceful:
		return newLostOutcome(protocol.Interrupted, "its boss stopped while the disk of state_dir or the blob store could not take its result")
	default:
		return newLostOutcome(protocol.Interrupted, "it was interrupted by a forced stop")
	}
}

// shouldRetryFinish is false during a forced stop, and during any stop once the front has revoked
// the worker's credential, the disk of the private Redis is full, or the blob store fails.
func shouldRetryFinish(err error, stopMode ipc.StopMode) bool {
	switch stopMode {
	case ipc.StopNone:
		return true
	case ipc.StopGraceful:
		return !errors.Is(err, apierror.Unauthorized) && !diskspace.IsShortage(err) && !errors.Is(err, apierror.StorageUnavailable)
	default:
		return false
	}
}
