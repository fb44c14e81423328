package cli

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"workaholic/internal/ticket"
)

// The bounds of the interval at which a followed ticket is polled until it is known whether it has steps.
const (
	minStepPollInterval = 20 * time.Millisecond
	maxStepPollInterval = time.Second
)

// waitForSteps returns the steps of r's ticket once they have been queued, or nil if it is not a workflow run.
// A value from hasOwnOutput means that the ticket's own output has been read, and is whether it had any bytes.
func (r outputReader) waitForSteps(ctx context.Context, hasOwnOutput <-chan bool) ([]ticket.Step, error) {
	for interval := minStepPollInterval; ; interval = min(2*interval, maxStepPollInterval) {
		var pollTimer <-chan time.Time
		if r.follow {
			pollTimer = time.After(interval)
		}
		isLastPoll := false
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-pollTimer:
		case hasOutput := <-hasOwnOutput:
			if hasOutput { // a workflow run has none
				return nil, nil
			}
			isLastPoll = true
		}
		record, err := r.front.GetRecordWithRetry(ctx, r.ticketID)
		// A workflow run has no worker. After a retry, its steps are finished until it starts again.
		hasUnfinishedStep := slices.ContainsFunc(record.Steps, func(step ticket.Step) bool { return !step.Status.IsFinished() })
		if err != nil || isLastPoll || record.Worker != nil || hasUnfinishedStep {
			return record.Steps, err
		}
	}
}

// copySteps copies the output of steps: concurrently if r.follow is set, and otherwise in order.
func (r outputReader) copySteps(ctx context.Context, steps []ticket.Step) (ticket.Truncation, error) {
	group, ctx := errgroup.WithContext(ctx)
	if !r.follow {
		group.SetLimit(1)
	}
	var merger lineMerger
	truncations := make([]ticket.Truncation, len(steps))
	copied := make([]chan struct{}, len(steps))
	for i, step := range steps {
		copied[i] = make(chan struct{})
		stepReader := r
		stepReader.ticketID = step.Ticket
		waitForEarlierSteps := sync.OnceValue(func() error { return r.waitForFinishedSteps(ctx, copied[:i]) })
		group.Go(func() (err error) {
			defer close(copied[i])
			truncations[i], _, err = stepReader.copyTicketOutput(ctx, func(file *os.File) streamSink {
				return &stepSink{merger: &merger, stepName: step.Name, file: file, waitForEarlierSteps: waitForEarlierSteps}
			})
			return err
		})
	}
	err := group.Wait()
	var total ticket.Truncation
	for _, truncation := range truncations {
		total.Add(truncation)
	}
	return total, err
}

// waitForFinishedSteps waits until copied[i] is closed for each step i that has finished by now. A step that calls it
// with the steps before it therefore writes after its dependencies, although each step has its own connections.
func (r outputReader) waitForFinishedSteps(ctx context.Context, copied []chan struct{}) error {
	if !r.follow || len(copied) == 0 {
		return nil
	}
	record, err := r.front.GetRecordWithRetry(ctx, r.ticketID)
	for i, step := range record.Steps[:min(len(copied), len(record.Steps))] {
		if step.Status.IsFinished() {
			<-copied[i]
		}
	}
	return err
}
