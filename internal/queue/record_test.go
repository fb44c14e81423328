package queue

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/protocol"
	"workaholic/internal/worklist"
)

func TestRecordHasTerminatedChildrenOfLastAttemptOnly(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{RetryCount: 1})
	id := f.submitJob("a")
	runAttempt := func(token string, outcome protocol.Outcome) (storedCount int) {
		outcome.TerminatedChildren = 3
		f.finishJob(f.claimJob(token, "", "a"), outcome)
		stored, err := f.readRecord(t.Context(), id, false)
		require.NoError(t, err)
		return stored.TerminatedChildren
	}
	assert.Zero(t, runAttempt("w/1", failedOutcome), "queued for a retry")
	assert.Zero(t, runAttempt("w/2", unstartedOutcome), "queued without an attempt")
	assert.Equal(t, 3, runAttempt("w/3", succeededOutcome))
}
