package harness

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Process is a program that a test started. It is a process group leader, like a shell job.
type Process struct {
	PID int

	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr string // file paths; pipes would be kept open by descendants that outlive the process
	exited         chan struct{}
}

// startProcess starts cmd with its output in log files under directory, and kills it when the test ends.
// A stream that cmd already has is kept.
func startProcess(t testing.TB, cmd *exec.Cmd, directory string) *Process {
	t.Helper()
	name := filepath.Base(cmd.Path)
	stdout, err := os.CreateTemp(directory, name+"-*.stdout.log")
	require.NoError(t, err)
	stderr, err := os.Create(strings.TrimSuffix(stdout.Name(), "stdout.log") + "stderr.log")
	require.NoError(t, err)
	defer stdout.Close()
	defer stderr.Close()

	cmd.Stdout, cmd.Stderr = cmp.Or[io.Writer](cmd.Stdout, stdout), cmp.Or[io.Writer](cmd.Stderr, stderr)
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	}
	require.NoError(t, cmd.Start())
	p := &Process{PID: cmd.Process.Pid, t: t, cmd: cmd, stdout: stdout.Name(), stderr: stderr.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-p.exited
	})
	return p
}

// Stdout returns what the process has written to stdout so far.
func (p *Process) Stdout() string { return readFileOrEmpty(p.stdout) }

// Stderr returns what the process has written to stderr so far.
func (p *Process) Stderr() string { return readFileOrEmpty(p.stderr) }

// Output returns Stdout followed by Stderr.
func (p *Process) Output() string { return p.Stdout() + p.Stderr() }

// IsRunning reports whether the process has not exited yet.
func (p *Process) IsRunning() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Signal sends signal to the process, but not to its group.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal))
}

// InterruptGroup sends SIGINT to the process group, as Ctrl-C does.
func (p *Process) InterruptGroup() {
	p.t.Helper()
	require.NoError(p.t, syscall.Kill(-p.PID, syscall.SIGINT))
}

// Wait waits for the process to exit and returns its exit code, or -1 if a signal terminated it.
func (p *Process) Wait() int {
	p.t.Helper()
	WaitUntil(p.t, strings.Join(p.cmd.Args, " ")+" to exit", func() bool { return !p.IsRunning() })
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM and requires a clean exit.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	require.Zero(p.t, p.Wait(), "exit code after SIGTERM")
}

// Crash sends SIGKILL to the process, but not to its group, and waits for it to exit.
func (p *Process) Crash() {
	p.t.Helper()
	p.Signal(syscall.SIGKILL)
	p.Wait()
}

// WaitUntil is like the package's WaitUntil, but fails immediately if the process exits.
func (p *Process) WaitUntil(description string, condition func() bool) {
	p.t.Helper()
	WaitUntil(p.t, description, func() bool {
		running := p.IsRunning()
		if condition() {
			return true
		}
		require.True(p.t, running, "the process exited while the test waited for %s", description)
		return false
	})
}

// WaitForOutput waits until the process has written text to stdout or stderr.
func (p *Process) WaitForOutput(text string) {
	p.t.Helper()
	p.WaitUntil("the output "+text, func() bool { return strings.Contains(p.Output(), text) })
}

// ListWorkerPIDs returns the PIDs of a boss's current workers.
func (p *Process) ListWorkerPIDs() []int { return p.listChildrenByCommand("supervised-worker") }

// WaitForWorkers waits until a boss has exactly count workers, and returns their PIDs.
func (p *Process) WaitForWorkers(count int) (workers []int) {
	p.t.Helper()
	WaitForValue(p.t, "the number of workers", count, func() int {
		workers = p.ListWorkerPIDs()
		return len(workers)
	})
	return workers
}

// WaitForFrontPID waits until `up` has started its front, and returns the front's PID.
func (p *Process) WaitForFrontPID() int {
	p.t.Helper()
	var fronts []int
	p.WaitUntil("a front", func() bool {
		fronts = p.listChildrenByCommand("front")
		return len(fronts) == 1
	})
	return fronts[0]
}

func (p *Process) listChildrenByCommand(command string) []int {
	return slices.DeleteFunc(ListChildren(p.PID), func(pid int) bool {
		args := strings.Split(readProcFile(pid, "cmdline"), "\x00")
		return len(args) < 2 || args[1] != command
	})
}
