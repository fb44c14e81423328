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

func newStatsFixture(t *testing.T) fixture {
	task := &worklist.Definition{ResponseTimeoutSeconds: 30, RetryCount: 1}
	return newFixture(t, queuetest.StartRedis(t), map[string]*worklist.Definition{"a": task, "b": task})
}

// runJob submits a job that waits for waitTime, runs for runTime, and finishes with reason.
func (f fixture) runJob(taskName string, waitTime, runTime time.Duration, reason ticket.Reason) {
	f.submitJob(taskName)
	f.advanceClock(waitTime)
	job := f.claimJob(uuid.NewString(), "", taskName)
	f.advanceClock(runTime)
	f.finishJob(job, protocol.Outcome{Disposition: protocol.Terminal, Reason: reason})
}

func (f fixture) getLastHour(taskNames ...string) []MinuteStats {
	now, err := f.GetTime(f.t.Context())
	require.NoError(f.t, err)
	minutes, err := f.GetLastHourStats(f.t.Context(), now, taskNames)
	require.NoError(f.t, err)
	return minutes
}

func TestTaskStatsCountEveryOutcomeAndBucket(t *testing.T) {
	f := newStatsFixture(t)
	var expected TaskStats
	for i, reason := range Outcomes {
		f.runJob("a", 0, 0, reason)
		expected.Finished[i]++
		require.Equal(t, expected.Finished, f.getStats("a").Finished, reason)
	}
	for i, bound := range BucketBounds {
		f.runJob("b", bound, bound+time.Millisecond, "")
		expected.Wait.Buckets[i] = 1
		expected.Wait.Millis += bound.Milliseconds()
		expected.Run.Buckets[i+1] = 1
		expected.Run.Millis += bound.Milliseconds() + 1
		require.Equal(t, expected.Wait, f.getStats("b").Wait, bound)
		require.Equal(t, expected.Run, f.getStats("b").Run, bound)
	}
}

func TestTaskStatsCountEachAttemptOnce(t *testing.T) {
	f := newStatsFixture(t)
	f.submitJob("a")
	f.finishJob(f.claimJob("unstarted", "", "a"), unstartedOutcome)
	f.advanceClock(time.Second)
	first := f.claimJob("first", "", "a")
	f.advanceClock(2 * time.Second)
	f.finishJob(first, failedOutcome)
	f.finishJob(first, failedOutcome) // a repeated report

	f.advanceClock(4 * time.Second)
	second := f.claimJob("remote:second", "", "a")
	for range 2 {
		f.advanceClock(8 * time.Second)
		_, err := f.Postpone(t.Context(), protocol.Report{Progress: newProgress(second.Run)}, protocol.NewGroup([]string{"a"}, ""), 0)
		require.NoError(t, err)
	}
	f.finishJob(second, succeededOutcome)
	assert.Equal(t, TaskStats{
		Finished:      [len(Outcomes)]int64{1},
		LastSuccessAt: epochSeconds*1000 + 23_000,
		Wait:          Histogram{Buckets: [10]int64{3: 1, 4: 1}, Millis: 5000},
		Run:           Histogram{Buckets: [10]int64{4: 1, 5: 1}, Millis: 18000},
	}, f.getStats("a"))
}

func TestTaskStatsDueForIgnoresTombstones(t *testing.T) {
	f := newStatsFixture(t)
	cancelledID := f.submitJob("a")
	f.advanceClock(time.Minute)
	f.submitJob("a")
	f.advanceClock(time.Second)
	f.submitJob("a")
	require.NoError(t, f.Cancel(t.Context(), cancelledID))
	assert.Equal(t, TaskStats{Finished: [len(Outcomes)]int64{6: 1}, Due: 2, DueFor: time.Second}, f.getStats("a"))
	assert.Zero(t, f.getStats("b"))
}

func TestGetLastHourStatsSumsTasksAndDropsOlderMinutes(t *testing.T) {
	const snapshotBytes = 5 * counterBytes
	f := newStatsFixture(t)
	expected := make([]MinuteStats, 130)
	for minute := range expected {
		f.setClock(minute)
		f.runJob("a", time.Second, 0, "")
		expected[minute] = MinuteStats{Start: ticket.Time(clockTime(minute).UnixMilli()), Ended: 1, WaitCount: 1, Wait: time.Second}
		if minute%7 == 0 {
			f.runJob("b", 3*time.Second, 0, ticket.ReasonLost)
			require.NoError(t, f.Cancel(t.Context(), f.submitJob("b")))
			expected[minute].Failed = 1
			expected[minute].WaitCount = 2
			expected[minute].Wait = 2 * time.Second
		}
	}
	assert.Equal(t, expected[70:], f.getLastHour("a", "b", "unknown"))
	assert.EqualValues(t, totalsBytes+minutesPerHour*snapshotBytes, f.sendCommand("STRLEN", f.keys.statsKey("a")))

	lastActive := expected[129]
	f.setClock(129 + 59)
	actual := f.getLastHour("a")
	assert.Equal(t, lastActive, actual[0])
	assert.Equal(t, MinuteStats{Start: lastActive.Start + millisPerMinute}, actual[1])
	assert.Equal(t, MinuteStats{Start: lastActive.Start}, f.getLastHour()[0])
}
