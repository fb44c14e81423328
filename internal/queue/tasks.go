package queue

import (
	"context"
	"slices"

	"github.com/gomodule/redigo/redis"

	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
)

// TaskState is the part of a task that changes independently of its definition.
type TaskState struct {
	Paused             bool
	ConflictingSources []string                // the sources whose definition differs from the catalog's
	SkippedRuns        int64                   // scheduled runs that were skipped
	Counts             map[ticket.Status]int64 // stored tickets
	FailureCount       int64                   // the errored tickets that were not cancelled, superseded or skipped
	NextRunAt          ticket.Time             // 0 if it has no schedule, or its first run is not computed yet
	LastRun            *ticket.LastRun
}

// ListTaskNames returns the sorted names of the tasks that are registered, are paused or still have tickets.
func (q *Queue) ListTaskNames(ctx context.Context) ([]string, error) {
	names, err := redis.Strings(q.runCommand(ctx, "SMEMBERS", q.keys.taskNamesKey()))
	slices.Sort(names)
	return names, err
}

// GetTaskStates returns the state of each task, in the order of taskNames.
func (q *Queue) GetTaskStates(ctx context.Context, taskNames []string) ([]TaskState, error) {
	reply, err := q.runScript(ctx, "get_task_states", redis.Args{}.AddFlat(taskNames)...)
	states := make([]TaskState, 0, len(taskNames))
	reader := newReplyReader(reply)
	for reader.hasNext() {
		states = append(states, parseTaskState(reader.readArray()))
	}
	return states, err
}

func parseTaskState(reader *replyReader) TaskState {
	state := TaskState{
		Paused:             reader.readBool(),
		ConflictingSources: splitLines(reader.readString()),
		SkippedRuns:        reader.readInt64(),
		Counts:             map[ticket.Status]int64{},
	}
	for _, status := range ticket.Statuses {
		state.Counts[status] = reader.readInt64()
	}
	state.NextRunAt = ticket.Time(reader.readInt64())
	if lastRun := reader.readArray(); lastRun.hasNext() {
		state.LastRun = &ticket.LastRun{
			Ticket:     lastRun.readUUID(),
			Status:     parseStatusCode(lastRun.readString()),
			FinishedAt: ticket.ZeroToNil(ticket.Time(lastRun.readInt64())),
			Reason:     ticket.Reason(lastRun.readString()),
		}
	}
	state.FailureCount = reader.readInt64()
	return state
}

// SetPaused pauses or resumes a task.
func (q *Queue) SetPaused(ctx context.Context, taskName string, paused bool) error {
	reply, err := q.runScript(ctx, "set_paused", taskName, paused)
	if replyString(reply) == replyUnknown {
		return apierror.NewUnknownTask(taskName)
	}
	return err
}
