package integration

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestRolesConnectToSharedRedis(t *testing.T) {
	t.Parallel()
	cert, key := harness.CreateCertificate(t)
	tlsPort := harness.ReservePort(t)
	redis := harness.StartRedis(t, "--requirepass", "p@ss/word",
		"--tls-port", strconv.Itoa(tlsPort), "--tls-cert-file", cert, "--tls-key-file", key, "--tls-auth-clients", "no")
	redis.Do("ACL", "SETUSER", "jobs", "on", ">user-password", "~wh:*", "resetchannels", "&wh:*", "+@all", "-keys", "-scan", "-config")
	tlsURL := fmt.Sprintf("rediss://:p%%40ss%%2Fword@127.0.0.1:%d/4", tlsPort)

	for db, tc := range []struct {
		name   string
		config harness.Config
	}{
		{"by host and password", harness.Config{"redis.host": "127.0.0.1", "redis.port": redis.Port(), "redis.password": "p@ss/word"}},
		{"by port and user", harness.Config{"redis.port": redis.Port(), "redis.username": "jobs", "redis.password": "user-password", "redis.db": 1}},
		{"by URL", harness.Config{"redis.url": "redis://:p%40ss%2Fword@" + redis.Address() + "/2"}},
		{"by URL with a user", harness.Config{"redis.url": "redis://jobs:user-password@" + redis.Address() + "/3"}},
		{"over TLS", harness.Config{"redis.url": tlsURL}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := harness.New(t, harness.Setup{Config: tc.config, Env: []string{"SSL_CERT_FILE=" + cert}})
			p.StartUp()
			p.RunJob("echo")
			assert.Contains(t, fmt.Sprintf("%s", redis.Do("INFO", "keyspace")), fmt.Sprintf("db%d:", db))
			assert.NoDirExists(t, p.Path(".workaholic/redis"))
		})
	}
	t.Run("an untrusted certificate is rejected", func(t *testing.T) {
		p := harness.New(t, harness.Setup{Config: harness.Config{"redis.url": tlsURL}})
		assertCommandFailed(t, p.Run("up"), "certificate")
	})
	t.Run("the error names a missing password", func(t *testing.T) {
		assertCommandFailed(t, harness.New(t, harness.Setup{Redis: redis}).Run("front"), "redis.password")
	})
}

func TestRedisWithEvictionPolicyIsRejected(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t, "--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru")
	p := harness.New(t, harness.Setup{Redis: redis})
	for _, command := range []string{"up", "boss", "front", "check"} {
		assertCommandFailed(t, p.Run(command), "maxmemory-policy", "allkeys-lru")
	}
	assert.Empty(t, redis.ListKeys())

	redis.Do("CONFIG", "SET", "maxmemory", "0")
	assert.Zero(t, p.Run("check").Code, "Redis evicts nothing without maxmemory")
}

func TestEnvironmentsOnOneRedisAreIsolated(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	staging := harness.New(t, harness.Setup{Redis: redis, Config: harness.Config{"environment": "staging"}, Worklist: `{"echo": {"execFile": "echo"}}`})
	live := harness.New(t, harness.Setup{Redis: redis, Config: harness.Config{"environment": "live"}})
	staging.StartFront()
	live.StartUp()

	waiting := staging.Submit("echo")
	assert.Empty(t, staging.GetStatus(live.RunJob("echo").Ticket))
	assert.Equal(t, "no_worker", staging.GetRecord(waiting).WaitingFor.Code)
	staging.PostJob(harness.Job{Task: "cat"}).RequireError(http.StatusNotFound, "unknown_task")
	for _, key := range redis.ListKeys() {
		assert.Regexp(t, `^wh:\{(staging|live)\}:`, key)
	}
}

func TestPrivateRedisStartsInLongPathWithSpaces(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Directory: strings.Repeat(`a "deep" subdir, it's/`, 10) + "end"})
	up := p.StartUp()
	ticket := p.RunJob("echo").Ticket
	up.Stop()
	assert.Empty(t, p.ListProcesses())
	p.StartUp()
	assert.Equal(t, "end", p.GetStatus(ticket))
}

func TestErrorNamesMissingRedisServer(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{"hold": {"execFile": "./hold.sh"}}`, Env: []string{"PATH=" + t.TempDir()}})
	assertCommandFailed(t, p.Run("up"), "redis-server")
	assertCommandFailed(t, p.Run("check"), "redis-server")
}

func TestRolesWithoutRedisConfigUsePrivateRedisOfUp(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	assertCommandFailed(t, p.Run("boss"), "redis.")
	assertCommandFailed(t, p.Run("front"), "redis.")

	p.StartUp()
	first := p.StartBlockedJob("hold")
	p.StartBoss()
	p.RunJob("echo") // up's own worker is busy

	second := harness.New(t, harness.Setup{Config: harness.Config{"state_dir": p.Path(".workaholic")}})
	require.NoError(t, os.Remove(second.Path("worklist.json")))
	second.StartFront()
	assert.Equal(t, "assigned", second.GetStatus(first.Ticket))
}
