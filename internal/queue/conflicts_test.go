package queue

import (
	"crypto/rand"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/apierror"
	"workaholic/internal/protocol"
	"workaholic/internal/queue/queuetest"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

var (
	skipSettings     = worklist.Partition{OnConflict: worklist.OnConflictSkip}
	coalesceSettings = worklist.Partition{OnConflict: worklist.OnConflictCoalesce}
	replaceSettings  = worklist.Partition{OnConflict: worklist.OnConflictReplace}
)

// runForBothPartitionKinds runs test with the empty partition and a named one, which are indexed differently.
func runForBothPartitionKinds(t *testing.T, test func(t *testing.T, job ticket.Submission)) {
	for name, partition := range map[string]string{"empty": "", "named": "x"} {
		t.Run(name, func(t *testing.T) { test(t, ticket.Submission{Partition: partition}) })
	}
}

func (f fixture) getStopReason(job *protocol.Job) ticket.Reason {
	reason, err := f.Renew(f.t.Context(), protocol.Progress{Run: job.Run})
	require.NoError(f.t, err)
	return reason
}

func TestNewTicketSupersedesDelayedDueAndBackoffTickets(t *testing.T) {
	runForBothPartitionKinds(t, func(t *testing.T, job ticket.Submission) {
		for _, settings := range []worklist.Partition{coalesceSettings, replaceSettings} {
			f := newFixture(t, queuetest.StartRedis(t), map[string]*worklist.Definition{
				"a":       {ResponseTimeoutSeconds: 30, RetryCount: 1, RetryDelaySeconds: 1, OnError: "handler", Partition: &settings},
				"handler": {},
			})
			backoffID := f.submitOne(job)
			f.finishJob(f.claimExpected(backoffID), failedOutcome)
			otherPartitionID := f.submitOne(ticket.Submission{Partition: "other"})
			ids := f.submitAll(ticket.Submission{Partition: job.Partition, Delay: time.Second},
				ticket.Submission{Partition: job.Partition, Domain: "eu", Priority: new(9)}, job)
			f.requireSuperseded(backoffID, ids[0])
			f.requireSuperseded(ids[0], ids[1])
			f.requireSuperseded(ids[1], ids[2])

			f.advanceClock(time.Second)
			f.runTimers()
			assert.Equal(t, []uuid.UUID{otherPartitionID, ids[2]}, f.drainQueue())
			assert.Nil(t, f.claimJob(rand.Text(), "eu", "a"))
			assert.Nil(t, f.claimJob(rand.Text(), "", "handler"), "a superseded ticket queues no onError")
		}
	})
}

func TestOnlyReplaceStopsRunningJob(t *testing.T) {
	runForBothPartitionKinds(t, func(t *testing.T, job ticket.Submission) {
		f := newPartitionFixture(t, coalesceSettings)
		running := f.claimExpected(f.submitOne(job))
		f.submitOne(job)
		assert.Empty(t, f.getStopReason(running))

		f.publishPartition(worklist.Partition{Limit: 1, OnConflict: worklist.OnConflictReplace})
		ids := f.submitCopies(job, 2)
		assert.Equal(t, ticket.ReasonSuperseded, f.getStopReason(running))
		assert.Nil(t, f.claimNext(), "the replaced job holds its slot until it has stopped")
		f.finishJob(running, lostOutcome)
		f.requireSuperseded(running.Ticket, ids[0])
		assert.Equal(t, ids[1:], f.drainQueue())
	})
}

func TestSkipEndsWhenTicketIsLostInOutage(t *testing.T) {
	runForBothPartitionKinds(t, func(t *testing.T, job ticket.Submission) {
		f := newPartitionFixture(t, skipSettings)
		lostID := f.claimExpected(f.submitOne(job)).Ticket
		f.setClock(60)
		f.runTimers()
		assert.Equal(t, lostID, f.submitOne(job), "the lease has a grace period")
		f.setClockWithoutOutage(61)
		f.runTimers()
		assert.Empty(t, f.loadPartitions())
		newID := f.submitOne(job)
		assert.NotEqual(t, lostID, newID)
		assert.Equal(t, []uuid.UUID{newID}, f.drainQueue())
	})
}

func TestDeletingOldTicketKeepsConflictsOfNewerOne(t *testing.T) {
	runForBothPartitionKinds(t, func(t *testing.T, job ticket.Submission) {
		f := newPartitionFixture(t, coalesceSettings)
		ids := f.submitCopies(job, 3)
		require.NoError(t, f.Delete(t.Context(), ids[0]))
		assert.ErrorIs(t, f.Retry(t.Context(), ids[1]), apierror.ErrPartitionBusy)
		f.setClock(ticketTTLMinutes) // ids[1] expires
		f.runTimers()
		newestID := f.submitOne(job)
		f.requireSuperseded(ids[2], newestID)

		f.publishPartition(skipSettings)
		require.NoError(t, f.Delete(t.Context(), ids[2]))
		assert.Equal(t, newestID, f.submitOne(job))
	})
}

func TestRepeatedIdempotencyKeySupersedesNothing(t *testing.T) {
	f := newPartitionFixture(t, replaceSettings)
	ids := f.submitAll(ticket.Submission{IdempotencyKey: "key"}, ticket.Submission{})
	assert.Equal(t, ids[0], f.submitOne(ticket.Submission{IdempotencyKey: "key"}))
	assert.Equal(t, ids[1:], f.drainQueue())
}

func TestLargeBacklogIsSupersededInBoundedStepsAndNeverStarts(t *testing.T) {
	const backlogSize, maxStepSize = 3000, 100
	runForBothPartitionKinds(t, func(t *testing.T, job ticket.Submission) {
		f := newPartitionFixture(t, worklist.Partition{})
		backlog := f.submitCopies(job, backlogSize)
		f.publishPartition(coalesceSettings)
		newID := f.submitOne(job) // the sweep has not indexed the empty partition yet

		var startedIDs []uuid.UUID
		dueCount := int64(backlogSize + 1)
		checkStepSize := func() {
			previousCount := dueCount
			dueCount = f.getStats("a").Due
			require.LessOrEqual(t, previousCount-dueCount, int64(maxStepSize+1))
		}
		for checkStepSize(); dueCount > 0; checkStepSize() {
			if claimed := f.claimNext(); claimed != nil {
				startedIDs = append(startedIDs, claimed.Ticket)
			}
			require.Subset(t, []uuid.UUID{newID}, startedIDs)
			checkStepSize()
			f.runTimers()
		}
		assert.Equal(t, []uuid.UUID{newID}, startedIDs)
		for i := 0; i < backlogSize; i += 97 {
			f.requireSuperseded(backlog[i], newID)
		}
		f.drainTimers()
		assert.NotContains(t, f.listPersistentKeys(), "supersessions:a")
	})
}

func TestAddedOnConflictAppliesToExistingTickets(t *testing.T) {
	runForBothPartitionKinds(t, func(t *testing.T, job ticket.Submission) {
		f := newPartitionFixture(t, worklist.Partition{})
		finishedID := f.submitOne(job)
		f.drainQueue()
		ids := f.submitCopies(job, 600)
		running := f.claimExpected(ids[0])

		f.publishPartition(skipSettings)
		assert.Equal(t, ids[0], f.submitOne(job), "before any timer has run")
		assert.ErrorIs(t, f.Retry(t.Context(), finishedID), apierror.ErrPartitionBusy)

		f.publishPartition(replaceSettings)
		newID := f.submitOne(job)
		f.drainTimers()
		assert.Equal(t, ticket.ReasonSuperseded, f.getStopReason(running))
		assert.Equal(t, []PartitionCounts{{Partition: job.Partition, Queued: 1, Assigned: 1}}, f.loadPartitions())
		f.requireSuperseded(ids[len(ids)-1], newID)
	})
}

func TestKeysOfSkippedRequestsLastAsLongAsTheirTicket(t *testing.T) {
	const aliasCount = 1200 // more than two steps delete
	f := newPartitionFixture(t, skipSettings)
	id := f.submitOne(ticket.Submission{})
	jobs := make([]ticket.Submission, aliasCount)
	for i := range jobs {
		jobs[i].IdempotencyKey = strconv.Itoa(i)
	}
	f.submitAll(jobs...)
	assert.True(t, jobs[aliasCount-1].Skipped)
	require.Equal(t, []uuid.UUID{id}, f.drainQueue())
	require.NoError(t, f.Retry(t.Context(), id))
	require.Equal(t, []uuid.UUID{id}, f.drainQueue())
	for _, repeatedID := range f.submitAll(jobs...) {
		require.Equal(t, id, repeatedID)
	}

	require.NoError(t, f.Delete(t.Context(), id))
	f.drainTimers()
	for _, key := range f.listPersistentKeys() {
		require.NotRegexp(t, "^(idem|aliases):", key)
	}
	assert.NotEqual(t, id, f.submitOne(jobs[0]))
}

func TestScheduledRunsFollowOnConflict(t *testing.T) {
	for _, onConflict := range []string{worklist.OnConflictSkip, worklist.OnConflictCoalesce, worklist.OnConflictReplace} {
		t.Run(onConflict, func(t *testing.T) {
			tasks := map[string]*worklist.Definition{"a": {
				Arguments: []worklist.ArgumentRule{{Name: "database"}},
				Schedule:  worklist.Schedules{{Cron: "* * * * *", Argument: []string{"orders"}}},
				Priority:  4, ResponseTimeoutSeconds: 3600, Partition: &worklist.Partition{Key: "{database}", OnConflict: onConflict},
			}}
			f := newFixture(t, queuetest.StartRedis(t), tasks)
			runSchedule := func(minutes int) (isSkipped bool) {
				f.setClock(minutes)
				return f.enqueueScheduled(f.runTimers().ScheduledRuns[0], clockTime(minutes+1))
			}
			runSchedule(0) // sets the time of the first run
			submittedID := f.submitOne(ticket.Submission{Request: ticket.Request{Arguments: []string{"orders"}}})
			if onConflict == worklist.OnConflictSkip {
				assert.True(t, runSchedule(1))
				assert.Equal(t, []uuid.UUID{submittedID}, f.drainQueue())
				assert.False(t, runSchedule(2))
				return
			}
			require.False(t, runSchedule(1))
			first := f.claimNext()
			f.requireSuperseded(submittedID, first.Ticket)
			assert.Equal(t, 4, f.loadRecord(first.Ticket).Priority)

			assert.False(t, runSchedule(2), "onConflict also applies to the previous scheduled run")
			assert.False(t, runSchedule(3))
			assert.Equal(t, onConflict == worklist.OnConflictReplace, f.getStopReason(first) == ticket.ReasonSuperseded)
			assert.Equal(t, []PartitionCounts{{Partition: "orders", Queued: 1, Assigned: 1}}, f.loadPartitions())
		})
	}
}
