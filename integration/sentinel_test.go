package integration

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestEveryRoleFollowsSentinelFailover(t *testing.T) {
	t.Parallel()
	for name, failure := range map[string]struct {
		downAfterMillis int
		inject          func(*harness.Sentinel)
	}{
		"the primary is demoted": {60000, (*harness.Sentinel).Demote},
		"the primary crashes":    {2000, func(s *harness.Sentinel) { s.Primary.Crash() }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sentinel := harness.StartSentinel(t, failure.downAfterMillis)
			p := harness.New(t, harness.Setup{Config: sentinel.Config()})
			p.Configure(harness.Config{"worker.number": 2})
			p.StartFront()
			boss := p.JoinCluster()
			workers := boss.WaitForWorkers(2)
			before := p.RunJob("echo", "before")
			blocked := p.StartBlockedJob("hold")
			sentinel.WaitForReplication()

			failure.inject(sentinel)
			sentinel.WaitForFailover()
			failoverAt := time.Now()
			sentinel.Replica.WaitForIdleWorkers(1)
			harness.WaitUntil(t, "the front to see a new heartbeat", func() bool {
				return p.ProbeStatus("/readyz") == http.StatusOK && p.ListWorkers()[0].Heartbeat.After(failoverAt)
			})
			after := p.RunJob("echo", "after")
			blocked.ReleaseAndRequireRuns(1)

			if sentinel.Primary.IsRunning() {
				sentinel.Primary.Crash()
			}
			assert.Equal(t, before, p.GetRecord(before.Ticket))
			assert.Equal(t, after, p.GetRecord(after.Ticket))
			assert.Equal(t, "end", p.GetStatus(blocked.Ticket))
			assert.Equal(t, workers, boss.ListWorkerPIDs())
		})
	}
}

func TestCheckNamesInvalidSentinelSetting(t *testing.T) {
	t.Parallel()
	settings := harness.StartSentinel(t, 60000).Config()
	for _, key := range []string{"redis.sentinel.master", "redis.sentinel.password"} {
		p := harness.New(t, harness.Setup{Config: settings})
		mustRun(t, p, "check")
		p.Configure(harness.Config{key: "mistyped"})
		assertCommandFailed(t, p.Run("check"), key)
	}
}
