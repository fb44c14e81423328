package queue

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// ScheduledRun is a time at which one or more of a task's schedules are due.
type ScheduledRun struct {
	Task      string
	Schedules worklist.Schedules
	At        time.Time // zero for new schedules, which only need the time of their first run

	storedSchedule []byte // lets the script detect that the schedules have changed since
}

// EnqueueScheduled enqueues a ticket for each of run.Schedules at dueIndexes, unless another process has, and sets the
// next run to nextRunAt. It returns the number of those that it skipped because their previous ticket is unfinished,
// which does not matter if the task's onConflict is coalesce or replace.
func (q *Queue) EnqueueScheduled(ctx context.Context, run ScheduledRun, dueIndexes []int, nextRunAt time.Time) (skippedCount int, err error) {
	catalog, err := q.GetCatalog(ctx)
	if err != nil {
		return 0, err
	}
	definition := cmp.Or(catalog.Tasks[run.Task], &worklist.Definition{}) // the script ignores an unregistered task
	args := []any{run.Task, q.ticketTTLMillis, definition.Priority, run.storedSchedule, max(run.At.UnixMilli(), 0), nextRunAt.UnixMilli()}
	for _, index := range dueIndexes {
		if args, err = appendScheduledJob(args, definition, run.Schedules, index, uuid.New()); err != nil {
			return 0, err
		}
	}
	reply, err := q.runConflictScript(ctx, "enqueue_scheduled", args...)
	return newReplyReader(reply).readInt(), err
}

// Trigger enqueues the run of the task's first schedule now, and returns its ticket.
func (q *Queue) Trigger(ctx context.Context, taskName string) (uuid.UUID, error) {
	catalog, err := q.GetCatalog(ctx)
	if err != nil {
		return uuid.Nil, err
	}
	definition := catalog.Tasks[taskName]
	if definition == nil {
		return uuid.Nil, apierror.NewUnknownTask(taskName)
	} else if len(definition.Schedule) == 0 {
		return uuid.Nil, apierror.New(apierror.BadRequest, "the task %q has no schedule; submit a job for it instead", taskName)
	}
	id := uuid.New()
	args, err := appendScheduledJob([]any{taskName, q.ticketTTLMillis, definition.Priority}, definition, definition.Schedule, 0, id)
	if err != nil {
		return uuid.Nil, err
	}
	reply, err := q.runConflictScript(ctx, "trigger", args...)
	if replyString(reply) == replyConflict {
		err = apierror.New(apierror.Conflict, "the previous run of %q has not finished; wait for it, or cancel it first", taskName)
	}
	return id, err
}

// appendScheduledJob appends the values of readScheduledJob in lua/lib/scheduled_runs.lua.
func appendScheduledJob(args []any, definition *worklist.Definition, schedules worklist.Schedules, index int, id uuid.UUID) ([]any, error) {
	request := ticket.Request{Arguments: schedules[index].Argument}
	partition, err := definition.ResolvePartition("", request.Arguments)
	return append(args, index, id[:], []byte(request.Pack()), partition), err
}
