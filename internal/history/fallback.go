package history

import (
	"context"
	"errors"
	"sync"

	"github.com/google/uuid"

	"workaholic/internal/apierror"
	"workaholic/internal/logging"
	"workaholic/internal/queue"
	"workaholic/internal/ticket"
)

var errUnavailable = apierror.New(apierror.HistoryUnavailable,
	"cannot read the history in PostgreSQL, which this request needs; try again shortly, or see the front's log")

// FallbackReader has the queue's ticket methods, and falls back to history for tickets that have expired from Redis.
// It reads the queue first, because a ticket is removed from there only after history has stored it.
type FallbackReader struct {
	queue *queue.Queue
	store *Store

	mu         sync.Mutex // guards failureLog
	failureLog logging.FailureLogger
}

// NewFallbackReader returns a reader of q that falls back to s.
func (s *Store) NewFallbackReader(q *queue.Queue) *FallbackReader {
	return &FallbackReader{queue: q, store: s, failureLog: logging.FailureLogger{Operation: "read the history"}}
}

// GetStatus returns a ticket's status and task. Both are empty if the ticket does not exist.
func (f *FallbackReader) GetStatus(ctx context.Context, id uuid.UUID) (status ticket.Status, task string, err error) {
	status, task, err = f.queue.GetStatus(ctx, id)
	if err != nil || status != "" {
		return status, task, err
	}
	err = f.runQueryUnlessDeleted(ctx, id, func(ctx context.Context) (err error) {
		status, task, err = f.store.queryStatus(ctx, id)
		return err
	})
	return status, task, err
}

// GetRecord returns a ticket's current record.
func (f *FallbackReader) GetRecord(ctx context.Context, id uuid.UUID) (*ticket.Record, error) {
	record, err := f.queue.GetRecord(ctx, id)
	if !isUnknownTicket(err) {
		return record, err
	}
	archived, err := f.loadFromHistory(ctx, id)
	return archived.Record, err
}

// GetSummary returns a ticket's record, which may lack what the queue's method omits.
func (f *FallbackReader) GetSummary(ctx context.Context, id uuid.UUID) (*ticket.Record, error) {
	record, err := f.queue.GetSummary(ctx, id)
	if !isUnknownTicket(err) {
		return record, err
	}
	archived, err := f.loadFromHistory(ctx, id)
	return archived.Record, err
}

// WaitForResult returns a ticket's record when the ticket finishes, or its current record when ctx is done.
func (f *FallbackReader) WaitForResult(ctx context.Context, id uuid.UUID) (*ticket.Record, error) {
	record, err := f.queue.WaitForResult(ctx, id)
	if !isUnknownTicket(err) {
		return record, err
	}
	// ctx limits only the wait, and may be done already.
	archived, err := f.loadFromHistory(context.WithoutCancel(ctx), id)
	return archived.Record, err
}

// ReadOutput calls visit with each segment of a ticket's stream, as the queue's method does.
// If the ticket expires while it is followed, the remaining output comes from history.
func (f *FallbackReader) ReadOutput(ctx context.Context, id uuid.UUID, query ticket.OutputQuery, visit func(queue.OutputSegment) error) error {
	var previous queue.OutputSegment
	err := f.queue.ReadOutput(ctx, id, query, func(segment queue.OutputSegment) error {
		previous = segment
		return visit(segment)
	})
	if !isUnknownTicket(err) {
		return err
	}
	archived, err := f.loadFromHistory(ctx, id)
	if err != nil {
		return err
	}
	remaining := queue.OutputSegment{Output: archived.Streams[query.Stream], Attempt: archived.Number}
	if previous.Attempt == archived.Number {
		remaining.From = previous.EndOffset()
		remaining.Output = remaining.Since(remaining.From)
	} else {
		remaining.NewAttempt = previous.Attempt > 0
	}
	return visit(remaining)
}

// Cancel finishes a queued ticket, or requests that a running one stop.
// It returns a conflict error for a ticket that exists only in history.
func (f *FallbackReader) Cancel(ctx context.Context, id uuid.UUID) error {
	if err := f.queue.Cancel(ctx, id); !isUnknownTicket(err) {
		return err
	}
	if err := f.requireTicket(ctx, id); err != nil {
		return err
	}
	return apierror.New(apierror.Conflict, "the ticket has finished already and only history has it, so there is nothing to cancel")
}

// Retry enqueues a finished ticket again. It returns a conflict error for a ticket that exists only in history.
func (f *FallbackReader) Retry(ctx context.Context, id uuid.UUID) error {
	if err := f.queue.Retry(ctx, id); !isUnknownTicket(err) {
		return err
	}
	if err := f.requireTicket(ctx, id); err != nil {
		return err
	}
	return apierror.New(apierror.Conflict, "the ticket is past its TTL, and history does not keep its input; submit the job again")
}

// Delete removes a ticket from the queue and from history. The deletion is recorded in the outbox,
// so it works while PostgreSQL is unavailable; the ticket is then assumed to exist.
func (f *FallbackReader) Delete(ctx context.Context, id uuid.UUID) error {
	if err := f.queue.Delete(ctx, id); !isUnknownTicket(err) {
		return err
	}
	ctx = context.WithoutCancel(ctx) // ctx limits only the wait for a running job to stop
	archived, err := f.loadFromHistory(ctx, id)
	switch {
	case errors.Is(err, apierror.HistoryUnavailable):
		return f.deleteArchived(ctx, id, nil)
	case err != nil:
		return err
	default:
		return f.deleteArchived(ctx, id, archived.Steps)
	}
}

// requireTicket returns an unknown-ticket error if neither the queue nor history has the ticket.
func (f *FallbackReader) requireTicket(ctx context.Context, id uuid.UUID) error {
	status, _, err := f.GetStatus(ctx, id)
	if err == nil && status == "" {
		return apierror.NewUnknownTicket()
	}
	return err
}

// loadFromHistory reads a ticket that is not in the queue, or returns an unknown-ticket error.
func (f *FallbackReader) loadFromHistory(ctx context.Context, id uuid.UUID) (archived ticket.ArchivedTicket, err error) {
	err = f.runQueryUnlessDeleted(ctx, id, func(ctx context.Context) error {
		return f.store.forEachRow(ctx, []uuid.UUID{id}, (*row).bindAllColumns, func(r *row) (_ bool, err error) {
			archived, err = r.decodeTicket()
			return true, err
		})
	})
	if err == nil && archived.Record == nil {
		return archived, apierror.NewUnknownTicket()
	}
	return archived, err
}

// runQueryUnlessDeleted runs a query about a ticket that is not in the queue. If such a ticket
// is in the outbox, it was deleted and its row is stale, so the query is skipped.
func (f *FallbackReader) runQueryUnlessDeleted(ctx context.Context, id uuid.UUID, query func(context.Context) error) error {
	pending, err := f.queue.GetPendingIDs(ctx, id)
	if err != nil || pending[id] {
		return err
	}
	return f.runQuery(ctx, query)
}

// runQuery calls query with readTimeout. It ignores the cancellation of ctx, which is not a database failure.
// The cause of a failure contains host and user names, so it is logged and errUnavailable is returned.
func (f *FallbackReader) runQuery(ctx context.Context, query func(context.Context) error) error {
	err := f.store.runWithTimeout(context.WithoutCancel(ctx), readTimeout, query)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failureLog.Record(err)
	if err != nil {
		return errUnavailable
	}
	return nil
}

func isUnknownTicket(err error) bool { return errors.Is(err, apierror.UnknownTicket) }
