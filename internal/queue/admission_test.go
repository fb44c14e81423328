package queue

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/apierror"
	"workaholic/internal/protocol"
	"workaholic/internal/queue/queuetest"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// newLargeReport returns a report with 500 kB of output.
func newLargeReport(job *protocol.Job, outcome protocol.Outcome) protocol.Report {
	output := []protocol.Chunk{{Stream: ticket.Stdout, Bytes: bytes.Repeat([]byte("x"), 500_000)}}
	return protocol.Report{Run: job.Run, OutputLimit: worklist.DefaultOutputLimit, Output: output, SupportsHold: true, Outcome: outcome}
}

// claimTwoJobsAndFillRedis returns two running jobs on a Redis that is full, and has no finished ticket.
func (f fixture) claimTwoJobsAndFillRedis() (first, second *protocol.Job) {
	f.submitJob("a")
	f.submitJob("a")
	first, second = f.claimJob("w/1", "", "a"), f.claimJob("w/2", "", "a")
	f.sendCommand("SETRANGE", "padding", 5<<20, "x")
	f.sendCommand("CONFIG", "SET", "maxmemory", "4mb")
	return first, second
}

// advanceClockOverMaxmemory is advanceClock for a full Redis.
func (f fixture) advanceClockOverMaxmemory(duration time.Duration) {
	f.sendCommand("EVAL", "redis.call('DEL', 'none') redis.call('INCRBYFLOAT', KEYS[1], ARGV[1])", 1, clockKey, duration.Seconds())
}

func (f fixture) finishWithLargeReport(job *protocol.Job, outcome protocol.Outcome) error {
	_, err := f.Finish(f.t.Context(), []protocol.Report{newLargeReport(job, outcome)}, nil)
	return err
}

func TestOneRunExceedsMaxmemoryIfNoResultCanExpire(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{})
	first, second := f.claimTwoJobsAndFillRedis()
	_, err := f.Renew(t.Context(), newLargeReport(first, succeededOutcome).Progress)
	require.NoError(t, err)
	require.ErrorIs(t, f.finishWithLargeReport(second, succeededOutcome), apierror.RedisFull)
	require.NoError(t, f.finishWithLargeReport(first, succeededOutcome))
	require.ErrorIs(t, f.finishWithLargeReport(second, succeededOutcome), apierror.RedisFull)

	f.advanceClockOverMaxmemory(ticketTTLMinutes * time.Minute)
	f.runTimers()
	require.NoError(t, f.finishWithLargeReport(second, succeededOutcome))
	assert.Contains(t, f.listPersistentKeys(), "out:"+string(second.Ticket[:]))
	f.advanceClockOverMaxmemory(ticketTTLMinutes * time.Minute)
	f.runTimers()
	assert.NotContains(t, f.listPersistentKeys(), "largeResults")
}

func TestRetriedAttemptDoesNotBlockOtherResults(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{RetryCount: 1})
	first, second := f.claimTwoJobsAndFillRedis()
	require.NoError(t, f.finishWithLargeReport(first, failedOutcome))
	require.NoError(t, f.finishWithLargeReport(second, succeededOutcome))
}

func TestHoldExtendsLeaseAndSuspendsTimeout(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{RetryCount: 1, TimeoutSeconds: secondsPerMinute})
	first, second := f.claimTwoJobsAndFillRedis()
	require.NoError(t, f.finishWithLargeReport(first, succeededOutcome))
	for range 6 {
		f.advanceClockOverMaxmemory(20 * time.Second)
		require.ErrorIs(t, f.finishWithLargeReport(second, failedOutcome), apierror.RedisFull)
		f.runTimers()
	}

	f.sendCommand("CONFIG", "SET", "maxmemory", "0")
	require.NoError(t, f.finishWithLargeReport(second, failedOutcome))
	retried := f.claimJob("w/3", "", "a")
	require.NotNil(t, retried)
	assert.Equal(t, 2, retried.Attempt)
	assert.Equal(t, time.Minute.Milliseconds(), retried.RemainingMillis)
}

func TestRenewalOfLimitedJobIsStoredIfWorkerDoesNotSupportHold(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{ConcurrentExecLimit: 2})
	first, second := f.claimTwoJobsAndFillRedis()
	require.NoError(t, f.finishWithLargeReport(first, succeededOutcome))
	progress := newLargeReport(second, succeededOutcome).Progress
	_, err := f.Renew(t.Context(), progress)
	require.ErrorIs(t, err, apierror.RedisFull)

	progress.SupportsHold = false
	_, err = f.Renew(t.Context(), progress)
	require.NoError(t, err)
	_, err = f.Finish(t.Context(), []protocol.Report{{Run: second.Run, Outcome: succeededOutcome}}, nil)
	require.ErrorIs(t, err, apierror.RedisFull)
}

func TestStarvedSuccessorDoesNotBlockResultsForever(t *testing.T) {
	policy := worklist.Policy{ResponseTimeoutSeconds: 30}
	chainedPolicy := policy
	chainedPolicy.OnEnd = "b"
	f := newFixture(t, queuetest.StartRedis(t), map[string]*worklist.Definition{"a": {Policy: chainedPolicy}, "b": {Policy: policy}})
	require.Nil(t, f.claimJob("w/0", "", "b"))
	first, second := f.claimTwoJobsAndFillRedis()
	require.NoError(t, f.finishWithLargeReport(first, succeededOutcome))
	require.ErrorIs(t, f.finishWithLargeReport(second, succeededOutcome), apierror.RedisFull)

	f.advanceClockOverMaxmemory(ticketTTLMinutes * time.Minute)
	f.runTimers()
	require.NoError(t, f.finishWithLargeReport(second, succeededOutcome))
	assert.Contains(t, f.listPersistentKeys(), "out:"+string(second.Ticket[:]))
}
