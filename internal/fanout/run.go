// Package fanout runs one job for each item of a stream, in bounded memory. It is the engine of `workaholic map`.
//
// An item passes through four goroutines: the reader, the submitter, the collector and the caller's handler.
package fanout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"workaholic/internal/apierror"
	"workaholic/internal/client"
)

const (
	// windowSize is the number of items that may have been read and not yet handled.
	windowSize = 4096
	// slotBytes is the size of an item's text that takes one more slot of the window.
	slotBytes = 4 << 10
	// maxBufferedBytes bounds the output that awaits the handler. Any further output stays on the server until then.
	maxBufferedBytes = 16 << 20
)

// Options describes a run.
type Options struct {
	Template       client.Job // an item replaces each {} in its arguments. Its idempotency key, if any, covers the run
	IsNULSeparated bool
	IsUnordered    bool
	ResumeName     string
	OnProgress     func(Progress) // may be nil
}

// Progress is the state of a run.
type Progress struct {
	ItemCount       int64 // of the items read so far
	FinishedCount   int64
	IsInputComplete bool
}

// Handler receives one finished item. An error ends the run.
type Handler func(context.Context, *Item) error

// Run is one execution of a job template over an input.
type Run struct {
	front   *client.Client
	options Options
	window  *semaphore.Weighted
	buffer  *semaphore.Weighted // bytes of maxBufferedBytes

	submitted chan *Item // to the collector
	finished  chan *Item // to the handler

	// unfinished has the items whose jobs are not known to have finished, in input order. The collector owns it.
	unfinished []*Item

	itemCount       atomic.Int64
	isInputComplete atomic.Bool
}

// NewRun returns a run that submits to front.
func NewRun(front *client.Client, options Options) *Run {
	return &Run{
		front: front, options: options,
		window: semaphore.NewWeighted(windowSize), buffer: semaphore.NewWeighted(maxBufferedBytes),
		// No send blocks, because each channel can hold the whole window.
		submitted: make(chan *Item, windowSize), finished: make(chan *Item, windowSize),
	}
}

// Execute runs a job for each item of input, and calls handle with one finished item at a time. If it cannot read or
// submit further items, it handles those already submitted and then fails. Once ctx is done, it waits only for a
// submit request in flight: a blocked read of input or call of handle may outlive it.
func (r *Run) Execute(ctx context.Context, input io.Reader, handle Handler) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	items := make(chan *Item, windowSize)
	readResult := make(chan error, 1)
	go func() {
		readResult <- r.readItems(ctx, input, items)
		close(items)
	}()

	var group sync.WaitGroup
	var inputErr error
	group.Go(func() {
		defer close(r.submitted)
		if inputErr = r.submitItems(ctx, items); inputErr == nil {
			inputErr = <-readResult
		}
	})
	group.Go(func() {
		if err := r.collectResults(ctx); err != nil {
			cancel(err)
		}
		close(r.finished)
	})
	go func() { cancel(cmp.Or(r.handleItems(ctx, handle), io.EOF)) }()

	<-ctx.Done()
	group.Wait()
	if err := context.Cause(ctx); err != io.EOF { //nolint:errorlint // a transport error may wrap io.EOF
		return err
	}
	return inputErr
}

// handleItems passes the finished items to handle, in input order unless the run is unordered.
func (r *Run) handleItems(ctx context.Context, handle Handler) error {
	pending := map[int64]*Item{} // by number
	nextNumber := int64(1)
	for item := range r.finished {
		if r.options.IsUnordered {
			pending[nextNumber] = item
		} else {
			pending[item.Number] = item
		}
		for ; pending[nextNumber] != nil && ctx.Err() == nil; nextNumber++ {
			next := pending[nextNumber]
			delete(pending, nextNumber)
			if err := handle(ctx, next); err != nil {
				return err
			}
			next.Record = nil // a batch or a poll may still refer to the item
			r.buffer.Release(next.bufferedBytes)
			r.window.Release(next.countSlots())
		}
	}
	return nil
}

// CancelUnfinished cancels the jobs that Execute left unfinished, and returns their number.
func (r *Run) CancelUnfinished(ctx context.Context) (int, error) {
	for item := range r.submitted {
		r.unfinished = append(r.unfinished, item)
	}
	var cancelledCount atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(client.MaxIdleConnections)
	// The newest are first, so that cancelling a running job starts no queued one.
	for _, item := range slices.Backward(r.unfinished) {
		if item.Err != nil || ctx.Err() != nil { // a skipped item has the ticket of another request
			continue
		}
		group.Go(func() error {
			err := r.front.CancelTicket(ctx, item.Ticket)
			if err == nil {
				cancelledCount.Add(1)
			} else if !errors.Is(err, apierror.Conflict) && !errors.Is(err, apierror.UnknownTicket) {
				return fmt.Errorf("ticket %s: %w", item.Ticket, err)
			}
			return nil
		})
	}
	err := group.Wait()
	return int(cancelledCount.Load()), err
}
