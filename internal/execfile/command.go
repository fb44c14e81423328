// Package execfile runs process trees without a shell: it starts them, transfers their input and
// output, signals them and reaps them. See Runner for the constraints on the calling process.
package execfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// defaultSearchPath applies when Command.Env has no PATH.
const defaultSearchPath = "/usr/bin:/bin"

// Command specifies a program to run, and how to terminate it.
type Command struct {
	File     string // an absolute path, a path relative to Dir, or a name on Env's PATH
	Args     []string
	Dir      string
	Env      []string
	UID, GID *uint32  // nil for those of the current process
	Groups   []uint32 // the supplementary groups, if UID or GID is set

	Stdin        []byte
	Interactive  bool // stdin stays open for Process.WriteInput
	InheritStdio bool // the process gets the stdin, stdout and stderr of the current process, not pipes

	Marker       string         // an environment entry or argument that identifies the command's orphans
	KillSignal   syscall.Signal // sent by Process.Terminate
	KillGrace    time.Duration  // the delay between KillSignal and SIGKILL
	Linger       time.Duration  // how long descendants may outlive the main process before they are terminated or kept
	Limits       Limits         // the tree is killed when it exceeds one
	KeepChildren bool           // descendants may outlive the main process
	InContainer  bool           // File is a container engine's client, and the job runs in its container
	HasInit      bool           // with InContainer: the init process terminates the tree when the client forwards KillSignal
}

// findExecutable resolves name to a path, by the rules of Node.js's child_process.execFile.
func (c *Command) findExecutable(name string) (string, error) {
	if strings.Contains(name, "/") {
		return c.resolvePath(name), nil
	}
	nonExecutablePath := ""
	for dir := range strings.SplitSeq(c.getSearchPath(), ":") {
		path := c.resolvePath(filepath.Join(dir, name))
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			continue
		}
		if isExecutable(path) {
			return path, nil
		}
		nonExecutablePath = path
	}
	if nonExecutablePath != "" {
		return nonExecutablePath, nil // so that the caller reports its permissions
	}
	return "", fmt.Errorf("cannot run %s: it is not found on PATH; install it, or write ./%s for a file in %s", name, name, c.Dir)
}

func (c *Command) getSearchPath() string {
	for _, entry := range c.Env {
		if searchPath, found := strings.CutPrefix(entry, "PATH="); found {
			return searchPath
		}
	}
	return defaultSearchPath
}

// resolvePath resolves a relative path against c.Dir.
func (c *Command) resolvePath(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return c.Dir + "/" + strings.TrimPrefix(path, "./")
}

// buildCredential returns nil if the command runs as the current user and group.
func (c *Command) buildCredential() *syscall.Credential {
	if c.UID == nil && c.GID == nil {
		return nil
	}
	credential := &syscall.Credential{Uid: uint32(os.Getuid()), Gid: uint32(os.Getgid()), Groups: c.Groups}
	if c.UID != nil {
		credential.Uid = *c.UID
	}
	if c.GID != nil {
		credential.Gid = *c.GID
	}
	// An unprivileged process cannot call setgroups. Its groups must never pass to another user.
	credential.NoSetGroups = os.Geteuid() != 0 && int(credential.Uid) == os.Geteuid()
	return credential
}

func isExecutable(path string) bool { return unix.Access(path, unix.X_OK) == nil }
