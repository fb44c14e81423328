package osutil

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// CanListDescendants reports whether SetSubreaper and ListChildren work on this platform.
const CanListDescendants = true

// GetExecutablePath returns a path that executes the current program, even after an upgrade has replaced its file.
func GetExecutablePath() string { return "/proc/self/exe" }

// SetSubreaper makes this process the parent of its orphaned descendants.
func SetSubreaper() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// DisableDumping prevents other processes of the same user, including jobs, from reading this
// process's environment and memory.
func DisableDumping() { _ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

// SetProcessName sets the name that ps shows. The kernel truncates name to 15 bytes.
func SetProcessName(name string) { _ = os.WriteFile("/proc/self/comm", []byte(name), 0) }

// ListChildren returns the PIDs of the children of process pid.
func ListChildren(pid int) []int {
	var children []int
	for _, threadID := range listNumericEntries(fmt.Sprintf("/proc/%d/task", pid)) {
		children = append(children, ListThreadChildren(pid, threadID)...)
	}
	return children
}

// IsInChildNamespace reports whether process pid is in a PID namespace nested in that of the current
// process, and is not the init process of that namespace.
func IsInChildNamespace(pid int) bool {
	pids := listNamespacePIDs(pid)
	return len(pids) > len(listNamespacePIDs(os.Getpid())) && pids[len(pids)-1] != "1"
}

// listNamespacePIDs returns the ID of process pid in each of its PID namespaces, outermost first.
func listNamespacePIDs(pid int) []string {
	return strings.Fields(string(readProcField(pid, "status", "NSpid")))
}

// FindMarkedProcesses returns the running processes for which HasMarker is true. It excludes the
// current process, and the processes named excludedName with their descendants.
func FindMarkedProcesses(marker, excludedName string) []int {
	var marked, excludedRoots []int
	for _, pid := range listNumericEntries("/proc") {
		if string(readProcFile(pid, "comm")) == excludedName+"\n" {
			excludedRoots = append(excludedRoots, pid)
		} else if HasMarker(pid, marker) {
			marked = append(marked, pid)
		}
	}
	excluded := append(ListTrees(excludedRoots), os.Getpid())
	return slices.DeleteFunc(marked, func(pid int) bool { return slices.Contains(excluded, pid) })
}

// SetParentDeathSignal configures attributes so that the child receives SIGKILL when this process
// exits. Starting the child stores in *pidFD a descriptor that becomes readable when the child
// exits, or -1 if the kernel has no pidfds.
func SetParentDeathSignal(attributes *syscall.SysProcAttr, pidFD *int) {
	attributes.Pdeathsig = syscall.SIGKILL
	attributes.PidFD = pidFD
}

// CreatePipe returns the read and write ends of a new close-on-exec pipe.
func CreatePipe() (ends [2]int, err error) {
	err = unix.Pipe2(ends[:], unix.O_CLOEXEC)
	return ends, err
}

// CreateMemoryFile creates an anonymous in-memory file.
func CreateMemoryFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("workaholic", unix.MFD_CLOEXEC)
	return os.NewFile(uintptr(fd), "memory"), err
}

// GetTotalMemory returns the size of the RAM in bytes, or the cgroup's memory limit if that is lower.
func GetTotalMemory() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	total := int64(info.Totalram) * int64(info.Unit)
	for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		content, _ := os.ReadFile(path)
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(content)), 10, 64); err == nil {
			total = min(total, limit)
		}
	}
	return total
}

// SyncFileSystem flushes the pending writes of the file system that contains file.
func SyncFileSystem(file *os.File) error { return unix.Syncfs(int(file.Fd())) }

// ResetSIGCHLD restores the default disposition of SIGCHLD, so that the signal wakes no thread in a
// process that detects exits by other means. os/signal can only ignore the signal, which would
// discard the exit statuses.
func ResetSIGCHLD() {
	const signalSetBytes = 8
	var defaultAction [4]uint64 // a zeroed struct sigaction is SIG_DFL
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGCHLD), uintptr(unsafe.Pointer(&defaultAction)), 0, signalSetBytes, 0, 0)
}

// GetThreadID returns the ID of the calling thread.
func GetThreadID() int { return unix.Gettid() }

// isSameAddressSpace reports whether two processes use one address space.
func isSameAddressSpace(pid, otherPID int) (bool, error) {
	const kcmpVM = 1
	order, _, errno := unix.Syscall6(unix.SYS_KCMP, uintptr(pid), uintptr(otherPID), kcmpVM, 0, 0, 0)
	if errno != 0 {
		return false, errno
	}
	return order == 0, nil
}
