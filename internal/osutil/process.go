package osutil

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// ExitInfo describes a reaped child process.
type ExitInfo struct {
	PID    int
	Status syscall.WaitStatus
	CPU    time.Duration // user plus system time

	MaxRSSBytes  int64 // the largest peak RSS of the process and of the descendants that it waited for
	FaultedBytes int64 // one page for each of their page faults
}

// ReapChildren reaps every child that has exited and calls onExit for each, without blocking. It
// reports whether any child remains; a subreaper without children has no descendants either.
// It consumes the exit statuses that os/exec waits for, so a process must use only one of the two.
func ReapChildren(onExit func(ExitInfo)) (childrenRemain bool) {
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, &usage)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if pid <= 0 {
			return err == nil
		}
		cpuTime := time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		onExit(ExitInfo{
			PID: pid, Status: status, CPU: cpuTime, MaxRSSBytes: usage.Maxrss * maxRSSUnitBytes,
			FaultedBytes: (usage.Minflt + usage.Majflt) * int64(os.Getpagesize()),
		})
	}
}

// ListTrees appends all descendants of roots to roots, parents before children, and returns the result.
func ListTrees(roots []int) []int {
	pids := roots
	for i := 0; i < len(pids); i++ { // pids grows during the loop
		pids = append(pids, ListChildren(pids[i])...)
	}
	return pids
}

// StopTrees sends SIGSTOP to the processes that listRoots returns and to their descendants, and returns
// them, parents before children. It stops a process before it lists its children, and repeats until a pass
// finds no new process, so that a tree that is forking can then be killed whole.
func StopTrees(listRoots func() []int) (stopped []int) {
	const maxPasses = 20 // a process of another user cannot be stopped, and may fork forever
	isStopped := map[int]bool{}
	for range maxPasses {
		previousCount := len(stopped)
		for level := listRoots(); len(level) > 0; {
			for _, pid := range level {
				if !isStopped[pid] {
					_ = syscall.Kill(pid, syscall.SIGSTOP)
					isStopped[pid] = true
					stopped = append(stopped, pid)
				}
			}
			var children []int
			for _, pid := range level {
				children = append(children, ListChildren(pid)...)
			}
			level = children
		}
		if len(stopped) == previousCount {
			break
		}
	}
	return stopped
}

// KillTrees sends SIGKILL to roots and their descendants.
func KillTrees(roots []int) {
	for _, pid := range ListTrees(roots) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

// SetCloseOnExec sets close-on-exec on every open file descriptor except the standard three, so that
// children do not receive the descriptors that this process inherited.
func SetCloseOnExec() {
	for _, fd := range listNumericEntries("/dev/fd") {
		if fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

// HasMarker reports whether an environment entry or a command-line argument of process pid starts with marker.
func HasMarker(pid int, marker string) bool {
	entries := slices.Concat([]byte{0}, readProcFile(pid, "environ"), readProcFile(pid, "cmdline"))
	return bytes.Contains(entries, []byte("\x00"+marker))
}

// listNumericEntries returns the names in dir that are decimal integers.
func listNumericEntries(dir string) []int {
	entries, _ := os.ReadDir(dir)
	var numbers []int
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}
