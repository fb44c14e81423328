package fanout

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"workaholic/internal/apierror"
	"workaholic/internal/client"
	"workaholic/internal/ticket"
)

const (
	// The interval between polls is a fraction of the time for which the oldest job has been unfinished.
	pollIntervalDivisor = 16
	minPollInterval     = 2 * time.Millisecond
	maxPollInterval     = 200 * time.Millisecond

	// fullPollInterval is the time between polls of the whole window, which find the jobs that started out of order.
	fullPollInterval = 5 * time.Second

	// listEntryBytes is the estimated size of an attempt, a file or a step in a record.
	listEntryBytes = 1 << 10
)

// collectResults polls the submitted items, and passes each to the handler once it has finished.
// Polling needs few connections however many jobs run, and is cheaper for short jobs than a long poll each.
func (r *Run) collectResults(ctx context.Context) error {
	submitted := r.submitted
	var receivedCount int64
	var pollTimer <-chan time.Time
	lastFullPoll := time.Now()
	for submitted != nil || len(r.unfinished) > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case item, isOpen := <-submitted:
			if !isOpen {
				submitted = nil
				continue
			}
			receivedCount++
			if item.isFinished() {
				r.finished <- item
			} else {
				r.unfinished = append(r.unfinished, item)
			}
		case <-pollTimer:
			pollTimer = nil
			isFull := time.Since(lastFullPoll) > fullPollInterval
			if err := r.pollUnfinished(ctx, isFull); err != nil {
				return fmt.Errorf("cannot read the results: %w", err)
			}
			if isFull {
				lastFullPoll = time.Now()
			}
			if r.options.OnProgress != nil {
				finishedCount := receivedCount - int64(len(r.unfinished))
				isInputComplete := r.isInputComplete.Load()
				r.options.OnProgress(Progress{ItemCount: r.itemCount.Load(), FinishedCount: finishedCount, IsInputComplete: isInputComplete})
			}
		}
		if pollTimer == nil && len(r.unfinished) > 0 {
			interval := time.Since(r.unfinished[0].submittedAt) / pollIntervalDivisor
			pollTimer = time.After(min(max(interval, minPollInterval), maxPollInterval))
		}
	}
	return nil
}

// pollUnfinished polls the unfinished items, oldest first, and removes those that have finished.
// Jobs normally start in that order, so unless isFull it stops after a chunk whose second half has not started.
func (r *Run) pollUnfinished(ctx context.Context, isFull bool) (err error) {
	var remaining []*Item
	unpolled := r.unfinished
	for len(unpolled) > 0 {
		chunk := unpolled[:min(len(unpolled), client.MaxIdleConnections)]
		if err = forEachItem(ctx, chunk, r.pollItem); err != nil {
			break
		}
		unpolled = unpolled[len(chunk):]
		hasStartedJob := slices.ContainsFunc(chunk[len(chunk)/2:], func(item *Item) bool { return item.lastStatus != ticket.Queued })
		for _, item := range chunk {
			if item.isFinished() {
				r.finished <- item
			} else {
				remaining = append(remaining, item)
			}
		}
		if !isFull && !hasStartedJob {
			break
		}
	}
	r.unfinished = slices.Concat(remaining, unpolled)
	return err
}

// pollItem updates item from the front. After the first poll it reads the status before the record, which may be large.
func (r *Run) pollItem(ctx context.Context, item *Item) error {
	if item.lastStatus != "" {
		var status ticket.Status
		query := url.Values{"ticket": {item.Ticket.String()}}
		if err := r.front.Retry(ctx, func() error { return r.front.Get(ctx, "/work/status", query, &status) }); err != nil {
			return err
		}
		if item.lastStatus = status; status != "" && !status.IsFinished() {
			return nil
		}
	}
	record, err := r.front.GetRecordWithRetry(ctx, item.Ticket)
	if errors.Is(err, apierror.UnknownTicket) {
		item.Err = NewMissingTicketError(item.Ticket)
		return nil
	}
	if err != nil {
		return err
	}
	if item.lastStatus = record.Status; record.Status.IsFinished() {
		r.storeRecord(item, &record)
	}
	return nil
}

// storeRecord sets the record of a finished item, without its large fields if they do not fit in the buffer.
func (r *Run) storeRecord(item *Item, record *ticket.Record) {
	item.Record = record
	byteCount := len(ticket.NilToZero(record.Stdout)) + len(ticket.NilToZero(record.Stderr)) + len(record.Message) +
		listEntryBytes*(len(record.Attempts)+len(record.Files)+len(record.Steps))
	for _, argument := range record.Argument {
		byteCount += len(argument)
	}
	for _, step := range record.Steps {
		for _, name := range step.DependsOn {
			byteCount += len(name)
		}
	}
	if item.HasOutput = r.buffer.TryAcquire(int64(byteCount)); item.HasOutput {
		item.bufferedBytes = int64(byteCount)
		return
	}
	record.Stdout, record.Stderr, record.Message = nil, nil, nil
	record.Argument, record.Attempts, record.Files, record.Steps = nil, nil, nil, nil
}

// forEachItem calls process for each of items, concurrently, and returns the first error.
func forEachItem(ctx context.Context, items []*Item, process func(context.Context, *Item) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(client.MaxIdleConnections)
	for _, item := range items {
		group.Go(func() error { return process(ctx, item) })
	}
	return group.Wait()
}
