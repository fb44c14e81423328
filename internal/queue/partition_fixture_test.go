package queue

import (
	"crypto/rand"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// newPartitionFixture starts a server with the task "a", which has the given partition settings.
func newPartitionFixture(t *testing.T, partition worklist.Partition) fixture {
	return newSingleTaskFixture(t, worklist.Policy{Partition: &partition})
}

// publishPartition replaces the policy of the task "a" with one that has only the given partition settings.
func (f fixture) publishPartition(partition worklist.Partition) {
	f.publishTasks(map[string]*worklist.Definition{"a": {ResponseTimeoutSeconds: 30, Partition: &partition}})
}

// submitAll submits jobs in one batch, and returns their ticket IDs. The default task is "a".
func (f fixture) submitAll(jobs ...ticket.Submission) (ids []uuid.UUID) {
	for i := range jobs {
		jobs[i].ID, jobs[i].KeepRecord = uuid.New(), true
		if jobs[i].Task == "" {
			jobs[i].Task = "a"
		}
	}
	require.NoError(f.t, f.Submit(f.t.Context(), jobs))
	for _, job := range jobs {
		ids = append(ids, job.ID)
	}
	return ids
}

func (f fixture) submitOne(job ticket.Submission) uuid.UUID { return f.submitAll(job)[0] }

func (f fixture) submitCopies(job ticket.Submission, count int) []uuid.UUID {
	return f.submitAll(slices.Repeat([]ticket.Submission{job}, count)...)
}

// claimNext claims a job of the task "a" with a new token. It returns nil if none can start.
func (f fixture) claimNext() *protocol.Job { return f.claimJob(rand.Text(), "", "a") }

// claimExpected claims a job of the task "a", and requires that its ticket is expectedID.
func (f fixture) claimExpected(expectedID uuid.UUID) *protocol.Job {
	job := f.claimNext()
	require.NotNil(f.t, job, "no job can start")
	require.Equal(f.t, expectedID, job.Ticket)
	return job
}

// drainQueue claims and finishes the jobs of the task "a" one at a time, and returns their ticket IDs.
func (f fixture) drainQueue() (ids []uuid.UUID) {
	for job := f.claimNext(); job != nil; job = f.claimNext() {
		ids = append(ids, job.Ticket)
		f.finishJob(job, succeededOutcome)
	}
	return ids
}

// drainTimers calls ProcessTimers until no work is due, and returns the number of calls.
func (f fixture) drainTimers() int {
	const maxCallCount = 200
	callCount := 1
	for ; f.runTimers().Sleep == 0; callCount++ {
		require.Less(f.t, callCount, maxCallCount, "timers are still due")
	}
	return callCount
}

func (f fixture) loadRecord(id uuid.UUID) *ticket.Record {
	record, err := f.GetRecord(f.t.Context(), id)
	require.NoError(f.t, err)
	return record
}

func (f fixture) loadPartitions() []PartitionCounts {
	partitions, err := f.ListPartitions(f.t.Context(), "a")
	require.NoError(f.t, err)
	return partitions
}

func (f fixture) requireSuperseded(id, newerID uuid.UUID) {
	record := f.loadRecord(id)
	require.Equal(f.t, ticket.Errored, record.Status)
	require.Equal(f.t, new(ticket.ReasonSuperseded), record.Reason)
	require.Equal(f.t, &newerID, record.SupersededBy)
}
