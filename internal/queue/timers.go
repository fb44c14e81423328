package queue

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"time"

	"github.com/google/uuid"

	"workaholic/internal/ticket"
)

// TimerResult is the result of ProcessTimers.
type TimerResult struct {
	Now           ticket.Time    // Redis's time
	Sleep         time.Duration  // until ProcessTimers must be called again
	ScheduledRuns []ScheduledRun // the caller must pass each to EnqueueScheduled
	HasBlobWork   bool           // the caller must call ProcessBlobs
	HasWorkflows  bool           // the caller must call StartWorkflow

	RejectedSuccessors []RejectedSuccessor // each is returned once, for the caller to log
}

// RejectedSuccessor is an onEnd or onError ticket that failed because its chain reached the maximum depth.
type RejectedSuccessor struct {
	Ticket uuid.UUID
	Task   string
	Error  string
}

// ProcessTimers handles a bounded batch of expired timers. Any number of processes may call it.
func (q *Queue) ProcessTimers(ctx context.Context) (TimerResult, error) {
	reply, err := q.runScript(ctx, "process_timers", q.hasHistory)
	reader := newReplyReader(reply)
	result := TimerResult{Now: ticket.Time(reader.readInt64()), Sleep: time.Duration(reader.readInt64()) * time.Millisecond}
	rejected := reader.readArray()
	for rejected.hasNext() {
		fields := rejected.readArray()
		successor := RejectedSuccessor{Ticket: fields.readUUID(), Task: fields.readString(), Error: fields.readString()}
		result.RejectedSuccessors = append(result.RejectedSuccessors, successor)
	}
	result.HasBlobWork = reader.readBool()
	result.HasWorkflows = reader.readBool()
	for reader.hasNext() {
		fields := reader.readArray()
		run := ScheduledRun{Task: fields.readString(), storedSchedule: fields.readBytes()}
		if millis := fields.readInt64(); millis != 0 {
			run.At = time.UnixMilli(millis)
		}
		if err := json.Unmarshal(run.storedSchedule, &run.Schedules); err != nil {
			return result, fmt.Errorf("cannot read the schedule of %q in Redis: %w", run.Task, err)
		}
		result.ScheduledRuns = append(result.ScheduledRuns, run)
	}
	return result, err
}

// WatchTimers returns a channel that is signaled when a timer is set that expires before the Sleep
// of the last TimerResult ends. The caller must call stop.
func (q *Queue) WatchTimers() (signals <-chan struct{}, stop func()) { return q.timerTopic.Watch("") }
