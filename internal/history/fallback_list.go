package history

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"workaholic/internal/queue"
	"workaholic/internal/ticket"
)

// maxPageBytes limits the total size of the arguments, errors and attempts that one page reads from history.
const maxPageBytes = 8 << 20

// ListRecords merges a page of the queue with a page of history, and returns the cursor of the next page.
// Both sources are ordered by sequence, so they share one cursor. Each page is complete only down to
// its own cursor, so the merged page ends at the higher of the two.
func (f *FallbackReader) ListRecords(ctx context.Context, params queue.ListParams) (records []*ticket.Record, cursor int64, err error) {
	records, cursor, err = f.queue.ListRecords(ctx, params)
	unfinishedOnly := params.Status != "" && !params.Status.IsFinished()
	if err != nil || unfinishedOnly {
		return records, cursor, err
	}

	var entries []listEntry
	err = f.runQuery(ctx, func(ctx context.Context) (err error) {
		entries, cursor, err = f.store.queryListEntries(ctx, params, cursor)
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	if len(entries) > params.Limit {
		entries = entries[:params.Limit]
		cursor = entries[len(entries)-1].Sequence
	}
	archived, truncatedAt, err := f.loadSummaries(ctx, findUnlistedIDs(records, entries), params.GetStartSequence())
	if err != nil {
		return nil, 0, err
	}
	cursor = max(cursor, truncatedAt)

	records = append(records, archived...)
	records = slices.DeleteFunc(records, func(record *ticket.Record) bool { return record.Sequence < cursor })
	slices.SortFunc(records, func(a, b *ticket.Record) int { return cmp.Compare(b.Sequence, a.Sequence) })
	if len(records) > params.Limit {
		records = records[:params.Limit]
		cursor = records[len(records)-1].Sequence
	}
	return records, cursor, nil
}

// findUnlistedIDs returns the tickets in entries that are not in records.
func findUnlistedIDs(records []*ticket.Record, entries []listEntry) []uuid.UUID {
	listed := make(map[uuid.UUID]bool, len(records))
	for _, record := range records {
		listed[record.Ticket] = true
	}
	var ids []uuid.UUID
	for _, entry := range entries {
		if !listed[entry.Ticket] {
			ids = append(ids, entry.Ticket)
		}
	}
	return ids
}

// loadSummaries returns the records of ids whose sequence is below startSequence. If they exceed
// maxPageBytes it stops, and truncatedAt is the last sequence read; otherwise truncatedAt is 0.
//
// It reads the outbox before the table, so a deleted or retried ticket is either in the outbox
// or no longer in the table.
func (f *FallbackReader) loadSummaries(ctx context.Context, ids []uuid.UUID, startSequence int64) (records []*ticket.Record, truncatedAt int64, err error) {
	pending, err := f.queue.GetPendingIDs(ctx, ids...)
	if err != nil {
		return nil, 0, err
	}
	ids = slices.DeleteFunc(ids, func(id uuid.UUID) bool { return pending[id] })
	if len(ids) == 0 {
		return nil, 0, nil
	}

	pageBytes := 0
	appendRecord := func(r *row) (bool, error) {
		record, err := r.decodeRecord()
		if err != nil {
			return false, err
		}
		if r.sequence >= startSequence {
			return true, nil // the ticket was retried, and its new generation belongs on an earlier page
		}
		records = append(records, record)
		pageBytes += r.estimateSummarySize()
		if pageBytes > maxPageBytes {
			truncatedAt = r.sequence
		}
		return truncatedAt == 0, nil
	}
	err = f.runQuery(ctx, func(ctx context.Context) error {
		return f.store.forEachRow(ctx, ids, (*row).bindSummaryColumns, appendRecord)
	})
	return records, truncatedAt, err
}
