package instance

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"workaholic/internal/osutil"
)

// LockPIDFile retries a contended lock: its owner may not have written its PID yet, or may be a
// brief probe by osutil.IsLocked.
const (
	lockRetryDelay        = 5 * time.Millisecond
	maxLockRetriesWithPID = 2
	maxLockRetries        = 50
)

// LockedError reports that a running process has locked a pid file.
type LockedError struct {
	Path string
	PID  int // 0 if the file contains no PID
}

// Error implements the error interface.
func (e *LockedError) Error() string {
	return fmt.Sprintf("already running as pid %d, which holds %s; stop it, or replace it with --force", e.PID, e.Path)
}

// PIDFile is an exclusively locked file that contains a process ID.
type PIDFile struct {
	*os.File
}

// LockPIDFile creates, locks and truncates the file at path.
// It returns a *LockedError if another process holds the lock.
func LockPIDFile(path string) (*PIDFile, error) {
	for attempt := 1; ; attempt++ {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
		if err != nil {
			return nil, fmt.Errorf("cannot open the pid file: %w", err)
		}
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil && osutil.IsFileAtPath(file, path) {
			return &PIDFile{file}, file.Truncate(0)
		}
		_ = file.Close()

		switch {
		case err == nil:
			// The previous owner removed the file that was opened. Create a new one.
		case errors.Is(err, syscall.EWOULDBLOCK):
			pid := ReadPID(path)
			if (pid > 0 && attempt > maxLockRetriesWithPID) || attempt > maxLockRetries {
				return nil, &LockedError{Path: path, PID: pid}
			}
			time.Sleep(lockRetryDelay)
		default:
			return nil, fmt.Errorf("cannot lock %s: %w", path, err)
		}
	}
}

// WritePID writes pid to the file.
func (f *PIDFile) WritePID(pid int) error {
	_, err := f.WriteAt([]byte(strconv.Itoa(pid)+"\n"), 0)
	return err
}

// Release removes and unlocks the file. It is idempotent.
func (f *PIDFile) Release() {
	if osutil.IsFileAtPath(f.File, f.Name()) {
		_ = os.Remove(f.Name())
	}
	_ = f.Close()
}

// ReadPID returns the process ID in the file at path, or 0 if there is none.
func ReadPID(path string) int {
	content, _ := os.ReadFile(path)
	pid, _ := strconv.Atoi(strings.TrimSpace(string(content)))
	return max(pid, 0)
}
