package queue

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"workaholic/internal/apierror"
	"workaholic/internal/redisconn"
	"workaholic/internal/ticket"
)

// GetRecord returns a ticket's current record.
func (q *Queue) GetRecord(ctx context.Context, id uuid.UUID) (*ticket.Record, error) {
	stored, err := q.readRecord(ctx, id, false)
	if err != nil {
		return nil, err
	}
	return q.addWaitingFor(ctx, stored)
}

// GetSummary returns a ticket's record without its output, message, files, steps and WaitingFor.
func (q *Queue) GetSummary(ctx context.Context, id uuid.UUID) (*ticket.Record, error) {
	reply, err := q.runScript(ctx, "read_summary", id[:])
	if reply == nil {
		return nil, cmp.Or(err, apierror.NewUnknownTicket())
	}
	return parseRecord(newReplyReader(reply)).Record, nil
}

// WaitForResult returns a ticket's record when it finishes, or its current record when ctx is done.
func (q *Queue) WaitForResult(ctx context.Context, id uuid.UUID) (*ticket.Record, error) {
	changed, stop := q.ticketTopic.Watch(string(id[:]))
	defer stop()
	for {
		stored, err := q.readRecord(ctx, id, true)
		if err == nil && stored.Status.IsFinished() {
			return stored.Record, nil
		}
		if err != nil && !redisconn.IsUnavailable(err) { // the topic signals when an outage ends
			return nil, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return q.GetRecord(context.WithoutCancel(ctx), id)
		}
	}
}

// readRecord reads a ticket. With watch, its later changes are published to ticketTopic.
func (q *Queue) readRecord(ctx context.Context, id uuid.UUID, watch bool) (storedRecord, error) {
	reply, err := q.runReadScript(ctx, "read_record", id[:], watch)
	if err != nil {
		return storedRecord{}, err
	}
	if reply == nil {
		return storedRecord{}, apierror.NewUnknownTicket()
	}
	return parseRecordWithBlockReason(newReplyReader(reply)), nil
}
