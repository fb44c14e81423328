package integration

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestForcedStopInterruptsAndRequeuesJob(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Redis:    harness.StartRedis(t),
		Worklist: `{"hold": {"execFile": "./hold.sh", "lostRetryCount": 1}, "once": {"execFile": "./hold.sh", "lostRetryCount": 0}}`,
	})
	p.StartFront()
	blocked := p.SubmitBlockedJob("hold")
	interrupt := func(run int, boss *harness.Process, stop func(*harness.Process)) {
		t.Helper()
		job := blocked.WaitForRun(run)
		stop(boss)
		assert.Zero(t, boss.Wait())
		assert.False(t, harness.IsAlive(job.PID) || harness.IsAlive(job.Child) || harness.IsAlive(job.Worker))
		assert.Equal(t, "queue", p.GetStatus(blocked.Ticket))
	}
	interrupt(1, p.JoinCluster("--on-term", "immediate"), (*harness.Process).Stop)
	interrupt(2, p.JoinCluster(), func(*harness.Process) { mustRun(t, p, "stop", "--force") })
	p.Configure(harness.Config{"boss.shutdown_timeout": 0.2})
	interrupt(3, p.JoinCluster(), (*harness.Process).Stop)

	boss := p.JoinCluster()
	blocked.WaitForRun(4)
	blocked.ReleaseAndRequireRuns(4)
	once := p.StartBlockedJob("once")
	boss.Stop()
	p.WaitForFailure(once.Ticket, "lost")
}

func TestOnTermAppliesOnlyToSIGTERM(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Config: harness.Config{"boss.on_term": "immediate"}})
	p.StartFront()
	for _, stop := range []func(*harness.Process){
		(*harness.Process).InterruptGroup,
		func(boss *harness.Process) { boss.Signal(syscall.SIGQUIT) },
		func(*harness.Process) { p.Start("stop") },
	} {
		boss := p.JoinCluster()
		blocked := p.StartBlockedJob("hold")
		stop(boss)
		harness.WaitForValue(t, "the number of stopping pools", 1, func() int { return p.ListPools("status=stopping").Count })
		blocked.ReleaseAndRequireRuns(1)
		assert.Zero(t, boss.Wait())
	}
}

func TestGracefulStopLetsReplacementBossStartImmediately(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Config: harness.Config{
		"boss.on_term": "graceful", "cluster.name": "prod", "cluster.global_maximums.default": 1,
	}})
	p.StartFront()
	old := p.JoinCluster()
	blocked := p.StartBlockedJob("hold")
	old.Signal(syscall.SIGTERM)
	old.WaitForOutput("stopping")

	replacement := p.JoinCluster()
	concurrent := p.RunJob("echo")
	assert.True(t, old.IsRunning())
	assert.NotEqual(t, concurrent.Worker, blocked.ReleaseAndRequireRuns(1).Worker)
	assert.Zero(t, old.Wait())
	assert.Equal(t, replacement.PID, p.WaitForPID(".workaholic/boss.pid"))
}

func TestGracefulStopOfUpKeepsPIDFile(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	up := p.StartUp("--on-term", "graceful")
	blocked := p.StartBlockedJob("hold")
	up.Signal(syscall.SIGTERM)
	up.WaitForOutput("stopping")
	assertCommandFailed(t, p.Run("up"), "already running")
	assert.Equal(t, "assigned", p.GetStatus(blocked.Ticket))
	blocked.Release()
	assert.Zero(t, up.Wait())
}
