package queue

import (
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

func TestEnqueuePreservesJobsAndOrderOfMergedRequests(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{})
	catalog, err := f.GetCatalog(t.Context())
	require.NoError(t, err)
	type job = ticket.Submission
	newCall := func(jobs ...job) *submitCall {
		for i := range jobs {
			jobs[i].ID = uuid.New()
			jobs[i].Task = "a"
			jobs[i].Request.Arguments = []string{strconv.Itoa(i)}
		}
		call := &submitCall{jobs: jobs}
		require.NoError(t, call.prepare(catalog))
		return call
	}
	calls := []*submitCall{
		0: newCall(job{}, job{}, job{Input: []byte("one")}, job{Input: []byte("two")}, job{}),
		1: newCall(job{}, job{Delay: time.Hour}, job{Delay: time.Hour}, job{KeepRecord: true}),
		2: newCall(job{IdempotencyKey: "k"}, job{}),
		3: newCall(job{}, job{IdempotencyKey: "k"}, job{IdempotencyKey: "unused"}), // "k" has another argument than in call 2
		4: newCall(job{}),
		5: newCall(job{IdempotencyKey: "k"}),
		6: newCall(make([]job, 1200)...),
	}
	f.enqueue(t.Context(), &f.enqueueClients[0], catalog, calls)

	require.ErrorIs(t, calls[3].err, apierror.Conflict)
	assert.Equal(t, calls[2].jobs[0].ID, calls[5].jobs[0].ID)
	for _, i := range []int{0, 1, 2, 4, 6} {
		require.NoError(t, calls[i].err)
		for _, expected := range calls[i].jobs {
			if expected.Delay > 0 {
				continue
			}
			actual := f.claimJob("w/"+expected.ID.String(), "", "a")
			require.Equal(t, expected.ID, actual.Ticket)
			require.Equal(t, expected.Request.Arguments, actual.Request.Unpack().Arguments)
			require.Equal(t, string(expected.Input), string(actual.Input))
		}
	}
	assert.Nil(t, f.claimJob("w/last", "", "a"))
	assert.NotContains(t, f.listPersistentKeys(), "idem:a\nunused")
}
