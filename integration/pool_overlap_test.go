package integration

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestSecondBossOfPoolNamesFirstAndChangesNothing(t *testing.T) {
	t.Parallel()
	onePool := []string{"--pool", "gpu"}
	for name, testCase := range map[string]struct {
		firstFlags, secondFlags []string
		expectedSizes           string
	}{
		"all pools first": {nil, onePool, "cpu=1 gpu=1"},
		"one pool first":  {onePool, nil, "gpu=1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pools := newPoolsConfig(harness.Config{"cpu": harness.Config{}, "gpu": harness.Config{}})
			p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Config: pools})
			first := p.JoinCluster(testCase.firstFlags...)
			secondArgs := append([]string{"boss"}, testCase.secondFlags...)
			assert.Contains(t, mustRun(t, p, append(secondArgs, "--daemon")...), "already running as pid "+strconv.Itoa(first.PID))
			assertCommandFailed(t, p.Run(secondArgs...), strconv.Itoa(first.PID))
			harness.WaitForPoolSizes(t, testCase.expectedSizes, first)

			p.JoinCluster(append(testCase.secondFlags, "--force")...)
			assert.Zero(t, first.Wait())
		})
	}
}

func TestBossOfEnvironmentNamedAsPoolDoesNotOverlap(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Config: newPoolsConfig(harness.Config{"staging": harness.Config{}})})
	harness.WaitForPoolSizes(t, "staging=2", p.JoinCluster("--environment", "staging"), p.JoinCluster())
}
