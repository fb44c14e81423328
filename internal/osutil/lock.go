package osutil

import (
	"errors"
	"os"
	"syscall"
)

// IsLocked reports whether a running process holds an exclusive flock on the file at path.
func IsLocked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// IsFileAtPath reports whether path still refers to the open file. It does not if the previous
// owner of a lock removed the file after the caller opened it.
func IsFileAtPath(file *os.File, path string) bool {
	fileInfo, err := file.Stat()
	if err != nil {
		return false
	}
	pathInfo, err := os.Stat(path)
	return err == nil && os.SameFile(fileInfo, pathInfo)
}
