// Package queuetest starts a real Redis server for unit tests.
// The environment variable TEST_REDIS_SERVER overrides the executable.
package queuetest

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"workaholic/internal/config"
)

const (
	socketName   = "redis.sock"
	startTimeout = time.Minute
	pollInterval = 5 * time.Millisecond
)

// StartRedis starts an empty server that is killed when the test ends, and returns its settings.
func StartRedis(t *testing.T) config.Redis {
	t.Helper()
	executable := cmp.Or(os.Getenv("TEST_REDIS_SERVER"), "redis-server")
	server := exec.Command(executable, "--port", "0", "--unixsocket", socketName, "--save", "")
	server.Dir = t.TempDir()
	require.NoError(t, server.Start(), "install Redis, or set TEST_REDIS_SERVER")
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})

	socketPath := filepath.Join(server.Dir, socketName)
	require.Eventually(t, func() bool {
		_, err := os.Stat(socketPath)
		return err == nil
	}, startTimeout, pollInterval, "Redis did not create its socket")
	return config.Redis{Socket: socketPath, TicketTTL: time.Hour}
}
