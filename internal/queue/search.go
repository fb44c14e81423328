package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"workaholic/internal/ticket"
)

const (
	// SequencesPerMilli relates sequence numbers to time: none is less than its time of creation in microseconds.
	SequencesPerMilli = 1000
	// maxSequence is above every sequence number: the largest integer that a Lua number holds exactly.
	maxSequence = 1 << 53
	// maxPageRequestBytes is the size of the tickets' arguments at which a page ends early.
	maxPageRequestBytes = 8 << 20
)

// Selection is the tickets that match a filter, among those of the tasks that a caller can access.
type Selection struct {
	ticket.Filter
	ExcludeTask func(task string) bool // nil excludes no task
}

// SelectTasks returns those of taskNames that s includes. It modifies taskNames.
func (s Selection) SelectTasks(taskNames []string) []string {
	return slices.DeleteFunc(taskNames, func(task string) bool {
		return (s.Task != "" && task != s.Task) || (s.ExcludeTask != nil && s.ExcludeTask(task))
	})
}

// storedFilter is a Selection as lua/lib/search.lua reads it.
type storedFilter struct {
	Tasks           []string               `json:"tasks"`
	StatusCode      string                 `json:"status,omitzero"`
	Reason          ticket.Reason          `json:"reason,omitzero"`
	ExcludedReasons map[ticket.Reason]bool `json:"excludedReasons"`
	Partition       string                 `json:"partition,omitzero"`
	Labels          []string               `json:"labels"`
	SinceMillis     int64                  `json:"since,omitzero"`
	UntilMillis     int64                  `json:"until,omitzero"`
}

func (q *Queue) buildFilter(ctx context.Context, selection Selection) (storedFilter, error) {
	taskNames, err := q.ListTaskNames(ctx)
	filter := storedFilter{
		Tasks:           selection.SelectTasks(taskNames),
		StatusCode:      statusCodes[selection.Status],
		Reason:          selection.Reason,
		ExcludedReasons: map[ticket.Reason]bool{},
		Partition:       selection.Partition,
		Labels:          selection.Labels,
		SinceMillis:     int64(selection.Since),
		UntilMillis:     int64(selection.Until),
	}
	for _, reason := range selection.ExcludedReasons {
		filter.ExcludedReasons[reason] = true
	}
	return filter, err
}

// ListParams selects a page of tickets.
type ListParams struct {
	Selection
	Cursor int64 // only lower sequence numbers are listed; 0 for the first page
	Limit  int   // the maximum number of records
	// MaxScanCount, if positive, ends the page early after that many script calls, each of which reads up to 1,000 tickets.
	MaxScanCount int
}

// GetStartSequence returns the exclusive upper bound of the page's sequence numbers.
func (p ListParams) GetStartSequence() int64 { return cmp.Or(p.Cursor, maxSequence) }

// ListRecords returns records without their output, newest first, and the Cursor of the next page or 0 at the end.
func (q *Queue) ListRecords(ctx context.Context, params ListParams) (records []*ticket.Record, nextCursor int64, err error) {
	filter, err := q.buildFilter(ctx, params.Selection)
	if err != nil {
		return nil, 0, err
	}
	encodedFilter := encodeJSON(filter)
	remainingBytes, scanCount := maxPageRequestBytes, 0
	for nextCursor = params.GetStartSequence(); nextCursor != 0 && len(records) < params.Limit && remainingBytes > 0; {
		reply, err := q.runScript(ctx, "list_records", encodedFilter, nextCursor, params.Limit-len(records), remainingBytes)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, 0, err
		}
		reader := newReplyReader(reply)
		nextCursor = reader.readInt64()
		for reader.hasNext() {
			record, err := q.addWaitingFor(ctx, parseRecordWithBlockReason(reader.readArray()))
			if err != nil {
				return nil, 0, err
			}
			records = append(records, record)
			remainingBytes -= len(ticket.Request{Arguments: record.Argument}.Pack())
		}
		if scanCount++; scanCount == params.MaxScanCount {
			break
		}
	}
	return records, nextCursor, nil
}

// CountTickets returns the number of selected tickets for each of ticket.Statuses.
func (q *Queue) CountTickets(ctx context.Context, selection Selection) (map[ticket.Status]int64, error) {
	filter, err := q.buildFilter(ctx, selection)
	if err != nil {
		return nil, err
	}
	counts := map[ticket.Status]int64{}
	if selection.HasOnlyTaskAndStatus() {
		states, err := q.GetTaskStates(ctx, filter.Tasks)
		for _, state := range states {
			for status, count := range state.Counts {
				if status == cmp.Or(selection.Status, status) {
					counts[status] += count
				}
			}
		}
		return counts, err
	}
	encodedFilter := encodeJSON(filter)
	for cursor := int64(maxSequence); cursor != 0; {
		reply, err := q.runScript(ctx, "count_tickets", encodedFilter, cursor)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		reader := newReplyReader(reply)
		cursor = reader.readInt64()
		for _, status := range ticket.Statuses {
			counts[status] += reader.readInt64()
		}
	}
	return counts, nil
}

// BulkRequest applies an action to selected tickets.
type BulkRequest struct {
	Selection
	Action   ticket.Action
	IsDryRun bool // only count the tickets
	// Cursor, if positive, is the EndSequence of a dry run. It excludes the tickets that arrived after that.
	Cursor int64
}

// GetStatusDeadline returns the time after which a ticket must not have started or finished, or 0 if there is none.
// A request that selects by status has one, since its dry run did not count the tickets that reached the status later.
func (r BulkRequest) GetStatusDeadline() ticket.Time {
	if r.Action != ticket.ActionRetry && r.Status == "" && r.Reason == "" {
		return 0
	}
	return ticket.Time(r.Cursor / SequencesPerMilli)
}

// BulkResult is the result of a BulkRequest.
type BulkResult struct {
	Count       int64
	EndSequence int64 // the lowest sequence number of a ticket that arrived after the request
}

// ApplyBulk applies the action to each selected ticket that exists now and whose state allows it. Once it has begun,
// the timers complete it even if ApplyBulk fails. It does not wait for running jobs to stop.
func (q *Queue) ApplyBulk(ctx context.Context, request BulkRequest) (BulkResult, error) {
	if request.Action == ticket.ActionRetry && request.Reason == "" {
		request.ExcludedReasons = slices.Concat(request.ExcludedReasons, []ticket.Reason{ticket.ReasonSuperseded, ticket.ReasonSkipped})
	}
	filter, err := q.buildFilter(ctx, request.Selection)
	operationID := rand.Text()
	for encodedFilter := encodeJSON(filter); err == nil; encodedFilter = nil {
		var reply any
		reply, err = q.runScript(ctx, "advance_bulk", operationID, string(request.Action), encodedFilter, request.IsDryRun,
			request.Cursor, int64(request.GetStatusDeadline()))
		if reader := newReplyReader(reply); reader.readBool() {
			return BulkResult{Count: reader.readInt64(), EndSequence: reader.readInt64()}, nil
		}
		if reply == nil && err == nil {
			err = errors.New("the result of the bulk operation has expired")
		}
		err = cmp.Or(err, ctx.Err())
	}
	return BulkResult{}, err
}
