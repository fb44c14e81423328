package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

const sentinelConfig = `bind 127.0.0.1
port %d
requirepass %s
sentinel monitor jobs 127.0.0.1 %d 1
sentinel down-after-milliseconds jobs %d
sentinel failover-timeout jobs 10000
`

// Sentinel is a real redis-sentinel that monitors a primary and its replica.
type Sentinel struct {
	Primary, Replica *Redis // the initial roles; a failover does not swap the fields

	server *Redis
}

// StartSentinel starts the three servers and waits until a failover is possible. A failover begins when the
// primary has been unreachable for downAfterMillis.
func StartSentinel(t testing.TB, downAfterMillis int) *Sentinel {
	t.Helper()
	s := &Sentinel{Primary: StartRedis(t, "--repl-diskless-sync-delay", "0"), server: NewRedis(t)}
	s.Replica = StartRedis(t, "--replicaof", "127.0.0.1", strconv.Itoa(s.Primary.port))
	s.WaitForReplication()
	s.startServer(s.Primary.port, downAfterMillis)
	return s
}

// startServer starts redis-sentinel with flags, and waits until it knows the replica.
func (s *Sentinel) startServer(primaryPort, downAfterMillis int, flags ...string) {
	t := s.server.t
	t.Helper()
	s.server.Password = "sentinel-secret"
	path := filepath.Join(s.server.directory, "sentinel.conf")
	config := fmt.Appendf(nil, sentinelConfig, s.server.port, s.server.Password, primaryPort, downAfterMillis)
	require.NoError(t, os.WriteFile(path, config, 0o600))
	cmd := exec.Command("redis-sentinel", append([]string{path}, flags...)...)
	cmd.Dir = s.server.directory
	s.server.Process = startProcess(t, cmd, s.server.directory)
	s.server.WaitForOutput("+slave")
}

// Config returns the settings for this Sentinel. The first address is a closed port, to exercise the fallback.
func (s *Sentinel) Config() Config {
	return Config{
		"redis.sentinel.master": "jobs", "redis.sentinel.password": s.server.Password,
		"redis.sentinel.addresses": []string{formatLoopbackAddress(ReservePort(s.server.t)), s.server.Address()},
	}
}

// WaitForReplication waits until the replica has applied all earlier writes.
func (s *Sentinel) WaitForReplication() {
	t := s.Primary.t
	t.Helper()
	counter := s.Primary.Do("INCR", "replication-counter")
	WaitUntil(t, "the replica to catch up", func() bool {
		replicated, _ := s.Replica.tryCommand("GET", "replication-counter")
		return fmt.Sprintf("%s", replicated) == fmt.Sprint(counter)
	})
}

// Demote forces a failover while the primary is healthy.
func (s *Sentinel) Demote() {
	s.server.t.Helper()
	s.server.WaitUntil("Sentinel to accept a failover", func() bool {
		_, err := s.server.tryCommand("SENTINEL", "failover", "jobs")
		return err == nil
	})
}

// WaitForFailover waits until Sentinel has promoted the replica.
func (s *Sentinel) WaitForFailover() {
	s.server.t.Helper()
	s.server.WaitForOutput("+switch-master")
}
