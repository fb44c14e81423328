package queue

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/protocol"
	"workaholic/internal/queue/queuetest"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// newScheduleFixture starts a server with the task "a", which has the given schedules.
func newScheduleFixture(t *testing.T, schedules ...worklist.Schedule) fixture {
	definition := &worklist.Definition{Schedule: schedules, ResponseTimeoutSeconds: 30}
	return newFixture(t, queuetest.StartRedis(t), map[string]*worklist.Definition{"a": definition})
}

func (f fixture) getTaskState(taskName string) TaskState {
	states, err := f.GetTaskStates(f.t.Context(), []string{taskName})
	require.NoError(f.t, err)
	return states[0]
}

// runSchedulesAt sets the clock to now, and handles the due runs as the timer service does.
func (f fixture) runSchedulesAt(now time.Time) {
	f.sendCommand("SET", clockKey, now.Unix())
	f.publishTasks(nil)
	for _, run := range f.runTimers().ScheduledRuns {
		dueIndexes, nextRunAt, err := run.Schedules.Advance(run.At, now)
		require.NoError(f.t, err)
		_, err = f.EnqueueScheduled(f.t.Context(), run, dueIndexes, nextRunAt)
		require.NoError(f.t, err)
	}
}

// finishQueuedJobs runs the queued jobs of the task "a", and returns their arguments in order.
func (f fixture) finishQueuedJobs() (arguments []string) {
	for f.getTaskState("a").Counts[ticket.Queued] > 0 {
		job := f.claimJob(uuid.NewString(), "", "a")
		require.NotNil(f.t, job)
		f.finishJob(job, succeededOutcome)
		records, _, err := f.ListRecords(f.t.Context(), ListParams{Limit: 100})
		require.NoError(f.t, err)
		for _, record := range records {
			if record.Ticket == job.Run.Ticket {
				arguments = append(arguments, record.Argument...)
			}
		}
	}
	return arguments
}

func newSchedule(cron, argument string) worklist.Schedule {
	return worklist.Schedule{Cron: cron, Timezone: "UTC", Argument: []string{argument}}
}

func TestScheduleListRunsEachDueEntryOnce(t *testing.T) {
	f := newScheduleFixture(t, newSchedule("*/2 * * * *", "even"), newSchedule("*/3 * * * *", "third"), newSchedule("@yearly", "yearly"))
	f.runSchedulesAt(clockTime(0))
	for minute, expected := range [][]string{nil, nil, {"even"}, {"third"}, {"even"}, nil, {"even", "third"}} {
		f.runSchedulesAt(clockTime(minute))
		assert.Equal(t, expected, f.finishQueuedJobs(), "at minute %d", minute)
	}

	f.runSchedulesAt(clockTime(37))
	assert.Equal(t, []string{"even", "third"}, f.finishQueuedJobs(), "one catch-up run for each entry that missed any")
	assert.Zero(t, f.getTaskState("a").SkippedRuns)

	for minute := 38; minute <= 40; minute++ {
		f.runSchedulesAt(clockTime(minute))
	}
	assert.Equal(t, []string{"even", "third"}, f.finishQueuedJobs(), "only an entry's own ticket causes a skip")
	assert.EqualValues(t, 1, f.getTaskState("a").SkippedRuns)
}

func TestJobFiresAtNextRunAtAcrossDaylightSavingChanges(t *testing.T) {
	// In Paris, 02:00 to 03:00 is skipped on 28 March 2027 and repeated on 31 October 2027, both at 01:00 UTC.
	for name, test := range map[string]struct {
		cron, start  string
		expectedRuns []string
	}{
		"skipped time":          {"30 2 * * *", "03-27 00:00", []string{"03-27 01:30", "03-28 01:00", "03-29 00:30"}},
		"repeated time":         {"30 2 * * *", "10-30 00:00", []string{"10-30 00:30", "10-31 00:30", "11-01 01:30"}},
		"hourly, skipped hour":  {"30 * * * *", "03-28 00:00", []string{"03-28 00:30", "03-28 01:30", "03-28 02:30"}},
		"hourly, repeated hour": {"30 * * * *", "10-31 00:00", []string{"10-31 00:30", "10-31 01:30", "10-31 02:30"}},
	} {
		t.Run(name, func(t *testing.T) {
			parseTime := func(text string) time.Time {
				instant, err := time.Parse(time.DateTime, "2027-"+text+":00")
				require.NoError(t, err)
				return instant
			}
			f := newScheduleFixture(t, worklist.Schedule{Cron: test.cron, Timezone: "Europe/Paris", Argument: []string{"run"}})
			f.runSchedulesAt(parseTime(test.start))
			for _, expected := range test.expectedRuns {
				nextRunAt := f.getTaskState("a").NextRunAt.Time()
				require.Equal(t, parseTime(expected), nextRunAt)
				f.runSchedulesAt(nextRunAt.Add(-time.Second))
				assert.Empty(t, f.finishQueuedJobs(), "a second before %s", expected)
				f.runSchedulesAt(nextRunAt)
				assert.Equal(t, []string{"run"}, f.finishQueuedJobs(), "at %s", expected)
			}
		})
	}
}

func TestLastRunRemainsAfterTicketExpires(t *testing.T) {
	for status, outcome := range map[ticket.Status]protocol.Outcome{ticket.Ended: succeededOutcome, ticket.Errored: failedOutcome} {
		f := newScheduleFixture(t, newSchedule("@yearly", "yearly"))
		f.runSchedulesAt(clockTime(0))
		assert.Nil(t, f.getTaskState("a").LastRun)
		id, err := f.Trigger(t.Context(), "a")
		require.NoError(t, err)
		assert.Equal(t, &ticket.LastRun{Ticket: id, Status: ticket.Queued}, f.getTaskState("a").LastRun)
		f.finishJob(f.claimJob("token", "", "a"), outcome)
		f.submitJob("a") // a submitted job is not a scheduled run

		f.runSchedulesAt(clockTime(ticketTTLMinutes + 2))
		state := f.getTaskState("a")
		require.Zero(t, state.Counts[status], "the ticket has not expired")
		finishedAt := new(ticket.Time(clockTime(0).UnixMilli()))
		assert.Equal(t, &ticket.LastRun{Ticket: id, Status: status, FinishedAt: finishedAt, Reason: outcome.Reason}, state.LastRun)
	}
}
