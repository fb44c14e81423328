package queue

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

func TestRegisterPollersListsEachPollerOnceUntilTTLExpires(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{})
	f.runTimers()
	pollers := []protocol.Poller{{OwnerID: "remote:1", WorkerID: "w", Address: "host", Task: "a", Domain: "eu", JobsDone: 3}}
	require.NoError(t, f.RegisterPollers(t.Context(), "front:1", time.Minute, pollers))
	require.NoError(t, f.RegisterPollers(t.Context(), "front:2", time.Minute, pollers))

	pools, err := f.ListPools(t.Context())
	require.NoError(t, err)
	require.Len(t, pools, 1)
	assert.Contains(t, []string{"front:1", "front:2"}, pools[0].NodeID)
	assert.Equal(t, []protocol.PoolStatus{{
		Name: "remote", Remote: true, Host: "host", Domain: "eu", Status: protocol.StatusRunning, Tasks: []string{"a"},
		Workers:   []protocol.WorkerInfo{{ID: "w", OwnerID: "remote:1", JobsDone: 3}},
		Heartbeat: ticket.Time(clockTime(0).UnixMilli()),
		NodeID:    pools[0].NodeID,
	}}, pools)

	f.setClockWithoutOutage(1)
	f.runTimers()
	pools, err = f.ListPools(t.Context())
	require.NoError(t, err)
	assert.Empty(t, pools)
}
