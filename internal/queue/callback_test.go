package queue

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/protocol"
	"workaholic/internal/worklist"
)

// pollJob claims a job of the task "a" as a remote worker.
func (f fixture) pollJob() *protocol.Job {
	return f.claimJob(protocol.NewToken(protocol.RemoteOwnerPrefix), "", "a")
}

func (f fixture) postponeJob(job *protocol.Job) {
	applied, err := f.Postpone(f.t.Context(), protocol.Report{Run: job.Run}, protocol.NewGroup([]string{"a"}, ""), 0)
	require.NoError(f.t, err)
	require.True(f.t, applied)
}

func TestCallbacksAndQueuedTicketsAreClaimedByDueTime(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{})
	callbackID := f.submitJob("a")
	job := f.pollJob()
	earlierID := f.submitJob("a")
	f.advanceClock(time.Second)
	cancelledID := f.submitJob("a")
	simultaneousID := f.submitJob("a")
	require.NoError(t, f.Cancel(t.Context(), cancelledID))
	f.postponeJob(job)
	f.advanceClock(time.Second)
	laterID, lastID := f.submitJob("a"), f.submitJob("a")

	for _, expectedID := range []uuid.UUID{earlierID, simultaneousID, callbackID, laterID, lastID} {
		assert.Equal(t, expectedID, f.pollJob().Ticket)
	}
	assert.Nil(t, f.pollJob())
}

func TestBlockedTicketDoesNotDelayCallback(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{})
	callbackID := f.submitJob("a")
	job := f.pollJob()
	f.submitJob("a")
	require.NoError(t, f.SetPaused(t.Context(), "a", true))
	f.advanceClock(time.Second)
	f.postponeJob(job)
	assert.Equal(t, callbackID, f.pollJob().Ticket)
}

func TestLeaseOfDueCallbackStartsWhenItIsResumed(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{})
	f.runTimers()
	id := f.submitJob("a")
	job := f.pollJob()
	f.postponeJob(job)
	f.setClockWithoutOutage(60) // the group's registration expires too
	f.runTimers()
	queuedID := f.submitJob("a")

	assert.Equal(t, job.Run, f.pollJob().Run)
	f.postponeJob(job)
	assert.Equal(t, queuedID, f.pollJob().Ticket)
	assert.Equal(t, job.Run, f.pollJob().Run)

	f.setClockWithoutOutage(61)
	f.runTimers()
	record, err := f.GetRecord(t.Context(), id)
	require.NoError(t, err)
	assert.Equal(t, new(lostOutcome.Reason), record.Reason)
}
