package execfile

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"workaholic/internal/osutil"
)

// limitSampleInterval gives four samples a second, with a margin for the timer's latency.
const limitSampleInterval = 240 * time.Millisecond

// Limits bound a process tree. A field of 0 is no limit.
type Limits struct {
	MemoryBytes int64
	Processes   int
}

// limitViolation is the result of a sample that exceeded a limit.
type limitViolation struct {
	message    string
	killedPIDs []int
}

// startLimitTimer schedules the first sample. Samples run on the timer's goroutine, so a tree stays bounded
// while the caller polls another Process or blocks on the network. The caller must hold the Runner's mutex.
func (p *Process) startLimitTimer() {
	p.spawnThreadID = osutil.GetThreadID()
	p.limitTimer = time.AfterFunc(limitSampleInterval, p.enforceLimits)
}

// enforceLimits kills the tree if it exceeds a limit, and otherwise schedules the next sample.
func (p *Process) enforceLimits() {
	startedAt := time.Now()
	limits := p.command.Limits
	samples := p.sampleTree()
	p.RecordRSS(sumRSS(samples))
	hasTooManyProcesses := limits.Processes > 0 && len(samples) > limits.Processes
	var usedBytes int64
	if !hasTooManyProcesses && limits.MemoryBytes > 0 {
		usedBytes = p.measureMemory(samples)
	}

	p.runner.mutex.Lock() // also prevents reaping, and so the reuse of a child's PID
	defer p.runner.mutex.Unlock()
	if p.runner.processes[p.pid] != p { // closed during the sample
		return
	}
	if !hasTooManyProcesses && usedBytes <= limits.MemoryBytes {
		p.limitTimer.Reset(max(limitSampleInterval-time.Since(startedAt), limitSampleInterval/2))
		return
	}
	violation := &limitViolation{killedPIDs: osutil.StopTrees(p.listOwnedRoots)}
	if hasTooManyProcesses {
		processCount := max(len(samples), len(osutil.SampleTrees(p.listOwnedRoots(), 0))) // samples ends at the limit
		violation.message = fmt.Sprintf("it had %d processes, over its limits.processes of %d", processCount, limits.Processes)
	} else {
		violation.message = fmt.Sprintf("it used %d bytes of memory, over its limits.memory of %d", usedBytes, limits.MemoryBytes)
	}
	p.violation.Store(violation)
	// Children come first, because the kernel continues a stopped process group when it becomes orphaned.
	for _, pid := range slices.Backward(violation.killedPIDs) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

func (p *Process) sampleTree() []osutil.ProcessUsage {
	p.runner.mutex.Lock()
	roots := p.listOwnedRoots()
	p.runner.mutex.Unlock()
	return osutil.SampleTrees(roots, p.command.Limits.Processes)
}

// measureMemory returns the tree's memory in bytes. It tries the cheap upper bound first, and stops at a value within the limit.
func (p *Process) measureMemory(samples []osutil.ProcessUsage) int64 {
	limit := p.command.Limits.MemoryBytes
	usedBytes := sumRSS(samples)
	if usedBytes > limit { // RSS counts a shared page in each process
		usedBytes = sumUsage(samples, osutil.ProcessUsage.ReadPSS)
	}
	if usedBytes > limit && len(samples) > 1 { // a process that exits during a pass adds its share to those read after it
		usedBytes = sumUsage(p.sampleTree(), osutil.ProcessUsage.ReadPSS)
	}
	return usedBytes
}

func sumRSS(samples []osutil.ProcessUsage) int64 {
	return sumUsage(samples, func(usage osutil.ProcessUsage) int64 { return usage.RSSBytes })
}

func sumUsage(samples []osutil.ProcessUsage, getBytes func(osutil.ProcessUsage) int64) (totalBytes int64) {
	for _, usage := range samples {
		totalBytes += getBytes(usage)
	}
	return totalBytes
}

// listOwnedRoots is Runner.listRoots, except that an orphan without an owner belongs only to the active Process.
// It reads two threads: the one that started p, and the main thread, which adopts the orphans.
// The caller must hold the Runner's mutex.
func (p *Process) listOwnedRoots() []int {
	r, pid := p.runner, os.Getpid()
	children := osutil.ListThreadChildren(pid, p.spawnThreadID)
	if p.spawnThreadID != pid {
		children = append(children, osutil.ListThreadChildren(pid, pid)...)
	}
	if !r.hasMultipleTrees() {
		return children
	}
	isActive := r.findActive() == p
	return slices.DeleteFunc(children, func(child int) bool {
		owner := r.findOwner(child)
		return owner != p && (owner != nil || !isActive)
	})
}

// LimitError describes the limit for which the tree was killed, with the measured value, or is "".
func (p *Process) LimitError() string {
	if violation := p.violation.Load(); violation != nil {
		return violation.message
	}
	return ""
}

// applyViolation ends the linger and grace periods of a tree that was killed for a limit.
func (p *Process) applyViolation() {
	if violation := p.violation.Load(); violation != nil {
		p.killDeadline = time.Now()
		for _, pid := range violation.killedPIDs {
			p.recordSignal(pid)
		}
	}
}
