package execfile

import (
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"workaholic/internal/osutil"
)

// The indexes of Process.fds. The first two are also the values of Stream.
const (
	stdoutIndex = iota
	stderrIndex
	stdinIndex
	pidFDIndex // readable when the main process has exited
	fdCount
)

const (
	closedFD = -1

	// exitPollInterval is how often Poll checks for an exit that no pidfd would report.
	exitPollInterval = 4 * time.Millisecond

	// keptChildrenPollInterval is how often ReapChildren checks for the exit of the last kept child.
	keptChildrenPollInterval = time.Second
)

// Process is a running process tree: a main process and its descendants.
// It makes progress only while its caller calls Poll.
type Process struct {
	runner           *Runner
	command          *Command
	path             string // the resolved Command.File
	pid              int    // of the main process, and the ID of its process group
	activationNumber int    // Runner.activationCount when this Process last became active

	fds          [fdCount]int
	childFDs     []int // the child's ends of the pipes
	pendingInput []byte
	onOutput     OutputFunc

	exitStatus      *syscall.WaitStatus // nil until the main process is reaped
	isPIDFDReadable bool                // as of the last poll
	cpuTime         time.Duration
	maxRSSBytes     atomic.Int64
	rssSampler      rssSampler
	treeExited      bool
	killDeadline    time.Time // when Poll sends SIGKILL; zero before Terminate or Kill
	hasKeptChildren bool
	lingerDeadline  time.Time    // zero until the main process has exited and left descendants
	signalledPIDs   map[int]bool // the descendants that were sent a signal

	limitTimer    *time.Timer                    // nil without Command.Limits
	spawnThreadID int                            // the parent thread of the main process; set with limitTimer
	violation     atomic.Pointer[limitViolation] // set before the tree is killed for a limit
}

// Result describes how the main process exited.
type Result struct {
	ExitCode   int    // -1 if a signal killed it
	Signal     string // the name of that signal, such as SIGTERM
	CPU        time.Duration
	StartError error  // set if it failed before the script ran, as with `#!/usr/bin/env missing`
	LimitError string // see Process.LimitError

	TerminatedChildren int   // the number of descendants that were sent a signal
	MaxRSSBytes        int64 // the peak RSS of the largest process, or the largest value passed to RecordRSS
}

// Poll transfers input and output for up to timeout, and reaps exited processes. It reports whether
// the job is done: the main process has exited, and its descendants have exited or are kept.
func (p *Process) Poll(timeout time.Duration) (done bool) {
	if p.fds[pidFDIndex] == closedFD && !p.hasKeptChildren {
		timeout = min(timeout, exitPollInterval)
	}
	p.sampleRSSIfDue()
	p.transferIO(timeout)
	p.reap()
	p.applyViolation()

	terminating := !p.killDeadline.IsZero()
	if p.HasExited() && !p.treeExited {
		p.startLinger()
	}
	switch {
	case p.treeExited:
		p.Drain()
		return true
	case !terminating && p.isLingering():
		return false
	case p.HasExited() && p.command.KeepChildren && !terminating:
		p.Drain()
		if p.runner.hasMultipleTrees() {
			p.runner.mutex.Lock()
			p.runner.adoptOrphans(p)
			p.runner.mutex.Unlock()
		}
		p.hasKeptChildren = true
		return true
	case terminating && !time.Now().Before(p.killDeadline):
		p.signalTree(syscall.SIGKILL) // on every call, since a process may have been forking
	case p.HasExited():
		p.Terminate()
	}
	return false
}

// reap reaps the exited children, and updates p.treeExited.
func (p *Process) reap() {
	childrenRemain := p.runner.reapChildren(p)
	if !p.HasExited() {
		return
	}
	if osutil.CanListDescendants {
		p.treeExited = !childrenRemain || (p.runner.hasMultipleTrees() && len(p.runner.listRoots(p)) == 0)
	} else {
		p.treeExited = syscall.Kill(-p.pid, 0) != nil // signal 0 tests whether the process group exists
	}
}

// IsAlive drains the pending output, reaps, and reports whether the main process is still running.
func (p *Process) IsAlive() bool {
	p.Drain()
	p.reap()
	return !p.HasExited() && p.LimitError() == ""
}

// HasExited reports whether the main process has been reaped.
func (p *Process) HasExited() bool { return p.exitStatus != nil }

// Result returns how the main process exited. HasExited must be true.
func (p *Process) Result() Result {
	result := Result{ExitCode: p.exitStatus.ExitStatus(), CPU: p.cpuTime, MaxRSSBytes: p.GetMaxRSS(), TerminatedChildren: len(p.signalledPIDs)}
	result.LimitError = p.LimitError()
	switch {
	case p.exitStatus.Signaled():
		result.Signal = formatSignal(p.exitStatus.Signal())
	case result.ExitCode != 0:
		result.StartError = p.command.validateScript(p.path)
	}
	return result
}

func formatSignal(signal syscall.Signal) string {
	if name := unix.SignalName(signal); name != "" {
		return name
	}
	return signal.String()
}

// HasKeptChildren reports whether the job is done and has left descendants under Command.KeepChildren.
func (p *Process) HasKeptChildren() bool { return p.hasKeptChildren }

// ReapChildren reaps the kept children and passes their output to onOutput, until the last one has
// exited. Without a reader, SIGPIPE would kill them.
func (p *Process) ReapChildren(onOutput OutputFunc) {
	p.onOutput = onOutput
	for !p.treeExited {
		p.Poll(keptChildrenPollInterval)
	}
}

// Close closes the file descriptors, and removes p from its Runner.
func (p *Process) Close() {
	p.runner.mutex.Lock()
	if p.runner.processes[p.pid] == p {
		delete(p.runner.processes, p.pid)
	}
	if p.limitTimer != nil {
		p.limitTimer.Stop()
	}
	p.runner.mutex.Unlock()
	for index := range p.fds {
		p.closeFD(index)
	}
	p.closeChildFDs()
}

func (p *Process) closeChildFDs() {
	for _, fd := range p.childFDs {
		_ = syscall.Close(fd)
	}
	p.childFDs = nil
}

func (p *Process) closeFD(index int) {
	if p.fds[index] != closedFD {
		_ = syscall.Close(p.fds[index])
		p.fds[index] = closedFD
	}
}
