package queue

import (
	"crypto/rand"
	"slices"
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

func TestCoalescedJobIsSupersededInsteadOfQueuedAgain(t *testing.T) {
	runForBothPartitionKinds(t, func(t *testing.T, job ticket.Submission) {
		f := newFixture(t, queuetest.StartRedis(t), map[string]*worklist.Definition{
			"a": {
				ResponseTimeoutSeconds: 30, RetryCount: 1, RetryDelaySeconds: 1, LostRetryCount: 1,
				OnError: "handler", Partition: &coalesceSettings,
			},
			"handler": {},
		})
		endAfterNewerTicket := func(outcome protocol.Outcome) (id, newerID uuid.UUID) {
			running := f.claimExpected(f.submitOne(job))
			newerID = f.submitOne(job)
			require.Equal(t, []uuid.UUID{newerID}, f.drainQueue())
			require.Nil(t, f.loadRecord(running.Ticket).SupersededBy)
			f.finishJob(running, outcome)
			return running.Ticket, newerID
		}
		for _, outcome := range []protocol.Outcome{failedOutcome, lostOutcome} {
			id, newerID := endAfterNewerTicket(outcome)
			f.requireSuperseded(id, newerID)
			attempts := f.loadRecord(id).Attempts
			require.Len(t, attempts, 1)
			assert.Equal(t, &outcome.Reason, attempts[0].Reason)
		}
		f.requireSuperseded(endAfterNewerTicket(unstartedOutcome))
		assert.Nil(t, f.claimJob(rand.Text(), "", "handler"), "a superseded ticket queues no onError")

		id, _ := endAfterNewerTicket(succeededOutcome)
		assert.Equal(t, ticket.Ended, f.loadRecord(id).Status)
		assert.Nil(t, f.loadRecord(id).SupersededBy)
		id, _ = endAfterNewerTicket(protocol.Outcome{Disposition: protocol.Terminal, Reason: ticket.ReasonTimeout})
		assert.Equal(t, new(ticket.ReasonTimeout), f.loadRecord(id).Reason, "a failure without a retry keeps its reason")
		assert.Empty(t, f.loadPartitions())
	})
}

func TestReservationsKeepTheirPositionsInAnyReturnOrder(t *testing.T) {
	const prefetch = 5
	f := newSingleTaskFixture(t, worklist.Policy{Prefetch: prefetch})
	for _, returnOrder := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		// The delayed tickets are the oldest, but join the list behind the due ones.
		delayedIDs := f.submitCopies(ticket.Submission{Delay: time.Second}, prefetch)
		dueIDs := f.submitCopies(ticket.Submission{}, prefetch+2)
		f.advanceClock(time.Second)
		f.runTimers()
		expectedIDs := slices.Concat(dueIDs, delayedIDs, f.submitCopies(ticket.Submission{}, prefetch))

		reports := make([][]protocol.Report, len(returnOrder))
		for i := range reports {
			request := newClaimRequest(rand.Text(), "", "a")
			request.SupportsPrefetch = true
			first, err := f.TryClaim(t.Context(), *request)
			require.NoError(t, err)
			require.Len(t, first.Prefetched, prefetch-1)
			for _, job := range append([]*protocol.Job{first}, first.Prefetched...) {
				reports[i] = append(reports[i], protocol.Report{Run: job.Run, Outcome: unstartedOutcome})
			}
		}
		for _, i := range returnOrder {
			_, err := f.Finish(t.Context(), reports[i], nil)
			require.NoError(t, err)
		}
		assert.Equal(t, expectedIDs, f.drainQueue(), "return order %v", returnOrder)
	}
}

func TestAddedSkipFindsTicketBehindPartitionedBacklog(t *testing.T) {
	server := queuetest.StartRedis(t)
	for name, checkConflict := range map[string]func(f fixture, finishedID, queuedID uuid.UUID){
		"submit": func(f fixture, _, queuedID uuid.UUID) {
			ids := f.submitAll(ticket.Submission{Partition: "new"}, ticket.Submission{})
			assert.Equal(f.t, queuedID, ids[1])
			assert.Contains(f.t, f.loadPartitions(), PartitionCounts{Partition: "new", Queued: 1})
		},
		"retry": func(f fixture, finishedID, _ uuid.UUID) {
			assert.ErrorIs(f.t, f.Retry(f.t.Context(), finishedID), apierror.ErrPartitionBusy)
		},
		"schedule": func(f fixture, _, _ uuid.UUID) {
			f.enqueueScheduled(f.runTimers().ScheduledRuns[0], clockTime(1))
			f.setClock(1)
			assert.True(f.t, f.enqueueScheduled(f.runTimers().ScheduledRuns[0], clockTime(2)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, server, map[string]*worklist.Definition{"a": {ResponseTimeoutSeconds: 30}})
			finishedID := f.submitJob("a")
			f.drainQueue()
			f.submitCopies(ticket.Submission{Partition: "x"}, 1500)
			queuedID := f.submitJob("a")
			f.publishTasks(map[string]*worklist.Definition{"a": {Partition: &skipSettings, Schedule: worklist.Schedules{{Cron: "* * * * *"}}}})
			checkConflict(f, finishedID, queuedID)
		})
	}
}
