package queue

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

func TestClaimFinalizesExpiredTicketsBeforeTimersRun(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{RetryCount: 1, TimeoutSeconds: secondsPerMinute, PollTimeoutSeconds: 2 * secondsPerMinute})
	timedOutID := f.submitJob("a")
	f.finishJob(f.claimJob("w/1", "", "a"), failedOutcome)
	expiredID := f.submitJob("a")
	f.setClock(2)
	newID := f.submitJob("a")

	assert.Equal(t, newID, f.claimJob("w/2", "", "a").Ticket)
	records, _, err := f.ListRecords(t.Context(), ListParams{Status: ticket.Errored, Limit: 9})
	require.NoError(t, err)
	require.Len(t, records, 2)
	assert.Equal(t, expiredID, records[0].Ticket)
	assert.Equal(t, ticket.ReasonExpired, *records[0].Reason)
	assert.Equal(t, timedOutID, records[1].Ticket)
	assert.Equal(t, ticket.ReasonTimeout, *records[1].Reason)
}

func TestReadOutputReturnsAttemptThatEndedBetweenReads(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{RetryCount: 1})
	var segments []string
	err := f.ReadOutput(t.Context(), f.submitJob("a"), ticket.OutputQuery{Stream: ticket.Stdout, Follow: true}, func(segment OutputSegment) error {
		segments = append(segments, fmt.Sprint(segment.Attempt, segment.NewAttempt))
		if len(segments) == 1 {
			f.finishJob(f.claimJob("w/1", "", "a"), failedOutcome)
			f.finishJob(f.claimJob("w/2", "", "a"), succeededOutcome)
		}
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"0 false", "1 false", "2 true"}, segments)
}

func TestReadOutputRepeatsNothingAfterUnstartedRun(t *testing.T) {
	for _, actionsPerRead := range []int{2, 4, 6} {
		f := newSingleTaskFixture(t, worklist.Policy{RetryCount: 1})
		var job *protocol.Job
		var actions []func()
		for i, outcome := range []protocol.Outcome{failedOutcome, {Disposition: protocol.Unstarted}, succeededOutcome} {
			actions = append(actions, func() { job = f.claimJob(fmt.Sprint("w/", i), "", "a") }, func() { f.finishJob(job, outcome) })
		}
		var output string
		query := ticket.OutputQuery{Stream: ticket.Stdout, Follow: true}
		require.NoError(t, f.ReadOutput(t.Context(), f.submitJob("a"), query, func(segment OutputSegment) error {
			output += segment.Text()
			for i := 0; i < actionsPerRead && len(actions) > 0; i++ {
				actions[0]()
				actions = actions[1:]
			}
			return nil
		}))
		assert.Equal(t, "outout", output, actionsPerRead)
	}
}

func TestFinishDelaysRetriesByRetryLogic(t *testing.T) {
	for retryLogic, expectedDelays := range map[string][]int{
		worklist.RetryFixed:              {2, 2, 2, 2},
		worklist.RetryLinearBackoff:      {2, 4, 6, 8},
		worklist.RetryExponentialBackoff: {2, 4, 8, 11},
	} {
		f := newSingleTaskFixture(t, worklist.Policy{
			RetryCount: 4, RetryLogic: retryLogic, RetryDelaySeconds: 2 * secondsPerMinute, MaxRetryDelaySeconds: 11 * secondsPerMinute,
		})
		id := f.submitJob("a")
		now := 0
		for i, delay := range expectedDelays {
			f.finishJob(f.claimJob(fmt.Sprint("w/", i), "", "a"), failedOutcome)
			stored, err := f.readRecord(t.Context(), id, false)
			require.NoError(t, err)
			now += delay
			assert.EqualValues(t, clockTime(now).UnixMilli(), stored.dueAt, "%s, retry %d", retryLogic, i+1)
			f.setClock(now)
			f.runTimers()
		}
	}
}
