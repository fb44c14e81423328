package harness

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// startCleanupProcess starts a process that cleans up rootDirectory when the test binary exits, even after a
// panic or Ctrl-C. The returned function triggers the cleanup and waits for it.
func startCleanupProcess() (stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self)
	cmd.Env = []string{cleanupDirectoryVar + "=" + rootDirectory, "GORACE=atexit_sleep_ms=0"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return func() {
		_ = stdin.Close()
		_ = cmd.Wait()
	}, nil
}

// runCleanupProcess waits for EOF on stdin, then kills the processes in directory and removes it.
func runCleanupProcess(directory string) {
	_, _ = io.Copy(io.Discard, os.Stdin)
	killProcessesIn(directory)
	_ = os.RemoveAll(directory)
}

// createTestDirectory creates a directory with a short path. When the test ends, every process in the directory is
// killed, and a data race in any of its logs fails the test.
func createTestDirectory(t testing.TB) string {
	t.Helper()
	require.NotEmpty(t, rootDirectory, "TestMain must call harness.Main")
	directory, err := os.MkdirTemp(rootDirectory, "")
	require.NoError(t, err)
	require.NoError(t, os.Chmod(directory, 0o755))
	t.Cleanup(func() {
		if remaining := killProcessesIn(directory); len(remaining) > 0 {
			t.Errorf("cannot kill the processes %v", remaining)
		}
		checkLogs(t, directory)
		_ = os.RemoveAll(directory)
	})
	return directory
}
