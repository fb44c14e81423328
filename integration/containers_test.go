package integration

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// containerHost is a project with its own podman storage and temp directory.
type containerHost struct {
	*harness.Project
	t                   *testing.T
	listContainers      func() []string
	listTempDirectories func() []string
}

// newContainerHost replaces IMAGE in the worklist with the "image" field of the test image.
func newContainerHost(t *testing.T, setup harness.Setup) containerHost {
	setup.Worklist = strings.ReplaceAll(setup.Worklist, "IMAGE", `"image": "`+harness.Image+`"`)
	p := harness.New(t, setup)
	return containerHost{Project: p, t: t, listContainers: p.UsePodman(), listTempDirectories: p.UseTempDirectory()}
}

// assertCleanedUp asserts that no container and no temp directory remains.
func (h containerHost) assertCleanedUp() {
	h.t.Helper()
	assert.Empty(h.t, h.listContainers(), "containers")
	assert.Empty(h.t, h.listTempDirectories(), "temp directories")
}

func TestContainerReceivesMountsLimitsAndEnvironment(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	store.Put("job_1.zip", buildZip(t, newRunScriptEntry(`
	  touch "${0%/*}/new" 2>/dev/null || echo bundle read-only
	  touch /shared/new 2>/dev/null || echo mount read-only
	  touch mine && cat /shared/data && id -u
	  grep NoNewPrivs /proc/self/status
	  ls /sys/class/net; find /run /tmp /workaholic -type s
	  cd /sys/fs/cgroup; cat memory.max cpu.max memory/memory.limit_in_bytes cpu/cpu.cfs_quota_us 2>/dev/null | cut -d' ' -f1`)))
	h := newContainerHost(t, harness.Setup{
		Config: store.Config(nil), Env: []string{"WORKER_VARIABLE=hidden", "ftp_proxy=hidden"},
		Worklist: `{
		  "env": {"execFile": "cat", "args": ["/proc/self/environ"], "container": {IMAGE}, "env": {"ONE": " a \"b\" #c", "LINES": "a\nb"}},
		  "job": {"execFile": "run.sh", "bundle": {"name": "job", "version": "1"}, "options": {"uid": 1234},
		          "container": {IMAGE, "memory": "64m", "cpus": 0.5, "network": "none", "mounts": ["shared:/shared:ro"]}}
		}`,
	})
	h.WriteFile("shared/data", "from the host\n")
	h.StartUp()

	assert.Equal(t, []string{"bundle read-only", "mount read-only", "from the host", "1234", "NoNewPrivs:\t1", "lo", "67108864", "50000"},
		splitLines(h.RunJob("job").Stdout))
	record := h.RunJob("env")
	assert.Subset(t, strings.Split(record.Stdout, "\x00"),
		[]string{`ONE= a "b" #c`, "LINES=a\nb", "WORKAHOLIC_TICKET=" + record.Ticket, "WORKAHOLIC_TASK=env", "WORKAHOLIC_ATTEMPT=1"})
	assert.NotContains(t, record.Stdout, "hidden")
	h.assertCleanedUp()
}

func TestContainerJobBehavesLikeHostJob(t *testing.T) {
	t.Parallel()
	h := newContainerHost(t, harness.Setup{Worklist: `{
	  "cat":     {"execFile": "cat", "container": {IMAGE}},
	  "printf":  {"execFile": "printf", "args": ["[%s]"], "container": {IMAGE}},
	  "write-first":   {"execFile": "sh", "args": ["-c", "head -c 1000000 /dev/zero; wc -c >/dev/stderr"], "options": {"uid": 1234}, "container": {IMAGE}},
	  "exit":    {"execFile": "sh", "args": ["-c", "echo '{\"rows\": 3}' >$WORKAHOLIC_MESSAGE_FILE; echo Error: from the job >&2; exit $1", "sh"],
	              "messageFile": true, "container": {IMAGE}},
	  "image":   {"execFile": "true", "container": {"image": "localhost/absent"}},
	  "cwd":  {"execFile": "true", "options": {"cwd": "/bin/busybox/absent"}, "container": {IMAGE}},
	  "program": {"execFile": "/bin/absent", "container": {IMAGE}}
	}`})
	h.StartUp()

	// Ctrl-P Ctrl-Q would detach an engine's client.
	for _, input := range []string{"\x00\xff\r\n\x10\x11" + generateRandomData(500_000), "\x10"} {
		ticket := h.SubmitJob(harness.Job{Task: "cat", InputBase64: []byte(input)})
		assert.Equal(t, len(input), h.WaitForSuccess(ticket).StdoutBytes)
		assert.Zero(t, strings.Compare(input, h.Get("/work/output?ticket="+ticket).Body))
	}
	assert.Empty(t, h.RunJob("cat").Stdout)
	unreadInput := h.WaitForSuccess(h.SubmitJob(harness.Job{Task: "printf", Argument: []string{"--rm", "", "$a b"}, Input: strings.Repeat("x", 1<<20)}))
	assert.Equal(t, "[--rm][][$a b]", unreadInput.Stdout)
	assert.Empty(t, unreadInput.Stderr)
	lateRead := h.WaitForSuccess(h.SubmitJob(harness.Job{Task: "write-first", Input: strings.Repeat("x", 1<<20)}))
	assert.Equal(t, 1_000_000, lateRead.StdoutBytes)
	assert.Equal(t, "1048576\n", lateRead.Stderr)

	record := h.WaitForFailure(h.Submit("exit", "125"), "exit") // the exit code of podman's own failures
	assert.Equal(t, new(125), record.ExitCode)
	assert.Equal(t, "Error: from the job\n", record.Stderr)
	assert.JSONEq(t, `{"rows": 3}`, string(record.Message))
	assert.Regexp(t, "localhost/absent.*image not known", h.WaitForFailure(h.Submit("image"), "spawn").Error)
	assert.Contains(t, h.WaitForFailure(h.Submit("cwd"), "spawn").Error, "/bin/busybox")
	assert.Regexp(t, "/bin/absent: the file does not exist; check execFile", h.WaitForFailure(h.Submit("program"), "spawn").Error)
	h.assertCleanedUp()
}

func TestMissingContainerEngineFailsWithSpawnError(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Redis: harness.StartRedis(t), Env: []string{"PATH=" + t.TempDir()},
		Worklist: `{"job": {"execFile": "true", "container": {"image": "localhost/absent"}}}`,
	})
	listTempDirectories := p.UseTempDirectory()
	assertCommandFailed(t, p.Run("check"), "podman or docker")
	p.StartUp()
	assert.Contains(t, p.WaitForFailure(p.Submit("job"), "spawn").Error, "cannot find podman or docker")
	assert.Empty(t, listTempDirectories())
}

// signalTrappingWorklist has the task "job", whose process and child each print a line on SIGHUP
// and keep running. Its second attempt exits when the file shared/release exists.
const signalTrappingWorklist = `{
  "job":     {"execFile": "/shared/job.sh", "killGraceSeconds": 1.5, "options": {"killSignal": "SIGHUP"},
              "responseTimeoutSeconds": 600, "container": {IMAGE, "mounts": ["shared:/shared"]}},
  "timeout": {"execFile": "sleep", "args": ["600"], "options": {"timeout": 500}, "killGraceSeconds": 1, "container": {IMAGE}}
}`

func newSignalTrappingHost(t *testing.T) containerHost {
	return newContainerHost(t, harness.Setup{Redis: harness.StartRedis(t), Worklist: signalTrappingWorklist, Scripts: map[string]string{"shared/job.sh": `
	  if [ "$WORKAHOLIC_ATTEMPT" = 2 ]; then echo 1 >/shared/retried; until [ -e /shared/release ]; do sleep 0.05; done; exit 0; fi
	  trap 'echo job' HUP
	  (trap 'echo child' HUP; echo 1 >/shared/ready; while :; do sleep 600 & wait; done) &
	  while :; do wait; done`}})
}

// startJob submits "job", waits until it runs, and returns its ticket and its pids.
func (h containerHost) startJob(boss *harness.Process) (ticket string, pids []int) {
	h.t.Helper()
	ticket = h.Submit("job")
	h.WaitForPID("shared/ready")
	require.Len(h.t, h.listContainers(), 1)
	require.Len(h.t, h.listTempDirectories(), 1)
	pids = slices.DeleteFunc(harness.ListDescendants(boss.PID), func(pid int) bool { return !strings.Contains(harness.GetCommandLine(pid), "job.sh") })
	require.NotEmpty(h.t, pids)
	return ticket, pids
}

func TestCancelAndTimeoutLeaveNoContainer(t *testing.T) {
	t.Parallel()
	h := newSignalTrappingHost(t)
	ticket, pids := h.startJob(h.StartUp())
	h.PostAction("cancel", ticket).RequireOK()
	assert.ElementsMatch(t, []string{"job", "child"}, splitLines(h.WaitForFailure(ticket, "cancelled").Stdout), "each process must receive the signal once")
	assert.False(t, slices.ContainsFunc(pids, harness.IsAlive))
	h.assertCleanedUp()

	h.WaitForFailure(h.Submit("timeout"), "timeout")
	h.assertCleanedUp()
}

func TestKillLeavesNoContainer(t *testing.T) {
	t.Parallel()
	for name, kill := range map[string]func(containerHost, *harness.Process){
		"worker": func(h containerHost, boss *harness.Process) {
			harness.Kill(h.t, boss.WaitForWorkers(1)[0], syscall.SIGKILL)
		},
		"boss": func(h containerHost, boss *harness.Process) {
			worker := boss.WaitForWorkers(1)[0]
			boss.Crash()
			harness.WaitForExit(h.t, worker)
			h.assertCleanedUp()
			h.StartBoss()
		},
		"both": func(h containerHost, boss *harness.Process) {
			worker := boss.WaitForWorkers(1)[0]
			boss.Signal(syscall.SIGSTOP)
			harness.Kill(h.t, worker, syscall.SIGKILL)
			boss.Crash()
			h.StartBoss()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newSignalTrappingHost(t)
			h.StartFront()
			boss := h.StartBoss()
			ticket, pids := h.startJob(boss)
			kill(h, boss)
			h.WaitForPID("shared/retried")
			assert.False(t, slices.ContainsFunc(pids, harness.IsAlive), "the old run must be dead before the new one starts")
			assert.Len(t, h.listContainers(), 1)
			h.WriteFile("shared/release", "")
			h.WaitForSuccess(ticket)
			h.assertCleanedUp()
		})
	}
}

func TestBossRemovesContainerWithoutPassingSecretsToEngine(t *testing.T) {
	t.Parallel()
	binDirectory := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(binDirectory, "podman"), []byte(`#!/bin/sh
	  case $1 in
	  start) echo $$ >"$RECORD_DIRECTORY/started"; exec sleep 600;;
	  rm) env >"$RECORD_DIRECTORY/removal";;
	  esac`), 0o700))
	p := harness.New(t, harness.Setup{
		Env:      []string{"PATH=" + binDirectory + ":" + os.Getenv("PATH"), "RECORD_DIRECTORY=" + binDirectory, "WORKAHOLIC_REDIS_SENTINEL_PASSWORD=s3cr3t"},
		Worklist: `{"job": {"execFile": "true", "lostRetryCount": 0, "responseTimeoutSeconds": 600, "container": {"image": "any"}}}`,
	})
	worker := p.StartUp().WaitForWorkers(1)[0]
	ticket := p.Submit("job")
	harness.WaitUntil(t, "the container to start", func() bool {
		_, err := os.Stat(filepath.Join(binDirectory, "started"))
		return err == nil
	})
	harness.Kill(t, worker, syscall.SIGKILL)
	p.WaitForFailure(ticket, "lost")

	environment, err := os.ReadFile(filepath.Join(binDirectory, "removal"))
	require.NoError(t, err)
	environmentContains := func(text string) bool { return strings.Contains(string(environment), text) }
	assert.True(t, environmentContains("RECORD_DIRECTORY="), "the engine needs the rest of the environment")
	assert.False(t, environmentContains("s3cr3t"), "the engine received a secret")
}
