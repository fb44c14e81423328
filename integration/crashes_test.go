package integration

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// longLeaseWorklist has a lease longer than any test timeout, so only the boss can requeue a job.
const longLeaseWorklist = `{"hold": {"execFile": "./hold.sh", "responseTimeoutSeconds": 600}, "echo": {"execFile": "echo"}}`

func TestJobOfKilledWorkerRerunsAfterItsProcessTreeExits(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: longLeaseWorklist, Config: harness.Config{"worker.number": 2}})
	p.StartUp()
	blocked := p.StartBlockedJob("hold")
	unaffected := p.StartBlockedJob("hold")
	first := blocked.WaitForRun(1)

	harness.Kill(t, first.Worker, syscall.SIGKILL)
	blocked.WaitForRun(2)
	assert.False(t, harness.IsAlive(first.PID) || harness.IsAlive(first.Child))
	assert.True(t, harness.IsAlive(unaffected.WaitForRun(1).Child), "another worker's process tree must keep running")

	record := blocked.ReleaseAndRequireRuns(2)
	assert.Equal(t, 2, record.Number)
	require.Len(t, record.Attempts, 1)
	lost := record.Attempts[0]
	assert.Equal(t, "lost", lost.Reason)
	assert.NotEmpty(t, lost.Worker)
	assert.WithinRange(t, lost.FinishedAt, lost.StartedAt, record.StartedAt)
	unaffected.ReleaseAndRequireRuns(1)
}

func TestJobThatKillsItsWorkerFailsAsLost(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Worklist: `{
		  "kill-worker": {"execFile": "./kill-worker.sh"},
		  "once":   {"execFile": "./kill-worker.sh", "lostRetryCount": 0},
		  "echo":   {"execFile": "echo"}
		}`,
		Scripts: map[string]string{"kill-worker.sh": `echo "$WORKAHOLIC_ATTEMPT" >>"$WORKAHOLIC_TASK"; kill -9 $PPID; sleep 600`},
	})
	p.StartUp()
	retried := p.Submit("kill-worker")
	unaffected := p.Submit("echo")
	notRetried := p.Submit("once")

	assert.Len(t, p.WaitForFailure(retried, "lost").Attempts, 2)
	assert.Equal(t, "1\n2\n3\n", p.ReadFile("kill-worker"))
	assert.Empty(t, p.WaitForFailure(notRetried, "lost").Attempts)
	assert.Equal(t, "1\n", p.ReadFile("once"))
	assert.Equal(t, 1, p.WaitForSuccess(unaffected).Number)
}

func TestWorkersAndJobsExitWhenBossIsKilled(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Worklist: longLeaseWorklist, Config: harness.Config{"worker.number": 2}})
	p.StartFront()
	boss := p.StartBoss()
	blocked := p.StartBlockedJob("hold")
	first := blocked.WaitForRun(1)
	oldPIDs := boss.WaitForWorkers(2)

	boss.Crash()
	harness.WaitForExit(t, append(oldPIDs, first.PID, first.Child)...)
	p.StartBoss().WaitForWorkers(2)
	blocked.WaitForRun(2)
	blocked.ReleaseAndRequireRuns(2)
}

func TestNextBossCleansUpWhenBossAndWorkerDiedTogether(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Worklist: longLeaseWorklist})
	p.StartFront()
	boss := p.StartBoss()
	blocked := p.StartBlockedJob("hold")
	first := blocked.WaitForRun(1)

	boss.Signal(syscall.SIGSTOP) // so that it cannot react to the worker's death
	harness.Kill(t, first.Worker, syscall.SIGKILL)
	boss.Crash()
	require.True(t, harness.IsAlive(first.Child))

	p.StartBoss()
	blocked.WaitForRun(2)
	assert.False(t, harness.IsAlive(first.Child))
	blocked.ReleaseAndRequireRuns(2)
}

func TestNextUpAdoptsThePrivateRedis(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: longLeaseWorklist})
	up := p.StartUp()
	finished := p.RunJob("echo", "before")
	blocked := p.StartBlockedJob("hold")
	queued := p.Submit("echo")
	redis := p.GetPrivateRedisPID()
	oldPIDs := []int{up.WaitForFrontPID(), blocked.WaitForRun(1).Worker}

	up.Crash()
	up = p.StartUp()
	harness.WaitForExit(t, oldPIDs...)
	blocked.WaitForRun(2)
	blocked.ReleaseAndRequireRuns(2)
	p.WaitForSuccess(queued)
	assert.Equal(t, finished, p.GetRecord(finished.Ticket))
	assert.Len(t, up.ListWorkerPIDs(), 1)
	assert.Equal(t, []int{redis}, slices.DeleteFunc(p.ListProcesses(), func(pid int) bool {
		return !strings.Contains(harness.GetCommandLine(pid), "-server")
	}))

	// The adopted Redis is not a child of this `up`, which must still monitor and stop it.
	harness.Kill(t, redis, syscall.SIGKILL)
	harness.WaitForExit(t, redis)
	p.WaitForSuccess(queued)
	up.Stop()
	assert.Empty(t, p.ListProcesses())
}

func TestAcceptedJobsSurviveAnyCrash(t *testing.T) {
	t.Parallel()
	for name, crash := range map[string]func(*testing.T, *harness.Project, *harness.Process) (runCount int){
		"of the front": func(t *testing.T, _ *harness.Project, up *harness.Process) int {
			harness.Kill(t, up.WaitForFrontPID(), syscall.SIGKILL)
			return 1
		},
		"of the private Redis": func(t *testing.T, p *harness.Project, _ *harness.Process) int {
			harness.Kill(t, p.GetPrivateRedisPID(), syscall.SIGKILL)
			return 1
		},
		"of everything": func(_ *testing.T, p *harness.Project, _ *harness.Process) int {
			p.KillAllProcesses()
			p.StartUp()
			return 2
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t, harness.Setup{Worklist: longLeaseWorklist})
			up := p.StartUp()
			blocked := p.StartBlockedJob("hold")
			queued := []string{p.Submit("echo"), p.Submit("echo"), p.Submit("echo")}

			runCount := crash(t, p, up)
			blocked.WaitForRun(runCount)
			blocked.ReleaseAndRequireRuns(runCount)
			for _, ticket := range queued {
				assert.Equal(t, 1, p.WaitForSuccess(ticket).Number)
			}
		})
	}
}

func TestCrashesUnderLoadLoseNoJobAndRepeatOnlyLostRuns(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Worklist: `{"append": {"execFile": "./append.sh", "responseTimeoutSeconds": 600}}`,
		Scripts:  map[string]string{"append.sh": recordArgumentScript},
		Config:   harness.Config{"worker.number": 2},
	})
	up := p.StartUp()

	var accepted []harness.Response
	var acceptedCount atomic.Int32
	var done atomic.Bool
	var submitter sync.WaitGroup
	stop := func() { done.Store(true); submitter.Wait() }
	defer stop()
	submitter.Go(func() {
		for n := 0; !done.Load(); n++ {
			response, err := p.TrySend(http.MethodPost, "/work/new?wait=0.01", "data[taskName]=append&data[argument][]="+strconv.Itoa(n))
			if err == nil && response.Status == http.StatusOK {
				accepted = append(accepted, response)
				acceptedCount.Add(1)
			}
		}
	})
	waitForMoreAccepted := func() {
		targetCount := acceptedCount.Load() + 10
		harness.WaitUntil(t, "more jobs to be accepted", func() bool { return acceptedCount.Load() >= targetCount })
	}
	for _, getTargetPID := range []func() int{func() int { return up.WaitForWorkers(2)[0] }, up.WaitForFrontPID, p.GetPrivateRedisPID} {
		waitForMoreAccepted()
		harness.Kill(t, getTargetPID(), syscall.SIGKILL)
	}
	waitForMoreAccepted()
	up.Crash()
	p.StartUp()
	waitForMoreAccepted()
	stop()

	for _, response := range accepted {
		record := p.WaitForSuccess(harness.Decode[harness.SubmitResponse](response).Ticket)
		runCount := len(slices.DeleteFunc(splitLines(p.ReadFile("notes")), func(line string) bool { return line != record.Argument[0] }))
		assert.Positive(t, runCount, record.Ticket)
		assert.LessOrEqual(t, runCount, 1+len(record.Attempts), record.Ticket)
	}
}
