package execfile

import (
	"slices"
	"syscall"
	"time"

	"workaholic/internal/osutil"
)

// Terminate sends Command.KillSignal to the whole tree. Poll sends SIGKILL after Command.KillGrace.
// Calls after the first have no effect.
func (p *Process) Terminate() {
	if !p.killDeadline.IsZero() {
		return
	}
	p.killDeadline = time.Now().Add(p.command.KillGrace)
	if p.command.HasInit && !p.HasExited() {
		_ = syscall.Kill(p.pid, p.command.KillSignal)
		return
	}
	sendSignal := p.signalTree
	if p.command.InContainer && !p.HasExited() {
		sendSignal = p.signalContainer
	}
	sendSignal(p.command.KillSignal)
	sendSignal(syscall.SIGCONT) // a stopped process handles no signal until it continues
}

// Kill sends SIGKILL to the whole tree, with no grace period.
func (p *Process) Kill() {
	p.killDeadline = time.Now()
	p.signalTree(syscall.SIGKILL)
}

// ListTree returns the IDs of the tree's processes, parents before children.
func (p *Process) ListTree() []int { return osutil.ListTrees(p.runner.listRoots(p)) }

// signalTree sends signal to each process of the tree exactly once: individually to those that left
// the process group, and then to the group.
func (p *Process) signalTree(signal syscall.Signal) {
	// Once the main process is reaped, its PID may be reused unless the group still has a member.
	groupExists := !osutil.CanListDescendants || !p.HasExited()
	var pids []int
	if signal == syscall.SIGKILL {
		pids = osutil.StopTrees(func() []int { return p.runner.listRoots(p) })
	} else {
		pids = p.ListTree()
	}
	for _, pid := range pids {
		p.recordSignal(pid)
		if getProcessGroup(pid) == p.pid {
			groupExists = true
		} else {
			_ = syscall.Kill(pid, signal)
		}
	}
	if groupExists {
		_ = syscall.Kill(-p.pid, signal)
	}
}

// recordSignal counts pid in Result.TerminatedChildren, unless it is the main process or belongs to a container engine.
func (p *Process) recordSignal(pid int) {
	if pid == p.pid || p.command.InContainer {
		return
	}
	if p.signalledPIDs == nil {
		p.signalledPIDs = map[int]bool{}
	}
	p.signalledPIDs[pid] = true
}

// signalContainer sends signal to the processes inside the container. It skips the engine's own
// processes, which would each forward the signal again, or exit and lose the job's last output.
// A container that a daemon runs is not a descendant; the engine's client then forwards the signal.
func (p *Process) signalContainer(signal syscall.Signal) {
	targets := slices.DeleteFunc(p.ListTree(), func(pid int) bool { return !osutil.IsInChildNamespace(pid) })
	if len(targets) == 0 {
		targets = []int{p.pid}
	}
	for _, pid := range targets {
		_ = syscall.Kill(pid, signal)
	}
}
