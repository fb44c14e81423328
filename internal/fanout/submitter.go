package fanout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/client"
	"workaholic/internal/ticket"
)

const maxBatchItems = 512

// submitItems submits items in batches until the channel is closed. A batch has the items that
// are available, so slow input delays none.
func (r *Run) submitItems(ctx context.Context, items <-chan *Item) error {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case first, isOpen := <-items:
			if !isOpen {
				return nil
			}
			batch := []*Item{first}
			for len(batch) < maxBatchItems && len(items) > 0 {
				batch = append(batch, <-items)
			}
			if err := r.submitBatch(ctx, batch); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// submitBatch gives each item of batch a ticket or an Err, and passes it to the collector.
func (r *Run) submitBatch(ctx context.Context, batch []*Item) error {
	var err error
	for remaining := slices.Clone(batch); len(remaining) > 0 && err == nil; {
		if err = r.enqueueJobs(ctx, remaining); err != nil || r.options.ResumeName == "" {
			break
		}
		err = forEachItem(ctx, remaining, r.discardFailedTicket)
		remaining = slices.DeleteFunc(remaining, func(item *Item) bool { return item.Err != nil || item.outcome != "" })
	}
	// After an error, the items up to the last that has a ticket are still reported.
	for len(batch) > 0 && batch[len(batch)-1].outcome == "" && batch[len(batch)-1].Err == nil {
		batch = batch[:len(batch)-1]
	}
	for _, item := range batch {
		if item.outcome == api.OutcomeSkipped {
			item.Err = fmt.Errorf("skipped, because its partition has the unfinished ticket %s and the task's onConflict is skip", item.Ticket)
		}
		if item.outcome == "" && item.Err == nil {
			item.Err = errors.New("not queued") // the run's error has the cause
		}
		item.submittedAt = time.Now()
		r.submitted <- item
	}
	return err
}

// enqueueJobs submits the items that have no Err. It sets the Err of each item that the front rejects.
func (r *Run) enqueueJobs(ctx context.Context, items []*Item) error {
	items = slices.DeleteFunc(slices.Clone(items), func(item *Item) bool { return item.Err != nil })
	jobs := make([]client.Job, 0, len(items))
	for _, item := range items {
		jobs = append(jobs, r.options.buildJob(item))
	}
	// An interrupted request could leave jobs whose tickets are unknown, and which so cannot be cancelled.
	// An upload can take long, however, and an incomplete one enqueues nothing.
	requestCtx := ctx
	if r.options.ResumeName == "" && len(r.options.Template.Files) == 0 {
		requestCtx = context.WithoutCancel(ctx)
	}
	for len(items) > 0 && ctx.Err() == nil {
		response, jobCount, err := r.front.SubmitLeadingJobs(requestCtx, jobs)
		if err != nil {
			index, rejection := findRejectedJob(err, jobCount)
			if rejection == nil {
				return r.describeSubmitError(items[0], err)
			}
			items[index].Err = fmt.Errorf("rejected: %w", rejection)
			items, jobs = slices.Delete(items, index, index+1), slices.Delete(jobs, index, index+1)
			continue
		}
		for index, id := range response.Tickets {
			items[index].Ticket, items[index].outcome = id, response.Outcomes[index]
		}
		items, jobs = items[jobCount:], jobs[jobCount:]
	}
	return ctx.Err()
}

// findRejectedJob returns the index of the job whose arguments caused err, and the cause. The cause is nil if
// err would apply to any item.
func findRejectedJob(err error, jobCount int) (index int, cause error) {
	if !errors.Is(err, apierror.BadArguments) {
		return 0, nil
	}
	if jobErr, ok := errors.AsType[*apierror.JobError](err); ok && jobErr.Index >= 0 && jobErr.Index < jobCount {
		return jobErr.Index, jobErr.Err
	}
	if jobCount == 1 { // the front omits the index
		return 0, err
	}
	return 0, nil
}

// describeSubmitError returns the run's error for a failed request that began with firstItem.
func (r *Run) describeSubmitError(firstItem *Item, err error) error {
	if jobErr, ok := errors.AsType[*apierror.JobError](err); ok {
		err = jobErr.Err
	}
	if errors.Is(err, apierror.Conflict) && r.options.ResumeName != "" {
		err = fmt.Errorf("%w; a rerun of --resume %q needs the same job flags, so repeat those or choose another name", err, r.options.ResumeName)
	}
	if firstItem.Number == 1 {
		return err
	}
	return fmt.Errorf("cannot queue the items from %s on: %w", r.options.DescribeItem(firstItem), err)
}

// discardFailedTicket moves item to its next key if an earlier run left it a ticket without a usable result.
// A new ticket, unlike a retry of the old one, needs only the submit scope.
func (r *Run) discardFailedTicket(ctx context.Context, item *Item) error {
	if item.Err != nil || item.outcome == api.OutcomeQueued {
		return nil
	}
	record, err := r.front.GetRecordWithRetry(ctx, item.Ticket)
	var truncation ticket.Truncation
	if err == nil && record.Status == ticket.Ended {
		truncation, err = r.front.GetStdoutTruncation(ctx, &record)
	}
	switch {
	case errors.Is(err, apierror.UnknownTicket):
	case err != nil:
		return err
	case !record.Status.IsFinished():
		return nil
	case record.Status == ticket.Ended && item.outcome == api.OutcomeRepeated && truncation.ByteCount == 0:
		r.storeRecord(item, &record)
		return nil
	}
	item.generation++
	item.outcome = ""
	return nil
}
