package osutil

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// CanListDescendants reports whether SetSubreaper and ListChildren work on this platform.
const CanListDescendants = false

// GetExecutablePath returns a path that executes the current program.
func GetExecutablePath() string {
	path, _ := os.Executable()
	return path
}

// SetSubreaper is a no-op: macOS has no subreapers.
func SetSubreaper() {}

// DisableDumping is a no-op on macOS.
func DisableDumping() {}

// SetProcessName is a no-op on macOS.
func SetProcessName(string) {}

// ListChildren always returns nil on macOS.
func ListChildren(int) []int { return nil }

// IsInChildNamespace always returns false: macOS has no PID namespaces.
func IsInChildNamespace(int) bool { return false }

// FindMarkedProcesses always returns nil on macOS.
func FindMarkedProcesses(_, _ string) []int { return nil }

// SetParentDeathSignal sets *pidFD to -1: macOS has neither parent death signals nor pidfds.
func SetParentDeathSignal(_ *syscall.SysProcAttr, pidFD *int) { *pidFD = -1 }

// CreatePipe returns the read and write ends of a new close-on-exec pipe.
func CreatePipe() (ends [2]int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := unix.Pipe(ends[:]); err != nil {
		return ends, err
	}
	unix.CloseOnExec(ends[0])
	unix.CloseOnExec(ends[1])
	return ends, nil
}

// CreateMemoryFile creates an anonymous file.
func CreateMemoryFile() (*os.File, error) {
	file, err := os.CreateTemp("", "workaholic")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// GetTotalMemory returns the size of the RAM in bytes.
func GetTotalMemory() int64 {
	total, _ := unix.SysctlUint64("hw.memsize")
	return int64(total)
}

// SyncFileSystem flushes the pending writes of every file system.
func SyncFileSystem(*os.File) error { return unix.Sync() }

// ResetSIGCHLD is a no-op on macOS.
func ResetSIGCHLD() {}

// GetThreadID always returns 0 on macOS.
func GetThreadID() int { return 0 }

func isSameAddressSpace(_, _ int) (bool, error) { return false, unix.ENOSYS }
