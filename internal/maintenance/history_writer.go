package maintenance

import (
	"context"
	"log/slog"
	"time"

	"workaholic/internal/history"
	"workaholic/internal/logging"
	"workaholic/internal/queue"
	"workaholic/internal/retry"
	"workaholic/internal/ticket"
)

const (
	// writeBatchSize is the maximum number of changes in one transaction.
	writeBatchSize = 500

	// writeBatchDelay lets tickets that finish at about the same time share a transaction.
	writeBatchDelay = 250 * time.Millisecond

	writeRetryInterval = time.Second

	// maxRejectionRetryDelay limits the delay between two passes over the rejected changes.
	maxRejectionRetryDelay = time.Minute
)

// historyWriter moves changes from the queue's outbox to the history store. While the outbox
// is empty it waits for a notification from Redis, and does not poll.
type historyWriter struct {
	queue *queue.Queue
	store *history.Store

	rejections rejectionState
}

// rejectionState tracks the changes that PostgreSQL has rejected. They stay in the outbox, which keeps
// their tickets in Redis. New changes are read after them, and separate passes retry them.
type rejectionState struct {
	lastVersion int64 // the highest rejected version, or 0 if there is none
	retryCursor int64 // the last version that the current pass has attempted
	retryAt     time.Time
	retryDelay  time.Duration
}

// batchProgress describes how far one batch has advanced through the outbox.
type batchProgress struct {
	acquiredLock bool  // false if another process was writing
	lastVersion  int64 // the version of the last change that was attempted
	hasMore      bool
}

// run writes changes until ctx is done.
func (w *historyWriter) run(ctx context.Context) {
	outboxFilled, stopWatching := w.queue.WatchOutbox()
	defer stopWatching()
	failures := logging.FailureLogger{Operation: "write the history", ClassifyError: history.ClassifyError}

	for {
		size, err := w.queue.GetOutboxSize(ctx)
		if err == nil && size > 0 {
			err = w.drainOutbox(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		failures.Record(err)

		delay := writeBatchDelay
		if err != nil {
			delay = writeRetryInterval
		} else if size == 0 {
			w.rejections = rejectionState{}
			select {
			case <-ctx.Done():
			case <-outboxFilled:
			}
		}
		if !retry.Sleep(ctx, delay) {
			return
		}
	}
}

// drainOutbox writes all new changes, unless a batch fails, and then retries one batch of rejected ones.
func (w *historyWriter) drainOutbox(ctx context.Context) error {
	for {
		progress, err := w.writeBatch(ctx, w.rejections.lastVersion)
		if err != nil {
			return err
		}
		if !progress.hasMore {
			return w.retryRejectedBatch(ctx)
		}
	}
}

// retryRejectedBatch advances the pass over the rejected changes if one is due. The delay doubles after each pass.
func (w *historyWriter) retryRejectedBatch(ctx context.Context) error {
	state := &w.rejections
	if state.lastVersion == 0 || time.Now().Before(state.retryAt) {
		return nil
	}
	progress, err := w.writeBatch(ctx, state.retryCursor)
	if err != nil || !progress.acquiredLock {
		return err
	}
	if progress.hasMore {
		state.retryCursor = progress.lastVersion
		return nil
	}
	state.retryCursor = 0
	state.retryDelay = min(max(2*state.retryDelay, writeRetryInterval), maxRejectionRetryDelay)
	state.retryAt = time.Now().Add(state.retryDelay)
	return nil
}

// writeBatch writes one batch of the changes after afterVersion, and removes the stored ones from the outbox.
func (w *historyWriter) writeBatch(ctx context.Context, afterVersion int64) (progress batchProgress, err error) {
	result, err := w.store.Write(ctx, func() (changes []ticket.Change, err error) {
		progress.acquiredLock = true
		changes, progress.hasMore, err = w.queue.ReadOutbox(ctx, afterVersion, writeBatchSize)
		return changes, err
	})
	for _, rejection := range result.Rejected {
		progress.lastVersion = rejection.Version
		if rejection.Version > w.rejections.lastVersion {
			w.rejections.lastVersion = rejection.Version
			slog.Error("PostgreSQL rejected a change of the history; it stays in Redis and is retried",
				"ticket", rejection.ID, "error", rejection.Cause)
		}
	}
	if storedCount := len(result.Stored); storedCount > 0 {
		progress.lastVersion = max(progress.lastVersion, result.Stored[storedCount-1].Version)
		// Committed changes are acknowledged even during shutdown, so that they are not written again.
		err = w.queue.AckOutbox(context.WithoutCancel(ctx), result.Stored)
	}
	progress.hasMore = progress.hasMore || result.Truncated
	return progress, err
}
