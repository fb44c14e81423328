package queue

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/google/uuid"

	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
)

// Cancel finishes a queued ticket, or requests that a running one stop.
func (q *Queue) Cancel(ctx context.Context, id uuid.UUID) error {
	_, err := q.applyAction(ctx, id, ticket.ActionCancel)
	return err
}

// Delete cancels a ticket, and removes it once its processes have exited.
// ctx limits only the wait for that exit; the ticket is removed in any case.
func (q *Queue) Delete(ctx context.Context, id uuid.UUID) error {
	result, err := q.applyAction(context.WithoutCancel(ctx), id, ticket.ActionDelete)
	if result != replyStopping {
		return err
	}
	_, err = q.WaitForResult(ctx, id)
	if errors.Is(err, apierror.UnknownTicket) {
		return nil
	}
	return err
}

// Retry enqueues a finished ticket again under the same ID, without its earlier attempts.
func (q *Queue) Retry(ctx context.Context, id uuid.UUID) error {
	_, err := q.applyAction(ctx, id, ticket.ActionRetry)
	return err
}

// applyAction runs apply_action.lua, and converts its rejections to errors.
func (q *Queue) applyAction(ctx context.Context, id uuid.UUID, action ticket.Action) (string, error) {
	reply, err := q.runConflictScript(ctx, "apply_action", rand.Text(), id[:], string(action))
	result := replyString(reply)
	switch result {
	case replyUnknown:
		err = apierror.NewUnknownTicket()
	case replyFinished:
		err = apierror.ErrTicketFinished
	case replyUnfinished:
		err = apierror.ErrTicketUnfinished
	case replyStep:
		err = apierror.ErrTicketIsStep
	case replyConflict:
		err = apierror.ErrPartitionBusy
	}
	return result, err
}
