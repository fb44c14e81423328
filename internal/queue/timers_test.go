package queue

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/protocol"
	"workaholic/internal/queue/queuetest"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

func TestProcessTimersReturnsMissedRunAfterSourceExpiredAndReturned(t *testing.T) {
	tasks := map[string]*worklist.Definition{"a": {Schedule: worklist.Schedules{{Cron: "@daily"}}}}
	f := newFixture(t, queuetest.StartRedis(t), tasks)
	getDueRuns := func(minutes int) []ScheduledRun {
		f.setClock(minutes)
		return f.runTimers().ScheduledRuns
	}
	missedRunAt := clockTime(100)
	f.enqueueScheduled(getDueRuns(0)[0], missedRunAt)
	f.setClockWithoutOutage(1)
	f.runTimers() // the source stops
	assert.Empty(t, getDueRuns(90), "the source expires after an hour")
	assert.Empty(t, getDueRuns(5000))

	f.publishTasks(tasks)
	runs := getDueRuns(5000)
	require.Len(t, runs, 1)
	assert.Equal(t, missedRunAt, runs[0].At)
}

func TestProcessTimersKeepsTicketWhoseTimeoutAndLeaseExpireInOneCall(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{TimeoutSeconds: 10})
	f.runTimers()
	f.submitJob("a")
	require.NotNil(t, f.claimJob(protocol.RemoteOwnerPrefix+"worker/1", "", "a"))

	f.setClockWithoutOutage(1)
	f.runTimers()
	records, _, err := f.ListRecords(t.Context(), ListParams{Limit: 1})
	require.NoError(t, err)
	require.Len(t, records, 1, "the ticket was deleted before its TTL")
	assert.Equal(t, new(ticket.ReasonTimeout), records[0].Reason)
}
