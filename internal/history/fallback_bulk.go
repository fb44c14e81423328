package history

import (
	"context"

	"github.com/google/uuid"

	"workaholic/internal/queue"
	"workaholic/internal/ticket"
)

const bulkPageSize = 1000

// ApplyBulk applies an action to tickets of the queue. A deletion also covers those that only history has.
func (f *FallbackReader) ApplyBulk(ctx context.Context, request queue.BulkRequest) (queue.BulkResult, error) {
	result, err := f.queue.ApplyBulk(ctx, request)
	if err != nil || request.Action != ticket.ActionDelete {
		return result, err
	}
	deadline := request.GetStatusDeadline()
	for params := (queue.ListParams{Selection: request.Selection, Cursor: result.EndSequence, Limit: bulkPageSize}); params.Cursor != 0; {
		var records []*ticket.Record
		if records, params.Cursor, err = f.ListRecords(ctx, params); err != nil {
			return result, err
		}
		for _, record := range records {
			isDeletable, err := f.isDeletableByFilter(ctx, record)
			if err != nil {
				return result, err
			}
			if !isDeletable {
				continue
			}
			if deadline != 0 && ticket.NilToZero(record.FinishedAt) > deadline {
				continue
			}
			result.Count++
			if !request.IsDryRun {
				err = f.deleteArchived(ctx, record.Ticket, record.Steps)
			}
			if err != nil {
				return result, err
			}
		}
	}
	return result, nil
}

// isDeletableByFilter reports whether only history has the ticket. A step is deleted with its run, if that still exists.
func (f *FallbackReader) isDeletableByFilter(ctx context.Context, record *ticket.Record) (bool, error) {
	if !record.IsArchived || !record.IsStep {
		return record.IsArchived, nil
	}
	runStatus, _, err := f.GetStatus(ctx, *record.Parent)
	return runStatus == "", err
}

// deleteArchived deletes a ticket that only history has, after its steps.
func (f *FallbackReader) deleteArchived(ctx context.Context, id uuid.UUID, steps []ticket.Step) error {
	for _, step := range steps {
		if err := f.queue.DeleteFromHistory(ctx, step.Ticket); err != nil {
			return err
		}
	}
	return f.queue.DeleteFromHistory(ctx, id)
}
