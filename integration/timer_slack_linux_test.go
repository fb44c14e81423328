package integration

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestJobInheritsTimerSlackOfBoss(t *testing.T) {
	t.Parallel()
	expected, err := os.ReadFile("/proc/self/timerslack_ns")
	require.NoError(t, err)
	p := harness.New(t, harness.Setup{Worklist: `{"slack": {"execFile": "cat", "args": ["/proc/self/timerslack_ns"]}}`})
	p.StartUp()

	for range 10 { // more jobs than workers, so that a worker runs several
		assert.Equal(t, string(expected), p.RunJob("slack").Stdout)
	}
}
