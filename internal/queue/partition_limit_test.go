package queue

import (
	"crypto/rand"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

func TestPartitionsAreServedRoundRobinAndFIFOAtEqualTimes(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{})
	var x, y, expected []uuid.UUID
	for range 20 { // the clock does not move
		x = append(x, f.submitOne(ticket.Submission{Partition: "x"}))
	}
	y = f.submitCopies(ticket.Submission{Partition: "y"}, len(x))
	for i := range x {
		expected = append(expected, x[i], y[i])
	}
	assert.Equal(t, expected, f.drainQueue())

	delayed := f.submitCopies(ticket.Submission{Partition: "x", Delay: time.Second}, 20)
	f.advanceClock(time.Second)
	f.runTimers()
	assert.Equal(t, delayed, f.drainQueue())
}

func TestPartitionLimitHoldsUnderConcurrentClaims(t *testing.T) {
	f := newPartitionFixture(t, worklist.Partition{Limit: 2})
	domains := []string{"", "eu"}
	for _, domain := range domains {
		for _, partition := range []string{"", "x"} {
			f.submitCopies(ticket.Submission{Domain: domain, Partition: partition}, 5)
			f.submitCopies(ticket.Submission{Domain: domain, Partition: partition, Priority: new(1)}, 1)
		}
	}
	var claimedCount atomic.Int64
	var group errgroup.Group
	for i := range 32 {
		group.Go(func() error {
			job, err := f.TryClaim(t.Context(), *newClaimRequest(rand.Text(), domains[i%2], "a"))
			if job != nil {
				claimedCount.Add(1)
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	assert.EqualValues(t, 4, claimedCount.Load())
	assert.Equal(t, []PartitionCounts{{Partition: "", Queued: 10, Assigned: 2}, {Partition: "x", Queued: 10, Assigned: 2}}, f.loadPartitions())
}

func TestEveryEndOfRunFreesPartitionSlot(t *testing.T) {
	type testCase struct {
		isRemote bool
		endRun   func(fixture, *protocol.Job)
	}
	cancelJob := func(f fixture, job *protocol.Job) { require.NoError(f.t, f.Cancel(f.t.Context(), job.Ticket)) }
	expireTimers := func(f fixture, _ *protocol.Job) {
		f.setClockWithoutOutage(2)
		f.runTimers()
	}
	for name, test := range map[string]testCase{
		"success": {endRun: func(f fixture, job *protocol.Job) { f.finishJob(job, succeededOutcome) }},
		"backoff": {endRun: func(f fixture, job *protocol.Job) { f.finishJob(job, failedOutcome) }},
		"cancel": {endRun: func(f fixture, job *protocol.Job) {
			cancelJob(f, job)
			require.Nil(f.t, f.claimNext(), "the cancelled job is still running")
			f.finishJob(job, failedOutcome)
		}},
		"dead worker": {endRun: func(f fixture, _ *protocol.Job) {
			require.NoError(f.t, f.Recover(f.t.Context(), protocol.RecoverRequest{OwnerID: "owner", StartedToken: protocol.AnyRun}))
		}},
		"expired lease":  {endRun: expireTimers},
		"remote cancel":  {isRemote: true, endRun: cancelJob},
		"remote timeout": {isRemote: true, endRun: func(f fixture, job *protocol.Job) { f.postponeJob(job); expireTimers(f, job) }},
	} {
		t.Run(name, func(t *testing.T) {
			for _, partition := range []string{"", "x"} {
				f := newSingleTaskFixture(t, worklist.Policy{RetryCount: 1, RetryDelaySeconds: 10, TimeoutSeconds: 60, Partition: &worklist.Partition{Limit: 1}})
				f.runTimers()
				ids := f.submitCopies(ticket.Submission{Partition: partition}, 3)
				owner := "owner"
				if test.isRemote {
					owner = protocol.RemoteOwnerPrefix
				}
				job := f.claimJob(protocol.NewToken(owner), "", "a")
				require.Nil(t, f.claimNext())
				assert.Equal(t, "partition_limit", f.loadRecord(ids[1]).WaitingFor.Code)
				test.endRun(f, job)
				f.claimExpected(ids[1])
				assert.Nil(t, f.claimNext(), "only one slot is freed")
			}
		})
	}
}

func TestSaturatedPartitionDoesNotDelayLowerPriority(t *testing.T) {
	f := newPartitionFixture(t, worklist.Partition{Limit: 1})
	backlog := f.submitCopies(ticket.Submission{Partition: "x", Priority: new(100)}, 1000)
	otherID := f.submitOne(ticket.Submission{Partition: "y", Priority: new(-100)})
	f.claimExpected(backlog[0])
	f.claimExpected(otherID)
}

func TestPartitionNamesWithSeparatorsAreIndependent(t *testing.T) {
	f := newPartitionFixture(t, worklist.Partition{Limit: 1})
	partitions := []string{"", "x", "x\n", "\n0\nx", "x\x00", "x\x00a\n\n0\nx", "1:x", "é"}
	var jobs []*protocol.Job
	var waitingIDs []uuid.UUID
	for _, partition := range partitions {
		ids := f.submitCopies(ticket.Submission{Partition: partition}, 2)
		jobs, waitingIDs = append(jobs, f.claimExpected(ids[0])), append(waitingIDs, ids[1])
	}
	for i, job := range jobs {
		require.Nil(t, f.claimNext())
		f.finishJob(job, succeededOutcome)
		f.claimExpected(waitingIDs[i])
	}
}

func TestChangedPartitionLimitAppliesToQueuedTickets(t *testing.T) {
	f := newPartitionFixture(t, worklist.Partition{})
	ids := f.submitCopies(ticket.Submission{Partition: "x"}, 4)
	f.claimExpected(ids[0])
	for i, limit := range []int{1, 2, 3} {
		f.publishPartition(worklist.Partition{Limit: limit})
		if i > 0 {
			f.claimExpected(ids[i])
		}
		require.Nil(t, f.claimNext(), "limit %d", limit)
	}
	f.publishPartition(worklist.Partition{})
	f.claimExpected(ids[3])
}

func TestRaisedPartitionLimitReachesAllPartitionsWhileOthersSaturateAgain(t *testing.T) {
	const partitionCount = 300 // more than one step releases
	f := newPartitionFixture(t, worklist.Partition{Limit: 1})
	var jobs []ticket.Submission
	for i := range 3 * partitionCount {
		jobs = append(jobs, ticket.Submission{Partition: strconv.Itoa(i % partitionCount)})
	}
	f.submitAll(jobs...)
	claimAll := func() (count int) {
		for f.claimNext() != nil {
			count++
		}
		return count
	}
	require.Equal(t, partitionCount, claimAll())

	f.publishPartition(worklist.Partition{Limit: 2})
	claimedCount := claimAll()
	f.runTimers()
	assert.Equal(t, partitionCount, claimedCount+claimAll())
	assert.Positive(t, f.runTimers().Sleep)
}
