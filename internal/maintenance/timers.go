package maintenance

import (
	"context"
	"log/slog"
	"time"

	"workaholic/internal/logging"
	"workaholic/internal/queue"
)

const (
	// minTimerDelay lets deadlines that are close together share one Redis call.
	minTimerDelay = 10 * time.Millisecond

	timerRetryInterval = 250 * time.Millisecond

	// scheduleRetryInterval is the time to the next run of a schedule that cannot be evaluated.
	scheduleRetryInterval = time.Hour
)

// timerService processes the queue's deadlines as they become due: lease timeouts, delayed
// jobs, expirations and scheduled runs.
type timerService struct {
	queue *queue.Queue
	blobs blobCleaner
}

// run processes timers until ctx is done. It sleeps until the next deadline, or until Redis
// notifies it of an earlier one.
func (s timerService) run(ctx context.Context) {
	earlierDeadline, stopWatching := s.queue.WatchTimers()
	defer stopWatching()
	failures := logging.FailureLogger{Operation: "process the queue's timers"}

	for {
		delay, err := s.runOnce(ctx)
		if ctx.Err() != nil {
			return
		}
		failures.Record(err)
		if err != nil {
			delay = timerRetryInterval
		}
		select {
		case <-ctx.Done():
			return
		case <-earlierDeadline:
		case <-time.After(delay):
		}
	}
}

// runOnce processes one batch of due timers. It returns the delay until the next call, which
// is zero if more timers are already due.
func (s timerService) runOnce(ctx context.Context) (time.Duration, error) {
	result, err := s.queue.ProcessTimers(ctx)
	if err != nil {
		return 0, err
	}
	if result.HasBlobWork {
		s.blobs.notify()
	}
	for _, successor := range result.RejectedSuccessors {
		slog.Error("stopped a chain of successors", "ticket", successor.Ticket, "task", successor.Task, "error", successor.Error)
	}
	for _, run := range result.ScheduledRuns {
		if err := s.enqueueScheduledRun(ctx, run, result.Now.Time()); err != nil {
			return 0, err
		}
	}
	if result.HasWorkflows {
		return 0, s.startWorkflows(ctx)
	}
	if result.Sleep == 0 {
		return 0, nil
	}
	return max(result.Sleep, minTimerDelay), nil
}

// startWorkflows starts a bounded number of workflow runs. The queue's timer repeats if more are due.
func (s timerService) startWorkflows(ctx context.Context) error {
	const maxRunCount = 100
	for range maxRunCount {
		if isStarted, err := s.queue.StartWorkflow(ctx); !isStarted {
			return err
		}
	}
	return nil
}

// enqueueScheduledRun enqueues the jobs of run and advances its schedules.
func (s timerService) enqueueScheduledRun(ctx context.Context, run queue.ScheduledRun, now time.Time) error {
	dueIndexes, nextRunAt, err := run.Schedules.Advance(run.At, now)
	if err != nil {
		slog.Error("cannot compute the next run of a schedule", "task", run.Task, "error", err)
		nextRunAt = now.Add(scheduleRetryInterval)
	}
	skippedCount, err := s.queue.EnqueueScheduled(ctx, run, dueIndexes, nextRunAt)
	if skippedCount > 0 {
		slog.Warn("skipped a scheduled run, because the previous run's ticket is unfinished", "task", run.Task)
	}
	return err
}
