package queue

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/apierror"
	"workaholic/internal/protocol"
	"workaholic/internal/worklist"
)

func TestFullRedisHoldsOnlyLargeLiveMessage(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{})
	job, _ := f.claimTwoJobsAndFillRedis()
	_, err := f.Renew(t.Context(), protocol.Progress{Run: job.Run, LiveMessage: []byte("[1]")})
	require.NoError(t, err)
	_, err = f.Renew(t.Context(), protocol.Progress{Run: job.Run, LiveMessage: []byte(strings.Repeat("1", 5000))})
	require.ErrorIs(t, err, apierror.RedisFull)
	record, err := f.GetRecord(t.Context(), job.Ticket)
	require.NoError(t, err)
	assert.Equal(t, "[1]", string(record.Message))
}
