package integration

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const (
	smallDiskBytes = 32 * mebibyte // so that the headroom is 8 MiB

	smallDiskWorklist = `{
	  "echo":   {"execFile": "echo"},
	  "true":   {"execFile": "true"},
	  "hold":   {"execFile": "./hold.sh"},
	  "random": {"execFile": "head", "args": ["-c", "1000000", "/dev/urandom"]},
	  "large":  {"execFile": "./large.sh", "outputLimit": 8388608}
	}`

	largeOutputBytes = 3000000
	maxInlineBytes   = 64 << 10 // a larger value goes to the blob store
)

// smallDiskProject is a project whose state_dir is a tmpfs in a private mount namespace.
type smallDiskProject struct {
	*harness.Project
	t         *testing.T
	holderPID int // the process that keeps the namespace alive
	up        *harness.Process
}

func startOnSmallDisk(t *testing.T) *smallDiskProject {
	t.Helper()
	p := &smallDiskProject{t: t, Project: harness.New(t, harness.Setup{
		Worklist: smallDiskWorklist,
		Scripts:  map[string]string{"large.sh": fmt.Sprintf(`./hold.sh "$1" >/dev/null; head -c %d /dev/zero`, largeOutputBytes)},
	})}
	script := fmt.Sprintf("mkdir .workaholic && mount -t tmpfs -o size=%d tmpfs .workaholic && echo mounted && exec sleep 600", smallDiskBytes)
	cmd := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", script)
	cmd.Dir = p.Dir
	holder := p.Launch(cmd)
	holder.WaitForOutput("mounted")
	p.holderPID = holder.PID
	p.startUp()
	harness.WaitUntil(t, "a worker", func() bool { return len(p.up.ListWorkerPIDs()) > 0 })
	return p
}

func (p *smallDiskProject) startUp() {
	p.t.Helper()
	up := p.NewCommand("up")
	nsenterArgs := []string{"--target", fmt.Sprint(p.holderPID), "--user", "--mount", "--preserve-credentials", "--wd"}
	cmd := exec.Command("nsenter", append(nsenterArgs, up.Args...)...)
	cmd.Dir, cmd.Env = up.Dir, up.Env
	p.up = p.WaitForReady(p.Launch(cmd))
}

// getStatePath returns the path by which the test reaches name in state_dir.
func (p *smallDiskProject) getStatePath(name string) string {
	return filepath.Join(fmt.Sprintf("/proc/%d/cwd/.workaholic", p.holderPID), name)
}

func (p *smallDiskProject) getFreeBytes() int64 {
	p.t.Helper()
	var stat syscall.Statfs_t
	require.NoError(p.t, syscall.Statfs(p.getStatePath(""), &stat))
	return int64(stat.Bavail) * stat.Bsize
}

// fillDisk grows a file in state_dir, as another program would, until at most freeBytes are free.
func (p *smallDiskProject) fillDisk(freeBytes int64) {
	p.t.Helper()
	file, err := os.OpenFile(p.getStatePath("filler"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(p.t, err)
	defer file.Close()
	if _, err := file.Write(make([]byte, max(0, p.getFreeBytes()-freeBytes))); err != nil {
		require.ErrorIs(p.t, err, syscall.ENOSPC)
	}
}

// fillDiskUntilRedisExits leaves no space, and makes Redis write more than its last page holds.
func (p *smallDiskProject) fillDiskUntilRedisExits() {
	p.t.Helper()
	p.fillDisk(0)
	p.up.WaitUntil("Redis to exit", func() bool {
		_, _ = p.TrySend(http.MethodPost, "/tasks/resume", `{"taskName": "echo"}`, "Content-Type: application/json") // it fails once Redis exits
		return strings.Contains(p.up.Output(), "restarting the private Redis")
	})
}

func (p *smallDiskProject) freeDisk() {
	p.t.Helper()
	require.NoError(p.t, os.Remove(p.getStatePath("filler")))
}

func (p *smallDiskProject) assertNamesDisk(message string) {
	p.t.Helper()
	assert.Contains(p.t, message, "the disk of state_dir "+p.Path(".workaholic"))
}

func (p *smallDiskProject) waitForAcceptedJob() {
	p.t.Helper()
	harness.WaitForValue(p.t, "the status of a submit", http.StatusOK, func() int { return p.PostJob(harness.Job{Task: "true"}).Status })
	assert.Equal(p.t, "recovered\n", p.RunJob("echo", "recovered").Stdout)
}

func (p *smallDiskProject) assertRedisNeverExited() {
	p.t.Helper()
	assert.NotContains(p.t, p.up.Output(), "restarting the private Redis")
}

func TestSubmitsAreRejectedBeforeDiskIsFull(t *testing.T) {
	t.Parallel()
	p := startOnSmallDisk(t)
	keyedJob := harness.Job{Task: "echo", IdempotencyKey: "first"}
	keyedTicket := p.SubmitJob(keyedJob)

	// The data is incompressible and stays in Redis, so a rewrite needs as much space again.
	var tickets []string
	for {
		jobs := make([]harness.Job, 8)
		for i := range jobs {
			jobs[i] = harness.Job{Task: "true", InputBase64: make([]byte, maxInlineBytes), DelaySeconds: 3600}
			_, _ = rand.Read(jobs[i].InputBase64)
		}
		response := p.PostBatch(jobs)
		if response.Status != http.StatusOK {
			p.assertNamesDisk(response.RequireError(http.StatusServiceUnavailable, "redis_full"))
			break
		}
		tickets = append(tickets, harness.Decode[struct {
			Tickets []string `json:"tickets"`
		}](response).Tickets...)
		require.Less(t, len(tickets)*maxInlineBytes, smallDiskBytes/2, "accepted bytes")
	}
	assert.Greater(t, len(tickets)*maxInlineBytes, 5*mebibyte)
	assert.Equal(t, keyedTicket, p.SubmitJob(keyedJob))

	// Deleting tickets only grows the append-only file, so the space for the next job comes from a rewrite.
	p.fillDisk(6 * mebibyte)
	for _, ticket := range tickets {
		p.PostAction("delete", ticket).RequireOK()
	}
	p.waitForAcceptedJob()
	p.assertRedisNeverExited()
	p.up.Stop()
}

func TestBacklogDoesNotFillDiskWithOutput(t *testing.T) {
	t.Parallel()
	p := startOnSmallDisk(t)
	blocker := p.StartBlockedJob("hold")
	tickets := make([]string, 8)
	for i := range tickets {
		tickets[i] = p.Submit("random")
	}
	p.fillDisk(6 * mebibyte)
	p.up.WaitForOutput("the disk is nearly full")
	blocker.ReleaseAndRequireRuns(1)

	lastTicket := tickets[len(tickets)-1]
	p.WaitForBlockReason(lastTicket, "disk_space")
	p.assertNamesDisk(p.GetRecord(lastTicket).WaitingFor.Text)
	p.freeDisk()
	for _, ticket := range tickets {
		record := p.WaitForSuccess(ticket)
		assert.Equal(t, 1000000, record.StdoutBytes)
		assert.False(t, record.Truncated)
	}
	p.assertRedisNeverExited()
}

func TestResultLargerThanFreeDiskSpaceIsHeld(t *testing.T) {
	t.Parallel()
	startHeldJob := func(t *testing.T) (*smallDiskProject, *harness.BlockedJob) {
		t.Helper()
		t.Parallel()
		p := startOnSmallDisk(t)
		job := p.StartBlockedJob("large")
		p.fillDisk(mebibyte)
		job.Release()
		p.up.WaitForOutput("holding the result")
		return p, job
	}
	t.Run("until space is freed", func(t *testing.T) {
		p, job := startHeldJob(t)
		p.freeDisk()
		assert.Len(t, job.ReleaseAndRequireRuns(1).Stdout, largeOutputBytes)
		p.assertRedisNeverExited()
	})
	t.Run("until it is cancelled", func(t *testing.T) {
		p, job := startHeldJob(t)
		p.PostAction("cancel", job.Ticket).RequireOK()
		assert.True(t, p.WaitForFailure(job.Ticket, "cancelled").Truncated)
		p.assertRedisNeverExited()
	})
	t.Run("until a stop", func(t *testing.T) {
		p, job := startHeldJob(t)
		p.up.Stop()
		p.assertRedisNeverExited()
		p.freeDisk()
		p.startUp()
		record := job.ReleaseAndRequireRuns(2)
		require.Len(t, record.Attempts, 1)
		assert.Contains(t, record.Attempts[0].Error, "the disk of state_dir or the blob store could not take its result")
	})
}

func TestRecoversFromFullDiskWithoutRestart(t *testing.T) {
	t.Parallel()
	p := startOnSmallDisk(t)
	job := p.StartBlockedJob("hold")
	p.fillDiskUntilRedisExits()
	job.Release()
	p.assertNamesDisk(p.Get("/readyz").RequireError(http.StatusServiceUnavailable, "redis_unavailable"))
	p.assertNamesDisk(p.PostJob(harness.Job{Task: "echo"}).RequireError(http.StatusServiceUnavailable, "redis_unavailable"))

	staleRewritePath := p.getStatePath("redis/temp-rewriteaof-1.aof")
	require.NoError(t, os.WriteFile(staleRewritePath, nil, 0o600))
	p.freeDisk()
	p.waitForAcceptedJob()
	job.ReleaseAndRequireRuns(1)
	assert.Equal(t, 1, strings.Count(p.up.Output(), "restarting the private Redis"))
	assert.NoFileExists(t, staleRewritePath)
}

func TestTermOnFullDisk(t *testing.T) {
	t.Parallel()
	for name, testCase := range map[string]struct {
		hasReserve       bool
		expectedRunCount int
	}{
		"stores the result in the reserved space":     {hasReserve: true, expectedRunCount: 1},
		"exits although the reserved space is in use": {hasReserve: false, expectedRunCount: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startOnSmallDisk(t)
			job := p.StartBlockedJob("hold")
			reservePath := p.getStatePath("redis/reserve")
			p.up.WaitUntil("the reserve file", func() bool {
				info, err := os.Stat(reservePath)
				return err == nil && info.Size() == mebibyte/2
			})
			if !testCase.hasReserve {
				require.NoError(t, os.Truncate(reservePath, 0))
			}
			p.fillDiskUntilRedisExits()
			job.Release()
			p.up.Stop()

			p.freeDisk()
			p.startUp()
			job.ReleaseAndRequireRuns(testCase.expectedRunCount)
		})
	}
}
