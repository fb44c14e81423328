package integration

import (
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestStartRestartAndStopControlDaemon(t *testing.T) {
	t.Parallel()
	const pidFile = ".workaholic/up.pid"
	p := harness.New(t, harness.Setup{})
	assertCommandFailed(t, p.Run("reload"), "nothing is running")
	started := mustRun(t, p, "start")
	assert.Equal(t, http.StatusOK, p.ProbeStatus("/readyz"), "start returns once it is ready")
	assert.Len(t, p.ListWorkers(), 1)
	first := p.WaitForPID(pidFile)
	assert.Contains(t, started, strconv.Itoa(first))
	assert.Contains(t, mustRun(t, p, "start"), strconv.Itoa(first))

	// A restart must not act as a second signal on a daemon that is already stopping.
	blocked := p.StartBlockedJob("hold")
	stop := p.Start("stop")
	harness.WaitUntil(t, "the daemon to begin stopping", func() bool { return strings.Contains(p.ReadFile(".workaholic/logs/up.log"), "stopping") })
	restart := p.Start("restart")
	stop.WaitForOutput("Waiting for the jobs")
	assert.True(t, restart.IsRunning())
	blocked.Release()
	assert.Zero(t, stop.Wait())
	assert.Zero(t, restart.Wait())
	blocked.ReleaseAndRequireRuns(1)

	second := p.WaitForPID(pidFile)
	mustRun(t, p, "restart")
	assert.NotContains(t, []int{first, second}, p.WaitForPID(pidFile))
	harness.WaitForExit(t, first, second)
	p.RunJob("echo")

	mustRun(t, p, "stop")
	assert.NoFileExists(t, p.Path(pidFile))
	p.WaitForNoProcesses()
	assert.Contains(t, mustRun(t, p, "stop"), "Nothing is running")
}

func TestPrivateRedisStopsWithTheLastUp(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	mustRun(t, p, "start", "--environment", "staging")
	redis := p.GetPrivateRedisPID()
	p.Port = harness.ReservePort(t)
	p.Env = []string{"WORKAHOLIC_FRONT_PORT=" + strconv.Itoa(p.Port)}
	mustRun(t, p, "start")

	mustRun(t, p, "stop", "--environment", "staging")
	mustRun(t, p, "run", "echo")
	assert.Equal(t, redis, p.GetPrivateRedisPID())
	mustRun(t, p, "stop")
	p.WaitForNoProcesses()
}

func TestStopReportsFrontThatItDoesNotStop(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t)})
	front := p.StartFront()
	assert.Contains(t, mustRun(t, p, "stop"), "kill "+strconv.Itoa(front.PID))
	assert.True(t, front.IsRunning())
}

func TestDaemonReportsStartupError(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t, "--requirepass", "right")
	p := harness.New(t, harness.Setup{Redis: redis, Config: harness.Config{"redis.password": "wrong"}})
	assertCommandFailed(t, p.Run("boss", "--daemon"), "redis.password")
	assertCommandFailed(t, p.Run("boss", "--daemon", "--stdout", "absent/out.log"), "absent/out.log")
	assertCommandFailed(t, p.Run("boss", "--daemon", "--pidfile", "absent/boss.pid"), "absent/boss.pid")
	p.WriteFile("worklist.json", "{")
	assertCommandFailed(t, p.Run("start"), "worklist.json")
	assert.NoFileExists(t, p.Path(".workaholic/boss.pid"))
	p.WaitForNoProcesses()
}

func TestPoolPIDFileTracksRunningBoss(t *testing.T) {
	t.Parallel()
	const pidFile = ".workaholic/boss.gpu_01.pid"
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis, Config: newPoolsConfig(harness.Config{"gpu_01": harness.Config{}, "other": harness.Config{}})})
	p.WriteFile(pidFile, strconv.Itoa(redis.PID)+"\n") // stale: the pid now belongs to another program
	first := p.JoinCluster("--pool", "gpu-01", "--force")
	assert.True(t, redis.IsRunning())
	assert.Equal(t, first.PID, p.WaitForPID(pidFile))
	harness.WaitForPoolSizes(t, "gpu_01=1", first)

	assertCommandFailed(t, p.Run("boss", "--pool", "gpu_01"), strconv.Itoa(first.PID))
	assert.Contains(t, mustRun(t, p, "boss", "--pool", "gpu_01", "--daemon"), strconv.Itoa(first.PID))
	assert.Equal(t, first.PID, p.WaitForPID(pidFile))

	second := p.JoinCluster("--pool", "gpu_01", "--force")
	assert.Zero(t, first.Wait())
	orphan := second.WaitForWorkers(1)[0]
	harness.Kill(t, orphan, syscall.SIGSTOP)
	second.Crash()
	assert.Equal(t, second.PID, p.WaitForPID(pidFile))

	third := p.JoinCluster("--pool", "gpu_01")
	assert.False(t, harness.IsAlive(orphan))
	assert.Equal(t, third.PID, p.WaitForPID(pidFile))
	third.Stop()
	assert.NoFileExists(t, p.Path(pidFile))
}

func TestStopSelectsAmongSeveralBosses(t *testing.T) {
	t.Parallel()
	emptyPool := harness.Config{"number": 0}
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Config: newPoolsConfig(harness.Config{"a": emptyPool, "b": emptyPool, "c_1": emptyPool, "d": emptyPool})})
	bossA := p.JoinCluster("--pool", "a")
	bossB := p.JoinCluster("--pool", "b")
	bossC := p.JoinCluster("--pool", "c_1")
	bossD := p.JoinCluster("--pool", "d")
	stagingBoss := p.JoinCluster("--pool", "a", "--environment", "staging")
	stopInteractively := func(choice string) *harness.Process {
		controller, terminal, err := pty.Open()
		require.NoError(t, err)
		defer controller.Close()
		defer terminal.Close()
		command := p.NewCommand("stop")
		command.Stdin = terminal
		stop := p.Launch(command)
		stop.WaitForOutput("Stop which?")
		_, err = controller.WriteString(choice + "\n")
		require.NoError(t, err)
		stop.Wait()
		return stop
	}

	assertCommandFailed(t, p.Run("stop"), "--name", strconv.Itoa(bossB.PID))
	assertCommandFailed(t, p.Run("stop", "--name", "absent"), "absent")
	assertCommandFailed(t, p.Run("stop", "--name", "a"), "--environment")
	assert.Equal(t, 1, stopInteractively("9").Wait())

	mustRun(t, p, "stop", "--name", "a", "--environment", "staging")
	assert.Zero(t, stagingBoss.Wait())
	mustRun(t, p, "stop", "--name", "c-1")
	assert.Zero(t, bossC.Wait())
	assert.Contains(t, stopInteractively("2").Stdout(), "2) b (pid "+strconv.Itoa(bossB.PID))
	assert.Zero(t, bossB.Wait())
	assert.True(t, bossA.IsRunning() && bossD.IsRunning())
	assert.Zero(t, stopInteractively("a").Wait())
	p.WaitForNoProcesses()
}

func TestBossAppliesCommandLineFlags(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Config: harness.Config{"worker.number": 5}})
	p.WriteFile("cluster.yml", "global_maximums:\n  default: 3\n")
	startedAt := time.Now()
	boss := p.JoinCluster("--pidfile", "my.pid", "--spawn-delay", "400", "--single-process-group", "--cluster", "prod", "--global-config", "cluster.yml")
	workers := boss.WaitForWorkers(3)
	assert.GreaterOrEqual(t, time.Since(startedAt), 800*time.Millisecond)
	assert.Equal(t, boss.PID, p.WaitForPID("my.pid"))
	getProcessGroup := func(pid int) int {
		id, err := syscall.Getpgid(pid)
		require.NoError(t, err)
		return id
	}
	assert.Equal(t, boss.PID, getProcessGroup(workers[0]))

	p.WriteFile("cluster.yml", "global_maximums:\n  default: -1\n")
	assertCommandFailed(t, p.Run("reload"), "cluster.yml", "global_maximums.default")
	p.WriteFile("cluster.yml", "global_maximums:\n  default: 1\n")
	mustRun(t, p, "reload")
	boss.WaitForWorkers(1)

	p.Configure(harness.Config{"worker.number": 1})
	stagingWorker := p.JoinCluster("--environment", "staging").WaitForWorkers(1)[0]
	assert.Equal(t, stagingWorker, getProcessGroup(stagingWorker))
	p.StartFront()
	assert.Len(t, p.ListWorkers(), 1, "the other environment's worker is not listed")

	blocked := p.StartBlockedJob("hold")
	assert.NotEqual(t, boss.PID, getProcessGroup(blocked.WaitForRun(1).PID))
	boss.InterruptGroup()
	boss.WaitForOutput("stopping")
	blocked.ReleaseAndRequireRuns(1)
	assert.Zero(t, boss.Wait())
	assert.NoFileExists(t, p.Path("my.pid"))
}

func TestHealthReflectsLocalRoles(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis})
	waitForHealthExitCode := func(expected int) {
		t.Helper()
		harness.WaitForValue(t, "the exit code of health", expected, func() int { return p.Run("health").Code })
	}
	assertCommandFailed(t, p.Run("health"), "nothing is running")
	boss := p.JoinCluster()
	waitForHealthExitCode(0)
	redis.Crash()
	waitForHealthExitCode(1)
	boss.Crash()

	front := p.Start("front")
	front.WaitUntil("the front to listen", func() bool { return p.ProbeStatus("/healthz") == http.StatusOK })
	assertCommandFailed(t, p.Run("health"), "front", "not ready")
	redis.Start()
	waitForHealthExitCode(0)
	assert.Contains(t, mustRun(t, p, "reload"), "front")
}
