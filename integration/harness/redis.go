package harness

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"
)

// Redis is a real server on loopback, to be shared by projects. Its data survives Crash and Stop.
type Redis struct {
	*Process
	Password string   // used by the methods of Redis to authenticate
	Env      []string // added to the server's environment

	t         testing.TB
	port      int
	directory string
	flags     []string
}

// NewRedis reserves a port and a data directory, but does not start the server. flags are passed to redis-server,
// as in "--maxmemory", "8mb".
func NewRedis(t testing.TB, flags ...string) *Redis {
	t.Helper()
	r := &Redis{t: t, port: ReservePort(t), directory: createTestDirectory(t), flags: flags}
	if index := slices.Index(flags, "--requirepass"); index >= 0 {
		r.Password = flags[index+1]
	}
	return r
}

// StartRedis creates a server with NewRedis and starts it.
func StartRedis(t testing.TB, flags ...string) *Redis {
	t.Helper()
	r := NewRedis(t, flags...)
	r.Start()
	return r
}

// Port returns the server's TCP port.
func (r *Redis) Port() int { return r.port }

// Address returns the server's host:port.
func (r *Redis) Address() string { return formatLoopbackAddress(r.port) }

// Start starts or restarts the server and waits until it has loaded its data.
func (r *Redis) Start() {
	r.t.Helper()
	// The append-only file is written before each reply, so it needs no fsync to survive a killed process.
	cmd := exec.Command(redisServerPath, append([]string{
		"--bind", "127.0.0.1", "--port", strconv.Itoa(r.port),
		"--save", "", "--appendonly", "yes", "--appendfsync", "no",
	}, r.flags...)...)
	cmd.Dir = r.directory
	cmd.Env = append(buildEnvironment(), r.Env...)
	r.Process = startProcess(r.t, cmd, r.directory)
	r.WaitUntil("Redis to accept commands", func() bool {
		_, err := r.tryCommand("DBSIZE")
		return err == nil
	})
}

func (r *Redis) tryCommand(command string, args ...any) (any, error) {
	conn, err := redis.Dial("tcp", r.Address(), redis.DialPassword(r.Password), redis.DialReadTimeout(DefaultTimeout))
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	return conn.Do(command, args...)
}

// Do runs a command that must succeed.
func (r *Redis) Do(command string, args ...any) any {
	r.t.Helper()
	reply, err := r.tryCommand(command, args...)
	require.NoError(r.t, err)
	return reply
}

// ListKeys lists every key of database 0.
func (r *Redis) ListKeys() []string {
	r.t.Helper()
	keys, err := redis.Strings(r.tryCommand("KEYS", "*"))
	require.NoError(r.t, err)
	slices.Sort(keys)
	return keys
}

// GetInfo returns an integer field of INFO, such as "used_memory".
func (r *Redis) GetInfo(field string) int {
	r.t.Helper()
	info, err := redis.String(r.tryCommand("INFO"))
	require.NoError(r.t, err)
	return parseInfoField(r.t, info, field)
}

func parseInfoField(t testing.TB, info, field string) int {
	t.Helper()
	_, rest, found := strings.Cut(info, "\n"+field+":")
	require.True(t, found, "INFO has no %s", field)
	return parseIntegers(rest)[0]
}

// WaitForIdleWorkers waits until at least count clients are blocked, as idle workers are in BLPOP.
func (r *Redis) WaitForIdleWorkers(count int) {
	r.t.Helper()
	WaitUntil(r.t, "idle workers", func() bool { return r.GetInfo("blocked_clients") >= count })
}
