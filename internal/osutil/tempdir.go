package osutil

import (
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// largeTempRoot is on a disk by convention, whereas /tmp is often in memory.
const largeTempRoot = "/var/tmp"

// CreateTempDir creates a temporary directory that only the current user can access. Its name
// contains label and ownerID, by which a boss finds it after the worker has died.
func CreateTempDir(ownerID, label string) (string, error) {
	return createTempDirIn(os.TempDir(), ownerID, label)
}

// CreateLargeTempDir is CreateTempDir for large files. Unless TMPDIR is set, it prefers /var/tmp.
func CreateLargeTempDir(ownerID, label string) (dir string, err error) {
	for _, root := range listTempRoots() {
		if dir, err = createTempDirIn(root, ownerID, label); err == nil {
			break
		}
	}
	return dir, err
}

// listTempRoots returns the possible parents of a temporary directory, with the best for large files first.
func listTempRoots() []string {
	if os.Getenv("TMPDIR") == "" {
		return []string{largeTempRoot, os.TempDir()}
	}
	return []string{os.TempDir()}
}

func createTempDirIn(root, ownerID, label string) (string, error) {
	dir, err := os.MkdirTemp(root, formatTempDirPrefix(ownerID)+label+"-")
	if err != nil {
		return "", fmt.Errorf("cannot create a temporary directory: %w", err)
	}
	return dir, nil
}

// RemoveTempDir removes dir, even if it contains read-only directories. It logs a failure.
func RemoveTempDir(dir string) {
	if err := os.RemoveAll(dir); err == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	if err := os.RemoveAll(dir); err != nil {
		slog.Warn("cannot remove a directory; if a container's user owns its files, set options.uid to the worker's",
			"directory", dir, "error", err)
	}
}

// LockTempDir excludes dir from ListTempDirs until unlock is called or this process exits.
func LockTempDir(dir string) (unlock func()) {
	file, err := os.Open(dir)
	if err != nil {
		return func() {}
	}
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	return func() { _ = file.Close() }
}

// ListTempDirs returns the unlocked temporary directories of ownerID.
// The ID of a boss matches the directories of all its workers.
func ListTempDirs(ownerID string) []string {
	prefix := formatTempDirPrefix(ownerID)
	var dirs []string
	for _, root := range listTempRoots() {
		entries, _ := os.ReadDir(root)
		for _, entry := range entries {
			dir := filepath.Join(root, entry.Name())
			if strings.HasPrefix(entry.Name(), prefix) && !IsLocked(dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

func formatTempDirPrefix(ownerID string) string {
	return "workaholic-" + strings.ReplaceAll(ownerID, "/", "-") + "-"
}
