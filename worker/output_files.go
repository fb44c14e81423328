package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"workaholic/internal/apierror"
	"workaholic/internal/blobstore"
	"workaholic/internal/ipc"
	"workaholic/internal/protocol"
	"workaholic/internal/retry"
	"workaholic/internal/ticket"
)

const (
	// cancelledUploadTimeout is how long the upload of a cancelled job's files may delay the end of its ticket.
	cancelledUploadTimeout = 5 * time.Second
	maxUploadRetryInterval = 2 * time.Second
)

// attachFiles stores the files in the output directory at path, which may be "", and adjusts outcome if that fails.
// While the blob store is unavailable, it holds the lease and retries.
func (r *run) attachFiles(ws *workspace, outcome *protocol.Outcome, path string) {
	if path == "" || outcome.IsAborted() {
		return
	}
	r.spawnedAt, r.lease.isStoringFiles = time.Time{}, true // no timeout applies any more
	if ws.container != nil {                                // it may have outlived the engine's client
		r.worker.removeContainer(*ws.container, r.renewLease)
		ws.container = nil
	}
	var isCancelled atomic.Bool
	var cancelledAt time.Time
	shouldRetry := func(err error) bool {
		return isUploadErrorTransient(err) && !isCancelled.Load() && shouldRetryFinish(err, r.worker.getStopMode())
	}
	err := r.runStep(func(ctx context.Context) error { return r.uploadOutputs(ctx, path, shouldRetry) }, func() (shouldCancel bool) {
		if r.lease.stopReason != "" && !isCancelled.Swap(true) {
			cancelledAt = time.Now()
		}
		stopMode := r.worker.getStopMode()
		return stopMode == ipc.StopInterrupt || stopMode == ipc.StopOrphaned || r.lease.stopReason == ticket.ReasonLost ||
			(isCancelled.Load() && time.Since(cancelledAt) > cancelledUploadTimeout)
	})
	switch {
	case err == nil:
	case isUploadErrorTransient(err) && !isCancelled.Load():
		*outcome = *newAbandonedOutcome(r.worker.getStopMode())
	default:
		addFailure(outcome, fmt.Errorf("cannot store its output files: %w", err))
	}
}

// isUploadErrorTransient reports whether the upload that failed with err may succeed if it is repeated.
// That includes apierror.BadRequest, which a front returns for a stalled request; listFiles has validated the names.
func isUploadErrorTransient(err error) bool {
	_, isReadError := errors.AsType[outputReadError](err)
	return !isReadError && !errors.Is(err, apierror.TooLarge) && !errors.Is(err, apierror.NotFound) && !errors.Is(err, apierror.Forbidden)
}

// uploadOutputs stores the files in the directory at path, if there are any.
func (r *run) uploadOutputs(ctx context.Context, path string, shouldRetry func(error) bool) error {
	if info, err := os.Lstat(path); err != nil || !info.IsDir() { // a job of the worker's user has removed or replaced it
		return nil
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return outputReadError{err}
	}
	defer func() { _ = root.Close() }()
	directory := &outputDirectory{root: root, maxBytes: r.task.Files.MaxBytes, ownerID: r.getRequiredOwnerID()}
	if err := directory.listFiles(ctx); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return outputReadError{err}
	}
	if len(directory.files) == 0 {
		return nil
	}
	isHolding := false
	policy := retry.Policy{Interval: queueRetryDelay, MaxInterval: maxUploadRetryInterval, ShouldRetry: shouldRetry}
	return retry.Do(ctx, policy, func() error {
		err := r.worker.Queue.StoreFiles(ctx, r.job.Run, directory.maxBytes, func(sink blobstore.FileSink) error { return directory.addFiles(ctx, sink) })
		if err != nil && !isHolding && shouldRetry(err) {
			isHolding = true
			slog.Warn("holding the output files until they can be stored", "task", r.job.Task, "ticket", r.ticketID, "error", err)
		}
		return err
	})
}
