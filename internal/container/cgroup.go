package container

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"workaholic/internal/worklist"
)

const (
	cgroupRoot = "/sys/fs/cgroup"

	// reservedThreadCount is below initThreadAllowance, since the runtime may start a thread concurrently.
	reservedThreadCount = 12
)

// cgroupMonitor is the init process's view of the limits that the kernel enforces on its container.
type cgroupMonitor struct {
	limits        worklist.Limits
	oomEventsPath string // has the counter oom_kill
	pidsDir       string
}

// newCgroupMonitor returns an error if the container's cgroup lacks one of limits. root is the mount
// point of the cgroups, and membership is the content of /proc/self/cgroup.
func newCgroupMonitor(limits worklist.Limits, root, membership string) (*cgroupMonitor, error) {
	// Under cgroup v1, the engine mounts the container's own cgroup of each controller.
	memoryLimitPath := filepath.Join(root, "memory/memory.limit_in_bytes")
	m := &cgroupMonitor{limits: limits, oomEventsPath: filepath.Join(root, "memory/memory.oom_control"), pidsDir: filepath.Join(root, "pids")}
	if _, err := os.Stat(filepath.Join(root, "cgroup.controllers")); err == nil { // cgroup v2
		_, path, _ := strings.Cut(membership, "0::")
		path, _, _ = strings.Cut(path, "\n")
		m.pidsDir = filepath.Join(root, path)
		memoryLimitPath, m.oomEventsPath = filepath.Join(root, path, "memory.max"), filepath.Join(root, path, "memory.events")
	}
	if !isLimitSet(memoryLimitPath, limits.MemoryBytes) {
		return nil, newUnenforcedError("memory", limits.MemoryBytes, "it is not in "+memoryLimitPath)
	}
	if path := filepath.Join(m.pidsDir, "pids.max"); !isLimitSet(path, getPIDsLimit(limits)) {
		return nil, newUnenforcedError("processes", int64(limits.Processes), "it is not in "+path)
	}
	return m, nil
}

// isLimitSet reports whether limit is 0, or the file at path has a limit that is no higher.
func isLimitSet(path string, limit int64) bool {
	if limit == 0 {
		return true
	}
	value := readCounter(path, "")
	return value > 0 && value <= limit
}

// describeExceededLimit returns the limit that the job has exceeded, or "".
func (m *cgroupMonitor) describeExceededLimit() string {
	if m.limits.MemoryBytes > 0 && readCounter(m.oomEventsPath, "oom_kill ") > 0 {
		return DescribeOOMKill(m.limits)
	}
	if m.limits.Processes == 0 {
		return ""
	}
	if count := readCounter(filepath.Join(m.pidsDir, "pids.current"), "") - countOwnThreads(); count > int64(m.limits.Processes) {
		return fmt.Sprintf("it had %d processes and threads, over its limits.processes of %d", count, m.limits.Processes)
	}
	if readCounter(filepath.Join(m.pidsDir, "pids.events"), "max ") > 0 {
		return fmt.Sprintf("the kernel refused it a process or thread, over its limits.processes of %d", m.limits.Processes)
	}
	return ""
}

// readCounter returns the number after prefix, on the first line of the file at path that starts with prefix, or 0.
func readCounter(path, prefix string) int64 {
	content, _ := os.ReadFile(path)
	for line := range strings.Lines(string(content)) {
		if text, found := strings.CutPrefix(line, prefix); found {
			value, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
			return value
		}
	}
	return 0
}

func countOwnThreads() int64 { return readCounter("/proc/self/status", "Threads:") }

// reserveThreads leaves the Go runtime with idle threads. It aborts the program if it cannot start
// a thread, which is the case while the job is at the container's limit.
func reserveThreads() {
	runtime.GOMAXPROCS(1)
	locked, release := make(chan struct{}), make(chan struct{})
	var goroutines sync.WaitGroup
	for i := 0; i < reservedThreadCount && countOwnThreads() < reservedThreadCount; i++ {
		goroutines.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread() // or the thread would exit with the goroutine
			locked <- struct{}{}
			<-release
		})
		<-locked
	}
	close(release)
	goroutines.Wait() // a thread is idle only once it is unlocked
}
