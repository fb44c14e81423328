package integration

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const (
	keyPrefix = "wh:{default}:"

	// backlogSize makes the migration take more than ten steps.
	backlogSize = 6000
)

const migrationWorklist = `{
  "echo":      {"execFile": "echo"},
  "large":     {"execFile": "seq", "args": ["100000"]},
  "backoff":   {"execFile": "false", "retryCount": 1, "retryDelaySeconds": 3600},
  "scheduled": {"execFile": "echo", "schedule": {"cron": "@every 300ms"}},
  "external":  {"remote": true, "retryCount": 0},
  "backlog":   {"remote": true}
}`

func newReleasedProject(t *testing.T, redis harness.Endpoint, config harness.Config) *harness.Project {
	p := harness.New(t, harness.Setup{Redis: redis, Worklist: migrationWorklist, Config: config})
	p.UseReleasedBinary()
	return p
}

// submitBacklog enqueues backlogSize tickets that no worker claims.
func submitBacklog(p *harness.Project) (tickets []string) {
	const batchSize = 1000
	for range backlogSize / batchSize {
		tickets = append(tickets, p.SubmitBatch(slices.Repeat([]harness.Job{{Task: "backlog"}}, batchSize))...)
	}
	return tickets
}

func countKeys(redis *harness.Redis, namePrefix string) int {
	return len(slices.DeleteFunc(redis.ListKeys(), func(key string) bool { return !strings.HasPrefix(key, keyPrefix+namePrefix) }))
}

// dumpKeys returns the serialized value of each key that has no expiry.
func dumpKeys(redis *harness.Redis) map[string]any {
	const script = `local reply = {}
		for _, key in ipairs(redis.call('KEYS', '*')) do
			if redis.call('TTL', key) < 0 then reply[#reply + 1] = {key, redis.sha1hex(redis.call('DUMP', key))} end
		end
		return reply`
	values := map[string]any{}
	for _, entry := range redis.Do("EVAL", script, 0).([]any) {
		values[string(entry.([]any)[0].([]byte))] = entry.([]any)[1]
	}
	return values
}

// listMetrics returns the samples of task whose names begin with one of namePrefixes.
func listMetrics(p *harness.Project, task string, namePrefixes ...string) (samples []string) {
	for line := range strings.Lines(p.Get("/metrics").Body) {
		isSelected := slices.ContainsFunc(namePrefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
		if isSelected && strings.Contains(line, `task="`+task+`"`) {
			samples = append(samples, line)
		}
	}
	return samples
}

func assertRejectsJobs(t *testing.T, releasedFront *harness.Project) {
	t.Helper()
	assert.Equal(t, http.StatusInternalServerError, releasedFront.PostJob(harness.Job{Task: "echo"}).Status)
	assert.Equal(t, http.StatusInternalServerError, releasedFront.PostTaskAction("pause", "echo").Status)
}

func TestMigrationPreservesQueueState(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := newReleasedProject(t, redis, nil)
	release := p.StartUp()
	large := p.RunJob("large")
	backoff := p.Submit("backoff")
	p.WaitForBlockReason(backoff, "retry")
	harness.WaitUntil(t, "a scheduled run", func() bool { return len(p.ListRecords("task=scheduled")) > 0 })
	p.Submit("external")
	p.ReportResult(p.WaitForRemoteJob("external"), "FAILED")
	leased := p.Submit("external")
	leasedJob := p.WaitForRemoteJob("external")
	postponed := p.Submit("external")
	p.ReportResult(p.WaitForRemoteJob("external"), "IN_PROGRESS", `"callbackAfterSeconds": 0.1`, `"outputData": {"step": 1}`)
	queued := p.SubmitBatch(slices.Repeat([]harness.Job{{Task: "external", Domain: "eu"}}, 5))
	p.SubmitJob(harness.Job{Task: "external", DelaySeconds: 3600})
	for _, tombstone := range []string{queued[0], queued[2]} {
		p.PostAction("cancel", tombstone).RequireOK()
	}
	records := map[string]harness.Record{large.Ticket: large}
	for _, ticket := range []string{backoff, leased, queued[0]} {
		records[ticket] = p.GetRecord(ticket)
	}
	counts := p.GetTask("external").Counts
	metrics := listMetrics(p, "external", "workaholic_finished_", "workaholic_wait_", "workaholic_run_", "workaholic_due_")
	require.NotEmpty(t, metrics)
	release.Stop()

	p.UseCurrentBinary()
	before := dumpKeys(redis)
	require.Zero(t, p.Run("check").Code)
	assert.Equal(t, before, dumpKeys(redis), "check must change nothing")
	restartedAt := time.Now()
	p.StartUp()

	for ticket, record := range records {
		record.WaitingFor.Text = p.GetRecord(ticket).WaitingFor.Text // it is reworded
		records[ticket] = record
	}
	assertRecordsUnchanged(t, p, records)
	assert.Equal(t, counts, p.GetTask("external").Counts)
	assert.Subset(t, listMetrics(p, "external", "workaholic_"), metrics)
	assert.Equal(t, []byte("1"), redis.Do("HGET", keyPrefix+"task:external", "waiting"))
	for _, name := range []string{"#", "tries:", "live:", "run:", "end:", "error:", "lane:", "due:", "stats:", "offers:", "group:", "groups:", "open:", "bell:", "migration"} {
		assert.Zero(t, countKeys(redis, name), name)
	}

	var claimed []string
	for _, job := range p.Poll("external", "count=5&domain=eu") {
		claimed = append(claimed, job.Ticket)
	}
	assert.Equal(t, []string{queued[1], queued[3], queued[4]}, claimed)
	p.ReportResult(leasedJob, "COMPLETED")
	p.WaitForSuccess(leased)
	resumed := p.WaitForRemoteJob("external")
	assert.Equal(t, postponed, resumed.Ticket)
	assert.JSONEq(t, `{"step": 1}`, string(resumed.OutputData))
	p.ReportResult(resumed, "COMPLETED")
	p.WaitForSuccess(postponed)
	harness.WaitUntil(t, "a new scheduled run", func() bool { return p.ListRecords("task=scheduled")[0].CreatedAt.After(restartedAt) })
	p.PostAction("retry", large.Ticket).RequireOK()
	assert.Equal(t, large.Stdout, p.WaitForSuccess(large.Ticket).Stdout)
}

func TestMigrationWaitsForReleasedBossAndResumesAfterKill(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	host, releasedFront := newReleasedProject(t, redis, nil), newReleasedProject(t, redis, nil)
	releasedBoss := host.StartBoss()
	releasedFront.StartFront()
	finished := releasedFront.RunJob("large")
	backlog := submitBacklog(releasedFront)
	proxy := harness.NewFaultProxy(t, redis)
	front := harness.New(t, harness.Setup{Redis: proxy, Worklist: migrationWorklist})
	frontProcess := front.Start("front")

	frontProcess.WaitForOutput("while a boss of the previous version is running")
	hostname, _, _ := strings.Cut(finished.Worker, ":")
	assert.Contains(t, front.Get("/readyz").RequireError(http.StatusServiceUnavailable, "not_ready"), " on host "+hostname)
	releasedFront.RunJob("echo")

	proxy.DelayReplies(time.Second, 0)
	releasedBoss.Stop()
	harness.WaitUntil(t, "the migration to begin", func() bool { return redis.Do("EXISTS", keyPrefix+"migration") == int64(1) })
	front.PostJob(harness.Job{Task: "echo"}).RequireError(http.StatusServiceUnavailable, "not_ready")
	frontProcess.Crash()
	proxy.StopListening()
	require.NotZero(t, countKeys(redis, "#"))
	require.NotZero(t, countKeys(redis, "@"))
	before := dumpKeys(redis)
	assertRejectsJobs(t, releasedFront)
	assert.Equal(t, http.StatusInternalServerError, releasedFront.PostAction("cancel", backlog[backlogSize-1]).Status)
	assert.Equal(t, before, dumpKeys(redis))

	host.UseCurrentBinary()
	front.Configure(harness.Config{"redis.port": redis.Port()})
	frontProcess = front.Start("front")
	host.StartBoss()
	front.WaitForReady(frontProcess)
	assertRecordsUnchanged(t, front, map[string]harness.Record{finished.Ticket: finished})
	assert.Zero(t, countKeys(redis, "#"))
	assert.Equal(t, backlogSize, front.GetTask("backlog").Counts["queue"])
	assert.Equal(t, "queue", front.GetStatus(backlog[backlogSize-1]))
	assert.Equal(t, backlog[0], front.WaitForRemoteJob("backlog").Ticket)
	assertRejectsJobs(t, releasedFront)
	front.RunJob("echo")
}

func TestMigrationReconcilesResultsThatReleasedFrontChangedAtFence(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	releasedFront := newReleasedProject(t, redis, nil)
	releasedFront.StartFront()
	releasedBoss := releasedFront.StartBoss()
	retried := releasedFront.RunJob("echo", "hello")
	releasedFront.Submit("external")
	running := releasedFront.WaitForRemoteJob("external")
	releasedBoss.Stop()

	// The fence on the timers alone stands for a migration that has not reached these tickets.
	redis.Do("RENAME", keyPrefix+"timers", "timers")
	redis.Do("SET", keyPrefix+"timers", "fenced")
	redis.Do("COPY", keyPrefix+"end:echo", "index")
	assert.Equal(t, http.StatusInternalServerError, releasedFront.PostAction("retry", retried.Ticket).Status)
	assert.Equal(t, http.StatusInternalServerError, releasedFront.Post("/api/tasks", running.FormatResult("COMPLETED", `"outputData": {"a": 1}`)).Status)
	require.Equal(t, 1, countKeys(redis, "msg:"))
	redis.Do("RENAME", "index", keyPrefix+"end:echo")
	redis.Do("RENAME", "timers", keyPrefix+"timers")

	front := harness.New(t, harness.Setup{Redis: redis, Worklist: migrationWorklist})
	front.StartFront()
	record := front.WaitForSuccess(retried.Ticket)
	assert.Equal(t, "[workaholic: 6 bytes were cut here; a request to retry or delete the ticket discarded them during the upgrade]\n", record.Stdout)
	assert.True(t, record.Truncated)
	assert.Zero(t, countKeys(redis, "msg:"))
}

func TestReleasedFrontAcceptsNoJobIntoNewData(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	running := newReleasedProject(t, redis, nil)
	running.StartFront()
	running.Submit("echo")
	redis.Do("FLUSHALL")

	harness.New(t, harness.Setup{Redis: redis, Worklist: migrationWorklist}).StartFront()
	assertRejectsJobs(t, running)
	result := newReleasedProject(t, redis, nil).Run("front")
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, "the data in Redis has format 2")
}

func TestMigrationKeepsHistoryOutbox(t *testing.T) {
	t.Parallel()
	postgres := harness.NewPostgres(t)
	p := newReleasedProject(t, harness.StartRedis(t), harness.Config{"history.postgres_url": postgres.URL()})
	release := p.StartUp()
	ticket := p.RunJob("echo").Ticket
	release.Stop()

	postgres.Start()
	p.UseCurrentBinary()
	p.StartUp()
	postgres.WaitForQuery(buildHistoryQuery(ticket, "status"), "end")
}

func TestMigrationRunsOnFullRedis(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := newReleasedProject(t, redis, nil)
	release := p.StartFront()
	backlog := submitBacklog(p)
	release.Stop()
	redis.Do("CONFIG", "SET", "maxmemory", strconv.Itoa(redis.GetInfo("used_memory")/2))

	p.UseCurrentBinary()
	p.StartFront()
	assert.Equal(t, "queue", p.GetStatus(backlog[backlogSize-1]))
	assert.Equal(t, backlog[0], p.WaitForRemoteJob("backlog").Ticket)
}

func TestMigrationRunsOnCluster(t *testing.T) {
	t.Parallel()
	cluster := harness.StartRedisCluster(t, slowFailoverMillis)
	p := newReleasedProject(t, cluster.Owner, nil) // the release does not follow redirections
	release := p.StartFront()
	queued := p.Submit("echo", "queued")
	backlog := submitBacklog(p)
	release.Stop()

	p.UseCurrentBinary()
	p.Configure(harness.Config{"redis.port": cluster.Other.Port()})
	p.StartUp()
	assert.Equal(t, "queued\n", p.WaitForSuccess(queued).Stdout)
	assert.Equal(t, "queue", p.GetStatus(backlog[backlogSize-1]))
}
