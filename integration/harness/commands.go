package harness

import (
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"
)

// NewCommand returns a command that runs the binary in the project directory. Pass it to Launch.
func (p *Project) NewCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(p.programPath(), args...)
	cmd.Dir = p.Dir
	raceOptions := "GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(p.directory, "race.log")
	cmd.Env = slices.Concat(buildEnvironment(), []string{raceOptions}, p.Env)
	return cmd
}

// programPath returns the project's symlink to the binary. The path identifies the project's processes.
func (p *Project) programPath() string { return filepath.Join(p.directory, "workaholic") }

// Launch starts cmd and captures its output.
func (p *Project) Launch(cmd *exec.Cmd) *Process {
	p.t.Helper()
	return startProcess(p.t, cmd, p.directory)
}

// Start starts the binary with args and returns immediately.
func (p *Project) Start(args ...string) *Process {
	p.t.Helper()
	return p.Launch(p.NewCommand(args...))
}

// Result is the exit code and output of a finished command.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Run runs the binary with args and waits for it to exit.
func (p *Project) Run(args ...string) Result {
	p.t.Helper()
	process := p.Start(args...)
	return Result{Code: process.Wait(), Stdout: process.Stdout(), Stderr: process.Stderr()}
}

// StartUp starts `up` and waits until it is ready.
func (p *Project) StartUp(flags ...string) *Process {
	p.t.Helper()
	if p.isInThinSuite() {
		return p.startThinUp(flags...)
	}
	up := p.Start(append([]string{"up"}, flags...)...)
	p.waitForFirstWorker(up)
	return p.WaitForReady(up)
}

// StartFront starts `front` and waits until it is ready.
func (p *Project) StartFront(flags ...string) *Process {
	p.t.Helper()
	return p.WaitForReady(p.Start(append([]string{"front"}, flags...)...))
}

// StartBoss starts `boss` and waits until it has a worker.
func (p *Project) StartBoss(flags ...string) *Process {
	p.t.Helper()
	return p.waitForFirstWorker(p.Start(append([]string{"boss"}, flags...)...))
}

// WaitForReady waits until /readyz of the project's front returns 200, and returns process.
func (p *Project) WaitForReady(process *Process) *Process {
	p.t.Helper()
	process.WaitUntil("the front to be ready", func() bool { return p.ProbeStatus("/readyz") == http.StatusOK })
	return process
}

func (p *Project) waitForFirstWorker(boss *Process) *Process {
	p.t.Helper()
	boss.WaitUntil("a worker", func() bool { return len(boss.ListWorkerPIDs()) > 0 })
	return boss
}

// WaitForPID waits until the project file name contains an integer, and returns the first one.
func (p *Project) WaitForPID(name string) int {
	p.t.Helper()
	var pids []int
	WaitUntil(p.t, "a pid in "+name, func() bool {
		pids = parseIntegers(p.ReadFile(name))
		return len(pids) > 0
	})
	return pids[0]
}

// ReadLogs returns the output and log files of all the project's processes, concatenated.
func (p *Project) ReadLogs() string {
	return strings.Join(slices.Collect(maps.Values(readLogs(p.directory))), "\n")
}

// ListProcesses returns the PIDs of the project's roles, jobs, orphans and private Redis.
func (p *Project) ListProcesses() []int { return listProcessesIn(p.directory) }

// WaitForNoProcesses waits until ListProcesses is empty.
func (p *Project) WaitForNoProcesses() {
	p.t.Helper()
	WaitForValue(p.t, "the remaining processes", "", func() string {
		var commands []string
		for _, pid := range p.ListProcesses() {
			commands = append(commands, "["+GetCommandLine(pid)+"]")
		}
		return strings.Join(commands, " ")
	})
}

// KillAllProcesses simulates a power failure. It sends SIGSTOP to all the project's processes before it kills
// them, so that none can react to another's exit.
func (p *Project) KillAllProcesses() {
	p.t.Helper()
	for _, pid := range p.ListProcesses() {
		_ = syscall.Kill(pid, syscall.SIGSTOP)
	}
	require.Empty(p.t, killProcessesIn(p.directory))
}
