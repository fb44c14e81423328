package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const (
	memoryLimitEntry   = `"limits": {"memory": "64mb"}`
	memoryLimitPattern = `^it used (\d+) bytes of memory, over its limits.memory of (67108864)$`
)

// startLimitsProject starts workerCount workers as a user other than root. Each key of tasks is a task name,
// and its value is a function of testdata/resource_usage.py, a space, and the task's further JSON members.
func startLimitsProject(t *testing.T, workerCount int, tasks map[string]string) *harness.Project {
	entries := []string{`"hold": {"execFile": "./hold.sh"}`, `"orphan": {"execFile": "./orphan.sh"}`}
	for name, task := range tasks {
		function, members, _ := strings.Cut(task, " ")
		entries = append(entries, fmt.Sprintf(`%q: {"execFile": "python3", "args": ["-S", "usage.py", %q], %s}`, name, function, members))
	}
	p := harness.New(t, harness.Setup{Worklist: "{" + strings.Join(entries, ",") + "}", Config: harness.Config{"worker.number": workerCount}})
	program, err := os.ReadFile("testdata/resource_usage.py")
	require.NoError(t, err)
	p.WriteFile("usage.py", string(program))
	p.WriteScript("orphan.sh", "(env -i setsid sleep 0.6 &); sleep 0.6") // nothing identifies the owner of this orphan
	cmd := p.NewCommand("up")
	if os.Geteuid() == 0 {
		for _, directory := range []string{filepath.Dir(p.Dir), filepath.Dir(filepath.Dir(p.Dir))} {
			require.NoError(t, os.Chmod(directory, 0o755))
		}
		require.NoError(t, exec.Command("chown", "-R", "65534:65534", p.Dir).Run())
		cmd.Path, err = exec.LookPath("setpriv")
		require.NoError(t, err)
		cmd.Args = append([]string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}, cmd.Args...)
		cmd.Env = append(cmd.Env, "HOME="+p.Dir, "TMPDIR="+p.Dir, "PATH=/usr/bin:/bin:"+os.Getenv("PATH"))
	}
	p.WaitForReady(p.Launch(cmd))
	return p
}

// requireLimitFailure asserts that the job failed with an error whose measured value exceeds its limit, and that its processes are dead.
func requireLimitFailure(t *testing.T, p *harness.Project, ticket, pattern string) harness.Record {
	t.Helper()
	record := p.WaitForFailure(ticket, "limit")
	match := regexp.MustCompile(pattern).FindStringSubmatch(record.Error)
	require.NotNil(t, match, record.Error)
	measured, _ := strconv.Atoi(match[1])
	limit, _ := strconv.Atoi(match[2])
	assert.Greater(t, measured, limit)
	for field := range strings.FieldsSeq(p.ReadFile(record.TaskName + ".pids")) {
		pid, _ := strconv.Atoi(field)
		assert.False(t, harness.IsAlive(pid), "process %d of %s", pid, record.TaskName)
	}
	return record
}

func waitForLogText(t *testing.T, p *harness.Project, text string) {
	t.Helper()
	harness.WaitUntil(t, "the log contains "+text, func() bool { return strings.Contains(p.ReadLogs(), text) })
}

func TestJobOverLimitIsKilledWithItsTree(t *testing.T) {
	t.Parallel()
	p := startLimitsProject(t, 3, map[string]string{
		"memory":  `exceed_memory "retryCount": 1, ` + memoryLimitEntry,
		"forks":   `replace_children "limits": {"processes": 40}`,
		"linger":  `exceed_while_lingering "lingerSeconds": 60, ` + memoryLimitEntry,
		"threads": `exceed_without_main_thread ` + memoryLimitEntry,
		"grace":   `exceed_in_grace_period "killGraceSeconds": 60, ` + memoryLimitEntry,
		"kept":    `exceed_after_job "keepChildren": true, ` + memoryLimitEntry,
	})
	otherJob := p.StartBlockedJob("hold")
	memory, forks, linger, threads := p.Submit("memory"), p.Submit("forks"), p.Submit("linger"), p.Submit("threads")
	assert.Equal(t, 2, requireLimitFailure(t, p, memory, memoryLimitPattern).Number)
	requireLimitFailure(t, p, forks, `^it had (\d+) processes, over its limits.processes of (40)$`)
	requireLimitFailure(t, p, linger, memoryLimitPattern)
	requireLimitFailure(t, p, threads, memoryLimitPattern)

	grace := p.Submit("grace")
	harness.WaitForValue(t, "stdout", "ready\n", func() string { return p.GetRecord(grace).Stdout })
	p.PostAction("cancel", grace).RequireOK()
	assert.Equal(t, "SIGKILL", p.WaitForResult(grace).Signal)

	p.RunJob("kept")
	p.WriteFile("kept.release", "")
	waitForLogText(t, p, "the kept children of a job were killed")
	otherJob.ReleaseAndRequireRuns(1)
}

func TestLimitsCountNoSharedMemoryTwiceAndNoZombies(t *testing.T) {
	t.Parallel()
	p := startLimitsProject(t, 3, map[string]string{
		"shared":  `share_pages ` + memoryLimitEntry,
		"vfork":   `block_in_vfork ` + memoryLimitEntry,
		"zombies": `leave_zombies "limits": {"processes": 2}`,
	})
	for _, ticket := range []string{p.Submit("shared"), p.Submit("vfork"), p.Submit("zombies")} {
		p.WaitForSuccess(ticket)
	}
}

func TestResidentProgramIsBoundedDuringAndBetweenJobs(t *testing.T) {
	t.Parallel()
	p := startLimitsProject(t, 1, map[string]string{
		"bounded": `serve_jobs "resident": true, ` + memoryLimitEntry,
		"other":   `serve_jobs "resident": true, "limits": {"processes": 1}`,
	})
	otherPID := getResidentPID(t, p, "other")
	requireLimitFailure(t, p, p.Submit("bounded", "exceed"), memoryLimitPattern)

	idlePID := getResidentPID(t, p, "bounded")
	harness.Kill(t, idlePID, syscall.SIGUSR1)
	waitForLogText(t, p, "a resident program died outside a job")

	idlePID = getResidentPID(t, p, "bounded")
	otherJob := p.StartBlockedJob("hold")
	harness.Kill(t, idlePID, syscall.SIGUSR1)
	harness.WaitUntil(t, "the program is killed during the job of another task", func() bool { return !harness.IsAlive(idlePID) })
	otherJob.ReleaseAndRequireRuns(1)
	assert.NotEqual(t, idlePID, getResidentPID(t, p, "bounded"))
	harness.WaitForValue(t, "the count of logged exits", 2, func() int {
		return strings.Count(p.ReadFile(".workaholic/logs/default-1.log"), "a resident program died outside a job")
	})

	p.RunJob("orphan")
	assert.Equal(t, otherPID, getResidentPID(t, p, "other"))
}

func TestThinWorkerReportsAnExceededLimit(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{"forks": {"execFile": "./forks.sh", "limits": {"processes": 2}}}`, Config: harness.Config{"worker.number": 1}})
	p.WriteScript("forks.sh", "sleep 30 & sleep 30 & wait")
	p.StartThinFront("*")
	p.StartThinBoss()
	assert.Equal(t, "it had 3 processes, over its limits.processes of 2", p.WaitForFailure(p.Submit("forks"), "limit").Error)
}
