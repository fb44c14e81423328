package queue

import (
	"crypto/rand"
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

func (f fixture) submitWithPriorities(priorities ...int) []uuid.UUID {
	var jobs []ticket.Submission
	for _, priority := range priorities {
		jobs = append(jobs, ticket.Submission{Priority: new(priority)})
	}
	return f.submitAll(jobs...)
}

func TestExtremePrioritiesAreOrderedAndFIFO(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{})
	ids := f.submitWithPriorities(-100, 0, 100, -99, 99, -100, 100, -1, 1)
	assert.Equal(t, []uuid.UUID{ids[2], ids[6], ids[4], ids[8], ids[1], ids[7], ids[3], ids[0], ids[5]}, f.drainQueue())
}

func TestRequestedPriorityZeroOverridesTaskPriority(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{Priority: 5})
	ids := f.submitAll(ticket.Submission{Priority: new(0)}, ticket.Submission{})
	assert.Equal(t, []uuid.UUID{ids[1], ids[0]}, f.drainQueue())
	assert.Equal(t, 5, f.loadRecord(ids[1]).Priority)
}

func TestRequeuedTicketKeepsPriorityAndPartition(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{RetryCount: 1, RetryDelaySeconds: 1, LostRetryCount: 1})
	runWithOutcome := func(outcome protocol.Outcome) func(uuid.UUID) {
		return func(id uuid.UUID) { f.finishJob(f.claimExpected(id), outcome) }
	}
	for name, requeueTicket := range map[string]func(uuid.UUID){
		"retry":         runWithOutcome(failedOutcome),
		"lost attempt":  runWithOutcome(lostOutcome),
		"unstarted run": runWithOutcome(unstartedOutcome),
		"manual retry": func(id uuid.UUID) {
			require.NoError(t, f.Cancel(t.Context(), id))
			require.NoError(t, f.Retry(t.Context(), id))
		},
	} {
		lowerID := f.submitWithPriorities(4)[0]
		id := f.submitOne(ticket.Submission{Priority: new(5), Partition: "x"})
		requeueTicket(id)
		higherID := f.submitWithPriorities(6)[0]
		f.advanceClock(time.Second)
		f.runTimers()
		assert.Equal(t, []uuid.UUID{higherID, id, lowerID}, f.drainQueue(), name)
		assert.Equal(t, new("x"), f.loadRecord(id).Partition, name)
	}
}

func TestDelayedTicketKeepsPriority(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{})
	ids := f.submitAll(ticket.Submission{}, ticket.Submission{}, ticket.Submission{Priority: new(1), Delay: time.Second})
	f.claimExpected(ids[0])
	f.advanceClock(time.Second)
	f.runTimers()
	assert.Equal(t, []uuid.UUID{ids[2], ids[1]}, f.drainQueue())
}

func TestPriorityOrderSurvivesRateLimit(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{RateLimitPerFrequency: 1, RateLimitFrequencyInSeconds: 1})
	ids := f.submitWithPriorities(1, 3, 1, 2)
	order := f.drainQueue()
	lateID := f.submitWithPriorities(100)[0] // the queue is blocked
	for range ids {
		require.Nil(t, f.claimNext())
		f.advanceClock(2 * time.Second)
		f.runTimers()
		order = append(order, f.drainQueue()...)
	}
	assert.Equal(t, []uuid.UUID{ids[1], lateID, ids[3], ids[0], ids[2]}, order)
}

func TestGroupIsServedByPriorityThenRoundRobinOverTasks(t *testing.T) {
	policy := worklist.Policy{ResponseTimeoutSeconds: 30}
	f := newFixture(t, queuetest.StartRedis(t), map[string]*worklist.Definition{"a": {Policy: policy}, "b": {Policy: policy}})
	claimTaskNames := func() (taskNames string) {
		for {
			job, err := f.TryClaim(t.Context(), protocol.ClaimRequest{Token: rand.Text(), Groups: []protocol.Group{protocol.NewGroup([]string{"a", "b"}, "")}})
			require.NoError(t, err)
			if job == nil {
				return taskNames
			}
			taskNames += job.Task
		}
	}
	require.Empty(t, claimTaskNames()) // registers the group
	f.submitAll(ticket.Submission{Partition: "x"}, ticket.Submission{Partition: "y"}, ticket.Submission{Partition: "z"})
	f.submitCopies(ticket.Submission{Task: "b"}, 2)
	f.submitCopies(ticket.Submission{Task: "b", Priority: new(1)}, 2)
	assert.Equal(t, "bb"+"ababa", claimTaskNames())
}

func TestSuccessorKeepsPriorityAndPartitionWithoutConflictEffect(t *testing.T) {
	f := newFixture(t, queuetest.StartRedis(t), map[string]*worklist.Definition{
		"a": {ResponseTimeoutSeconds: 30, Priority: 3, Partition: &worklist.Partition{Limit: 1, OnConflict: worklist.OnConflictReplace}},
		"b": {ResponseTimeoutSeconds: 30, OnEnd: "a", OnError: "a"},
	})
	olderID := f.submitOne(ticket.Submission{Partition: "x"})
	for _, outcome := range []protocol.Outcome{succeededOutcome, failedOutcome} {
		f.submitOne(ticket.Submission{Task: "b", Priority: new(7), Partition: "x"})
		f.finishJob(f.claimJob(rand.Text(), "", "b"), outcome)
	}
	for range 2 {
		successor := f.claimNext()
		record := f.loadRecord(successor.Ticket)
		assert.Equal(t, 7, record.Priority)
		assert.Equal(t, new("x"), record.Partition)
		assert.Nil(t, f.claimNext(), "partition.limit applies to a successor")
		f.finishJob(successor, succeededOutcome)
	}
	assert.Equal(t, []uuid.UUID{olderID}, f.drainQueue())
}
