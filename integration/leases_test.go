package integration

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// shortLeaseDuration is the shortest lease that a worker on a loaded machine renews reliably.
const shortLeaseDuration = 1500 * time.Millisecond

var shortLeaseWorklist = fmt.Sprintf(`{"hold": {"execFile": "./hold.sh", "responseTimeoutSeconds": %v}, "echo": {"execFile": "echo"}}`, shortLeaseDuration.Seconds())

func TestJobThatRunsForFiveLeasesRunsOnce(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: shortLeaseWorklist, Config: harness.Config{"worker.number": 2}})
	p.StartUp()
	blocked := p.StartBlockedJob("hold")
	harness.AssertHoldsFor(t, 5*shortLeaseDuration, "the job has run once", func() bool { return len(blocked.ListRuns()) == 1 })
	assert.Empty(t, blocked.ReleaseAndRequireRuns(1).Attempts)
}

func TestPartitionedHostLosesJobAndLateReportIsIgnored(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	proxy := harness.NewFaultProxy(t, redis)
	// The connected host's script exits immediately, which distinguishes the two runs.
	partitioned := harness.New(t, harness.Setup{Redis: proxy, Worklist: shortLeaseWorklist})
	connected := harness.New(t, harness.Setup{Redis: redis, Worklist: shortLeaseWorklist, Scripts: map[string]string{"hold.sh": "echo connected"}})
	connected.StartFront()
	partitionedBoss := partitioned.StartBoss()
	blocked := connected.StartBlockedJob("hold")

	proxy.Disconnect()
	connectedBoss := connected.StartBoss()
	record := connected.WaitForSuccess(blocked.Ticket)
	assert.Equal(t, "connected\n", record.Stdout)
	require.Len(t, record.Attempts, 1)
	assert.Equal(t, "lost", record.Attempts[0].Reason)

	blocked.Release()
	harness.WaitForExit(t, blocked.WaitForRun(1).PID)
	connectedBoss.Stop()
	proxy.Restore()
	connected.RunJob("echo") // runs on the reconnected worker, so its late report has been sent
	assert.Equal(t, record, connected.GetRecord(blocked.Ticket))
	assert.True(t, partitionedBoss.IsRunning())
}

func TestWorkerKillsJobAfterLeaseExpiry(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: fmt.Sprintf(
		`{"hold": {"execFile": "./hold.sh", "responseTimeoutSeconds": %v, "lostRetryCount": 0}}`, shortLeaseDuration.Seconds())})
	p.StartUp()
	blocked := p.StartBlockedJob("hold")
	run := blocked.WaitForRun(1)

	harness.Kill(t, run.Worker, syscall.SIGSTOP)
	record := p.WaitForFailure(blocked.Ticket, "lost")
	harness.Kill(t, run.Worker, syscall.SIGCONT)
	harness.WaitForExit(t, run.PID, run.Child)
	p.StartBlockedJob("hold").ReleaseAndRequireRuns(1)
	assert.Equal(t, record, p.GetRecord(blocked.Ticket))
}

func TestClockSkewDoesNotAffectLeasesOrTTL(t *testing.T) {
	t.Parallel()
	for _, skew := range []time.Duration{10 * time.Minute, -10 * time.Minute} {
		t.Run(fmt.Sprint("Redis clock skew ", skew), func(t *testing.T) {
			t.Parallel()
			library := filepath.Join(t.TempDir(), "skew.so")
			output, err := exec.Command("cc", "-shared", "-fPIC", fmt.Sprint("-DSKEW=", int(skew.Seconds())), "-o", library, "testdata/clock_skew.c").CombinedOutput()
			require.NoError(t, err, string(output))
			redis := harness.NewRedis(t)
			redis.Env = []string{"LD_PRELOAD=" + library}
			redis.Start()
			p := harness.New(t, harness.Setup{Redis: redis, Worklist: shortLeaseWorklist, Config: harness.Config{"redis.ticket_ttl": 120}})
			p.StartUp()

			finished := p.RunJob("echo")
			blocked := p.StartBlockedJob("hold")
			assert.WithinDuration(t, time.Now().Add(skew), finished.FinishedAt, 2*time.Minute, "timestamps must come from Redis")
			harness.AssertHoldsFor(t, 2*shortLeaseDuration, "neither the lease nor the TTL expires early", func() bool {
				return p.GetStatus(blocked.Ticket) == "assigned" && p.GetStatus(finished.Ticket) == "end"
			})
			assert.Len(t, blocked.ListRuns(), 1)

			harness.Kill(t, blocked.WaitForRun(1).Worker, syscall.SIGSTOP)
			p.WaitForStatus(blocked.Ticket, "queue") // the lease does not expire late either
		})
	}
}
