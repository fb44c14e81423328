package queue

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/worklist"
)

// format1FenceKeys are the keys of lua/lib/format1_fence.lua, which every environment has.
var format1FenceKeys = []string{"meta", "timers", "runs", "members", "clusters", "sources", "schedules", "outbox", "tasks"}

func TestEmptyEnvironmentGetsFormatAndFence(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{})
	assert.Subset(t, f.listPersistentKeys(), format1FenceKeys, "after a publication")

	f.sendCommand("FLUSHALL")
	f.setClock(0)
	for range 2 {
		require.NoError(t, f.WaitForServer(t.Context()))
		assert.ElementsMatch(t, append([]string{"format"}, format1FenceKeys...), f.listPersistentKeys())
	}
}
