package integration

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestRepeatedIdempotencyKeyGetsItsTicketOnFullRedis(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis})
	p.StartUp()
	first := harness.Job{Task: "echo", Argument: []string{"first"}, IdempotencyKey: "first"}
	second := harness.Job{Task: "echo", IdempotencyKey: "second", DelaySeconds: 3600}
	tickets := []string{p.SubmitJob(first), p.SubmitJob(second)}
	p.WaitForSuccess(tickets[0])
	require.NotNil(t, redis.SimulateFullMemory())
	harness.WaitForValue(t, "the HTTP status of a new submit", http.StatusServiceUnavailable,
		func() int { return p.PostJob(harness.Job{Task: "echo"}).Status })

	assert.Equal(t, tickets[0], p.SubmitJob(first))
	assert.Equal(t, tickets, p.SubmitBatch([]harness.Job{first, second}))
	assert.Equal(t, harness.Result{Stdout: "first\n"}, p.Run("run", "--key", "first", "echo", "first"))
	p.PostJob(harness.Job{Task: "echo", IdempotencyKey: "first"}).RequireError(http.StatusConflict, "conflict")
	for _, newJob := range []harness.Job{{Task: "echo", IdempotencyKey: "third"}, {Task: "echo"}} {
		p.PostJob(newJob).RequireError(http.StatusServiceUnavailable, "redis_full")
		p.PostBatch([]harness.Job{first, newJob}).RequireError(http.StatusServiceUnavailable, "redis_full")
	}
}

func TestFullPrivateRedisIsReportedUntilReloadRaisesMaxMemory(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		// Each stream is small enough to stay in Redis.
		Worklist: `{"echo": {"execFile": "echo"}, "print": {"execFile": "sh", "args": ["-c", "printf %62500s; printf %62500s >&2"]}}`,
		Config:   harness.Config{"redis.max_memory": "64mb"},
	})
	up := p.StartUp()
	reloadMaxMemory := func(size any) {
		p.Configure(harness.Config{"redis.max_memory": size})
		require.Zero(t, p.Run("reload").Code)
	}
	p.SubmitBatch(slices.Repeat([]harness.Job{{Task: "print"}}, 64))
	harness.WaitForValue(t, "the number of finished jobs", 64, func() int { return p.GetTask("print").Counts["end"] })
	p.RunJob("echo")
	assert.Subset(t, scrapeMetrics(t, p.Client), map[string]float64{"redis_full": 0, "redis_memory_limit_bytes": 64 << 20})
	assert.Empty(t, p.Run("check").Stderr)

	reloadMaxMemory("10mb")
	require.Equal(t, "10485760", p.GetPrivateRedisSetting("maxmemory"))
	message := p.PostJob(harness.Job{Task: "echo"}).RequireError(http.StatusServiceUnavailable, "redis_full")
	assert.Contains(t, message, "of its redis.max_memory of 10 MiB, and new jobs are rejected from 80%")
	assert.Contains(t, message, "Finished tickets hold about 7.6 MiB (count: 65), unfinished tickets 0 B")
	assert.Contains(t, message, "raise redis.max_memory and run `workaholic reload`, or delete finished tickets")
	assert.NotContains(t, message, "print", "a token may not cover the task")
	samples := scrapeMetrics(t, p.Client)
	assert.EqualValues(t, 1, samples["redis_full"])
	assert.Greater(t, samples["redis_memory_used_bytes"], 8e6)
	check := p.Run("check")
	assert.Zero(t, check.Code)
	assert.Contains(t, check.Stderr, `(count: 65; largest task: "print" with 7.6 MiB)`)
	up.WaitForOutput("Redis is full; rejecting new jobs")
	assert.Contains(t, up.Output(), "Finished tickets hold about 7.6 MiB")

	reloadMaxMemory("32mb")
	p.RunJob("echo")
	up.WaitForOutput("Redis has memory for new jobs again")
}

func TestMaxMemoryAppliesToRestartedAndAdoptedPrivateRedis(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	up := p.StartUp()
	defaultMaxMemory := p.GetPrivateRedisSetting("maxmemory")
	p.Configure(harness.Config{"redis.max_memory": "32mb"})
	require.Zero(t, p.Run("reload").Code)
	redisPID := p.GetPrivateRedisPID()
	harness.Kill(t, redisPID, syscall.SIGKILL)
	harness.WaitForExit(t, redisPID)
	harness.WaitForValue(t, "the HTTP status of /readyz", http.StatusOK, func() int { return p.ProbeStatus("/readyz") })
	require.Equal(t, "33554432", p.GetPrivateRedisSetting("maxmemory"))

	descendants := slices.DeleteFunc(harness.ListChildren(up.PID), func(pid int) bool { return pid == p.GetPrivateRedisPID() })
	up.Signal(syscall.SIGKILL)
	harness.WaitForExit(t, descendants...)
	p.Configure(harness.Config{"redis.max_memory": "48mb"})
	p.StartUp().WaitForOutput("adopted the private Redis")
	harness.WaitForValue(t, "maxmemory", "50331648", func() string { return p.GetPrivateRedisSetting("maxmemory") })

	p.Configure(harness.Config{"redis.max_memory": nil})
	require.Zero(t, p.Run("reload").Code)
	assert.Equal(t, defaultMaxMemory, p.GetPrivateRedisSetting("maxmemory"))
}

func TestFullRedisErrorNamesLargestConsumer(t *testing.T) {
	t.Parallel()
	megabyte := strings.Repeat("x", 1_000_000)
	startFront := func(t *testing.T) (*harness.Redis, *harness.Project) {
		t.Parallel()
		redis := harness.StartRedis(t, "--maxmemory", "8mb")
		p := harness.New(t, harness.Setup{Redis: redis})
		p.StartFront()
		return redis, p
	}
	waitForRejection := func(t *testing.T, p *harness.Project, expected string) {
		harness.WaitUntil(t, "a rejection with "+expected, func() bool {
			response := p.PostJob(harness.Job{Task: "echo"})
			return response.Status == http.StatusServiceUnavailable && strings.Contains(response.Body, expected)
		})
	}

	t.Run("queued tickets", func(t *testing.T) {
		redis, p := startFront(t)
		redis.Do("CONFIG", "SET", "maxmemory", "64mb")
		var tickets []string
		for range 20 { // far more than an idle Redis uses, which varies by version
			tickets = append(tickets, p.SubmitJob(harness.Job{Task: "echo", Input: megabyte[:600_000]}))
		}
		redis.Do("CONFIG", "SET", "maxmemory", "15mb")
		waitForRejection(t, p, "raise maxmemory (CONFIG SET maxmemory), or delete queued tickets")
		assert.Contains(t, p.Run("check").Stderr, "Finished tickets hold 0 B, unfinished tickets about 11")
		for _, ticket := range tickets {
			p.PostAction("delete", ticket).RequireOK()
		}
		p.Submit("echo")
	})
	t.Run("other data", func(t *testing.T) {
		redis, p := startFront(t)
		redis.Do("SETRANGE", "another-application", 6_000_000, "x")
		waitForRejection(t, p, "or reduce the other data")
	})
	t.Run("the request", func(t *testing.T) {
		_, p := startFront(t)
		response := p.PostBatch(slices.Repeat([]harness.Job{{Task: "echo", Input: megabyte}}, 8))
		message := response.RequireError(http.StatusServiceUnavailable, "redis_full")
		assert.Contains(t, message, "the request needs 7.6 MiB")
		assert.Contains(t, message, "or send a smaller request")
	})
}
