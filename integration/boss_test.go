package integration

import (
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestGracefulStopLetsRunningJobFinish(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*harness.Process){
		"Ctrl-C": (*harness.Process).InterruptGroup,
		"TERM":   func(up *harness.Process) { up.Signal(syscall.SIGTERM) },
		"QUIT":   func(up *harness.Process) { up.Signal(syscall.SIGQUIT) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t, harness.Setup{})
			up := p.StartUp()
			running := p.StartBlockedJob("hold")
			queued := p.SubmitBlockedJob("hold")

			stop(up)
			up.WaitForOutput("stopping")
			harness.AssertHoldsFor(t, 500*time.Millisecond, "the job runs and the front responds", func() bool {
				return harness.IsAlive(running.WaitForRun(1).PID) && p.GetStatus(running.Ticket) == "assigned"
			})
			running.Release()
			assert.Zero(t, up.Wait())
			assert.Empty(t, queued.ListRuns(), "a stopping boss must not claim a job")
			assert.Empty(t, p.ListProcesses())

			p.StartUp()
			running.ReleaseAndRequireRuns(1)
			queued.ReleaseAndRequireRuns(1)
		})
	}
}

func TestSecondSignalInterruptsAndRequeuesJob(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{"hold": {"execFile": "./hold.sh", "lostRetryCount": 1}}`})
	up := p.StartUp()
	blocked := p.StartBlockedJob("hold")
	for run := 2; run <= 3; run++ { // exceeds lostRetryCount, because a forced stop does not count as a lost attempt
		up.InterruptGroup()
		up.WaitForOutput("stopping")
		up.InterruptGroup()
		up.Wait()
		assert.Empty(t, p.ListProcesses())
		up = p.StartUp()
		blocked.WaitForRun(run)
	}
	blocked.ReleaseAndRequireRuns(3)
}

func TestBossReplacesKilledWorkerAndRunsJobsConcurrently(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Config: harness.Config{"worker.number": 3}})
	up := p.StartUp()
	targetPID := up.WaitForWorkers(3)[0]
	harness.Kill(t, targetPID, syscall.SIGKILL)
	harness.WaitForExit(t, targetPID)

	var workerIDs []string
	for _, blocked := range []*harness.BlockedJob{p.StartBlockedJob("hold"), p.StartBlockedJob("hold"), p.StartBlockedJob("hold")} {
		_, id, _ := strings.Cut(blocked.ReleaseAndRequireRuns(1).Worker, ":")
		workerIDs = append(workerIDs, id)
	}
	assert.ElementsMatch(t, []string{"default:1", "default:2", "default:3"}, workerIDs)
	assert.Len(t, up.ListWorkerPIDs(), 3)
}

func TestBossBacksOffWhenWorkerCrashesRepeatedly(t *testing.T) {
	t.Parallel()
	const restartDelay = 800 * time.Millisecond
	p := harness.New(t, harness.Setup{})
	up := p.StartUp()
	countLoggedExits := func() int { return strings.Count(up.Output(), "killed by SIGKILL") }

	var killedAt time.Time
	for killCount := 1; !strings.Contains(up.Output(), "replaced_after="+restartDelay.String()); killCount++ {
		require.Less(t, killCount, 30, "the restart delay does not increase")
		worker := up.WaitForWorkers(1)[0]
		killedAt = time.Now()
		harness.Kill(t, worker, syscall.SIGKILL)
		harness.WaitForValue(t, "the number of logged worker exits", killCount, countLoggedExits)
	}
	cpuTimeBefore := harness.GetCPUTime(t, up.PID)
	up.WaitForWorkers(1)
	assert.GreaterOrEqual(t, time.Since(killedAt), restartDelay)
	assert.Less(t, harness.GetCPUTime(t, up.PID)-cpuTimeBefore, restartDelay/2, "the boss must sleep while it waits")
	p.RunJob("echo")
}

func TestSecondUpFailsWithPIDOfFirst(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	up := p.StartUp()
	blocked := p.StartBlockedJob("hold")
	assertCommandFailed(t, p.Run("up"), strconv.Itoa(up.PID))
	assert.Equal(t, up.PID, p.WaitForPID(".workaholic/up.pid"))
	blocked.ReleaseAndRequireRuns(1)
}

func TestUpFailsCleanlyWhenPortIsInUse(t *testing.T) {
	t.Parallel()
	first := harness.New(t, harness.Setup{})
	first.StartUp()
	second := harness.New(t, harness.Setup{Config: harness.Config{"front.port": first.Port}})
	assertCommandFailed(t, second.Run("up"), strconv.Itoa(first.Port))
	second.WaitForNoProcesses()
	assert.Equal(t, http.StatusOK, first.ProbeStatus("/readyz"))
}
