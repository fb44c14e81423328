package integration

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const aclPassword = "acl-secret"

// runRedisLine runs a command whose arguments are separated by white space.
func runRedisLine(redis *harness.Redis, line string) {
	fields := strings.Fields(line)
	var args []any
	for _, field := range fields[1:] {
		args = append(args, field)
	}
	redis.Do(fields[0], args...)
}

// newProjectWithACL creates a user with every permission and then rules, and a project that connects as that user.
func newProjectWithACL(t *testing.T, redis *harness.Redis, username, rules string) *harness.Project {
	t.Helper()
	runRedisLine(redis, "ACL SETUSER "+username+" on >"+aclPassword+" ~* allchannels +@all "+rules)
	return harness.New(t, harness.Setup{Redis: redis, Config: harness.Config{"redis.username": username, "redis.password": aclPassword}})
}

func TestCheckAndStartupNameMissingRedisPermission(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	for username, testCase := range map[string]struct{ rules, expected string }{
		"no-channels":      {"resetchannels", "`+subscribe &wh:{default}:*`"},
		"one-channel":      {"resetchannels &wh:{default}:ticket", "`+subscribe &wh:{default}:*`"},
		"other-keys":       {"resetkeys ~wh:{staging}:*", "`+get ~wh:{default}:*`"},
		"no-scripting":     {"-@scripting", "`+eval ~wh:{default}:*`"},
		"no-evalsha":       {"-evalsha", "`+evalsha`"},
		"no-info":          {"-info", "`+info`"},
		"no-time":          {"-time", "`+time`"},
		"no-publish":       {"-publish", "`+publish`"},
		"no-blocking":      {"-@blocking", "`+blpop ~wh:{default}:*`"},
		"no-streams":       {"-@stream", "`+xadd +xdel +xlen +xrange +xrevrange +xtrim`"},
		"READONLY-by-name": {"-@write", "`+del ~wh:{default}:*`"},
	} {
		t.Run(username, func(t *testing.T) {
			p := newProjectWithACL(t, redis, username, testCase.rules)
			result := p.Run("check")
			assertCommandFailed(t, result, "ACL", testCase.expected)
			assert.NotContains(t, result.Stderr, aclPassword)
			require.False(t, t.Failed(), "a role would not exit")
			for _, role := range []string{"boss", "front", "up"} {
				assertCommandFailed(t, p.Run(role), "ACL", testCase.expected)
			}
			assert.Empty(t, redis.ListKeys())
		})
	}
	t.Run("no-select", func(t *testing.T) {
		p := newProjectWithACL(t, redis, "no-select", "-select")
		p.Configure(harness.Config{"redis.db": 1})
		result := p.Run("check")
		assertCommandFailed(t, result, "ACL", "'select'")
		assert.NotContains(t, result.Stderr, "+get")
	})
}

func TestCheckNamesDisabledRedisCommand(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"INFO", "XADD"} {
		p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t, "--rename-command", command, "RENAMED")})
		assertCommandFailed(t, p.Run("check"), "rejects "+command, "rename-command")
	}
}

func TestFullRedisPassesCheckAndStartup(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis})
	redis.Do("CONFIG", "SET", "maxmemory", "1")
	result := p.Run("check")
	assert.Zero(t, result.Code, result.Stderr)
	assert.Contains(t, result.Stderr, "Warning: Redis")
	assert.Empty(t, redis.ListKeys())
	assert.Empty(t, redis.Do("PUBSUB", "CHANNELS"))

	assertCommandFailed(t, newProjectWithACL(t, redis, "jobs", "resetchannels").Run("check"), "+subscribe")

	p.StartFront()
	p.PostJob(harness.Job{Task: "echo"}).RequireError(http.StatusServiceUnavailable, "redis_full")
}

func TestUnwritableRedisIsNamedAndAwaited(t *testing.T) {
	t.Parallel()
	replicaOf := "REPLICAOF 127.0.0.1 " + strconv.Itoa(harness.ReservePort(t))
	for name, testCase := range map[string]struct{ denyWrites, allowWrites, expected string }{
		"replica":          {replicaOf, "REPLICAOF NO ONE", "read-only replica"},
		"too few replicas": {"CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0", "min-replicas-to-write"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redis := harness.StartRedis(t)
			p := harness.New(t, harness.Setup{Redis: redis})
			runRedisLine(redis, testCase.denyWrites)
			assertCommandFailed(t, p.Run("check"), testCase.expected)
			require.False(t, t.Failed(), "a role would not log the cause")

			up := p.Start("up")
			up.WaitForOutput(testCase.expected)
			runRedisLine(redis, testCase.allowWrites)
			p.WaitForReady(up)
			p.RunJob("echo")
		})
	}
}

func TestReadinessRequiresWritableRedis(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := newProjectWithACL(t, redis, "jobs", "")
	p.StartFront()
	for name, testCase := range map[string]struct{ denyWrites, allowWrites, expected string }{
		"demoted primary":   {"REPLICAOF 127.0.0.1 " + strconv.Itoa(harness.ReservePort(t)), "REPLICAOF NO ONE", "read-only replica"},
		"too few replicas":  {"CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0", "min-replicas-to-write"},
		"writes revoked":    {"ACL SETUSER jobs -@write", "ACL SETUSER jobs +@all", "ACL"},
		"scripting revoked": {"ACL SETUSER jobs -@scripting", "ACL SETUSER jobs +@all", "ACL"},
	} {
		t.Run(name, func(t *testing.T) {
			p := p.WithTest(t)
			require.Equal(t, http.StatusOK, p.ProbeStatus("/readyz"))
			runRedisLine(redis, testCase.denyWrites)
			defer runRedisLine(redis, testCase.allowWrites)
			assert.Contains(t, p.Get("/readyz").RequireError(http.StatusServiceUnavailable, "redis_unavailable"), testCase.expected)
			assert.Equal(t, http.StatusOK, p.ProbeStatus("/healthz"))
		})
	}
	p.Submit("echo")
}

func TestDocumentedACLPermitsJobLifecycle(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	runRedisLine(redis, readDocsExample(t, "production.md", "redis"))
	p := harness.New(t, harness.Setup{
		Redis:  redis,
		Config: harness.Config{"redis.username": "workaholic", "redis.db": 1},
		Env:    []string{"WORKAHOLIC_REDIS_PASSWORD=PASSWORD"},
		Worklist: `{
			"echo": {"execFile": "echo"},
			"hold": {"execFile": "./hold.sh"},
			"fail": {"execFile": "false", "retryCount": 1, "retryDelaySeconds": 0, "onError": "echo"}
		}`,
	})
	mustRun(t, p, "check")
	up := p.StartUp()

	assert.Equal(t, "hello", runAndGetStdout(t, p, "run", "echo", "hello"))
	failed := p.Submit("fail")
	assert.Len(t, p.WaitForResult(failed).Attempts, 1)
	job := p.StartBlockedJob("hold")
	p.PostAction("cancel", job.Ticket).RequireOK()
	p.WaitForFailure(job.Ticket, "cancelled")
	p.PostAction("retry", job.Ticket).RequireOK()
	job.Release()
	p.WaitForSuccess(job.Ticket)
	p.PostAction("delete", failed).RequireOK()
	for _, path := range []string{"/work/list", "/tasks", "/workers", "/metrics"} {
		assert.Equal(t, http.StatusOK, p.ProbeStatus(path), path)
	}
	up.Stop()

	assert.Empty(t, redis.Do("ACL", "LOG"), "Redis denied a command")
}

func TestDocumentedACLWorksOnRedisCluster(t *testing.T) {
	t.Parallel()
	cluster := harness.StartRedisCluster(t, slowFailoverMillis)
	for _, node := range cluster.Nodes {
		runRedisLine(node, readDocsExample(t, "production.md", "redis"))
	}
	p := harness.New(t, harness.Setup{Redis: cluster.Other, Config: harness.Config{"redis.username": "workaholic", "redis.password": "PASSWORD"}})
	p.StartUp()
	p.RunJob("echo")
	assert.Empty(t, cluster.Owner.Do("ACL", "LOG"), "Redis denied a command")

	runRedisLine(cluster.Other, "ACL SETUSER workaholic -info")
	assertCommandFailed(t, p.Run("check"), "`+info`")
}
