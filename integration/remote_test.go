package integration

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const remoteTaskWorklist = `{"external": {"remote": true}, "echo": {"execFile": "echo"}}`

// startFrontWithRedis starts a Redis and a front, but no boss: remote tasks need none.
func startFrontWithRedis(t *testing.T, worklist string, config harness.Config) (*harness.Project, *harness.Redis) {
	t.Helper()
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Worklist: worklist, Redis: redis, Config: config})
	p.StartFront()
	return p, redis
}

func TestPoolsDoNotRunRemoteTasks(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: remoteTaskWorklist})
	require.Zero(t, p.Run("check").Code)
	p.StartUp()
	ticket := p.Submit("external")
	p.RunJob("echo")
	assert.Equal(t, "no_worker", p.GetRecord(ticket).WaitingFor.Code)

	job := p.WaitForRemoteJob("external")
	second := p.Submit("external")
	assert.Equal(t, 3600, job.Lease)
	p.WaitForBlockReason(second, "worker")
	assert.Regexp(t, `"id":"tester"[^}]*"pool":"remote"[^}]*"status":"busy"[^}]*`+ticket, p.Get("/workers").Body)
	assert.NotContains(t, p.Get("/api/worker/pools").Body, "remote")

	p.WriteFile("worklist.json", `{"external": {"remote": true, "execFile": "echo"}}`)
	assert.Contains(t, p.Run("check").Stderr, "external.execFile: has no effect on a remote task")
}

func TestPollReturnsJobsInConductorFormat(t *testing.T) {
	t.Parallel()
	const escapedTask = "a/b c.é"
	p, _ := startFrontWithRedis(t, `{"external": {"remote": true}, "echo": {"execFile": "echo"},
		"`+escapedTask+`": {"remote": true, "arguments": [{"name": "size", "default": "9"}]}}`, nil)
	assert.Equal(t, http.StatusNoContent, p.Get("/api/tasks/poll/external").Status)
	assert.Equal(t, "[]", p.Get("/api/tasks/poll/batch/external").Body)
	p.Get("/api/tasks/poll/none").RequireError(http.StatusNotFound, "unknown_task")
	p.Post("/api/token", `{"keyId": "a", "keySecret": "b"}`).RequireError(http.StatusNotFound, "not_found")
	for _, path := range []string{"echo", "batch/external?count=-1", "batch/external?timeout=300001", "external?workerid=%00"} {
		p.Get("/api/tasks/poll/"+path).RequireError(http.StatusBadRequest, "bad_request")
	}

	for data, expected := range map[string]string{
		`"argument": ["a"]`: `{"argument":["a"]}`,
		`"input": {"n":12345678901234567890,"argument":"x"}`: `{"argument":[],"n":12345678901234567890}`,
		`"input": [1]`:          `{"argument":[],"input":[1]}`,
		`"input": "{}"`:         `{"argument":[],"input":"{}"}`,
		`"inputBase64": "/w=="`: `{"argument":[],"inputBase64":"/w=="}`,
	} {
		p.Post("/work/new", `{"data": {"taskName": "external", `+data+`}}`)
		p.Send(http.MethodHead, "/api/tasks/poll/external", "") // HEAD must not claim the job
		assert.Equal(t, expected, string(harness.Decode[harness.RemoteJob](p.Get("/api/tasks/poll/external")).InputData))
	}
	p.Submit(escapedTask)
	assert.JSONEq(t, `{"argument":["9"]}`, string(p.WaitForRemoteJob(escapedTask).InputData))

	var tickets []string
	for range 3 {
		tickets = append(tickets, p.SubmitJob(harness.Job{Task: "external", Domain: "eu:1/a"}))
	}
	assert.Empty(t, p.Poll("external", "timeout=0"))
	jobs := p.Poll("external", "count=2&domain=eu:1/a")
	require.Len(t, jobs, 2)
	assert.Equal(t, tickets[0], jobs[0].Ticket)
	assert.Equal(t, tickets[1], jobs[1].Ticket)
	next := harness.Decode[harness.RemoteJob](p.Post("/api/tasks/update-v2", jobs[0].FormatResult("COMPLETED", `"outputData": {"a": 1}`)))
	assert.Equal(t, tickets[2], next.Ticket)
	assert.Equal(t, http.StatusNoContent, p.Post("/api/tasks/update-v2", next.FormatResult("COMPLETED")).Status)
	record := p.WaitForSuccess(tickets[0])
	assert.JSONEq(t, `{"a": 1}`, string(record.Message))
	assert.Equal(t, new(0), record.ExitCode)
}

// requireReportsIgnored sends every kind of report for a finished run, and requires that each is ignored.
func requireReportsIgnored(t *testing.T, c harness.Client, job harness.RemoteJob) {
	t.Helper()
	for _, body := range []string{job.FormatResult("COMPLETED"), job.FormatResult("FAILED"), job.FormatResult("IN_PROGRESS"), job.FormatResult("IN_PROGRESS", `"extendLease": true`)} {
		assert.Contains(t, c.Post("/api/tasks", body).RequireError(http.StatusOK, "conflict"), "this run is over")
		response := c.Post("/api/tasks/update-v2", body)
		require.Equal(t, http.StatusNoContent, response.Status)
		require.Contains(t, response.Header.Get("X-Report-Ignored"), "this run is over")
	}
	c.Post("/api/tasks/"+job.TaskID+"/log", "late").RequireError(http.StatusOK, "conflict")
}

func TestRemoteReportWithoutCurrentTaskIDChangesNothing(t *testing.T) {
	t.Parallel()
	p, _ := startFrontWithRedis(t, `{"external": {"remote": true, "retryCount": 1, "retryDelaySeconds": 0}}`, nil)
	ticket := p.Submit("external")
	stale := p.WaitForRemoteJob("external")
	p.ReportResult(stale, "FAILED")
	job := p.WaitForRemoteJob("external")
	waiting := p.Submit("external")
	getRawRecord := func() string { return p.Get("/work/result?ticket=" + ticket).Body }
	before := getRawRecord()

	requireReportsIgnored(t, p.Client, stale)
	for _, body := range []string{
		"", "[]", `{"status": "COMPLETED"}`, `{"taskId": "` + ticket + `", "status": "COMPLETED"}`,
		`{"outputData": {"taskId": "` + job.TaskID + `", "a": NaN}}`,
	} {
		p.Post("/api/tasks", body).RequireError(http.StatusBadRequest, "bad_request")
		p.Post("/api/tasks/update-v2", body).RequireError(http.StatusBadRequest, "bad_request")
	}
	p.Post("/api/tasks", `{"outputData": {"a": "`+strings.Repeat("x", 8<<20)+`"}}`).RequireError(http.StatusRequestEntityTooLarge, "too_large")
	p.Post("/api/tasks/invalid-id/log", "x").RequireError(http.StatusBadRequest, "bad_request")
	assert.Equal(t, before, getRawRecord())

	p.ReportResult(job, "COMPLETED", `"outputMessage": {"unknown": []}`, `"logs": null`)
	before = getRawRecord()
	requireReportsIgnored(t, p.Client, job)
	assert.Equal(t, before, getRawRecord())
	assert.Equal(t, "queue", p.GetStatus(waiting))
}

func TestConductorSessionGrantsOnlyWorkScopeOnTokenTasks(t *testing.T) {
	t.Parallel()
	const secret, readerSecret = "secret-of-the-worker-token", "secret-of-the-reader-token"
	p, _ := startFrontWithRedis(t, `{"external": {"remote": true}, "other": {"remote": true}}`, harness.Config{
		"front.password": "the-password-of-the-front",
		"front.tokens": []harness.Config{
			{"name": "worker", "secret": secret, "scopes": []string{"work", "read"}, "tasks": []string{"external"}},
			{"name": "reader", "secret": readerSecret, "scopes": []string{"read"}},
		},
	})
	signIn := func(name, secret string) harness.Response {
		return p.WithCredential("").Post("/api/token", map[string]string{"keyId": name, "keySecret": secret})
	}
	signIn("worker", "wrong").RequireError(http.StatusUnauthorized, "unauthorized")
	signIn("reader", secret).RequireError(http.StatusUnauthorized, "unauthorized")
	signIn("reader", readerSecret).RequireError(http.StatusForbidden, "forbidden")
	session := harness.Decode[map[string]string](signIn("worker", secret))["token"]
	assert.NotContains(t, session, secret)
	assert.Equal(t, http.StatusNoContent, p.WithCredential("").Get("/api/tasks/poll/external", "X-Authorization: "+session).Status)
	p.WithCredential(session).Get("/tasks").RequireError(http.StatusForbidden, "forbidden")

	ticket := p.Submit("other")
	p.WithCredential(session).Get("/api/tasks/poll/other").RequireError(http.StatusNotFound, "unknown_task")
	requireReportsIgnored(t, p.WithCredential(session), p.WaitForRemoteJob("other"))
	assert.Equal(t, "assigned", p.GetStatus(ticket))
}

func TestAnyFrontAcceptsRemoteReport(t *testing.T) {
	t.Parallel()
	setup := harness.Setup{Worklist: remoteTaskWorklist, Redis: harness.StartRedis(t), Config: harness.Config{"front.password": "the-password"}}
	first, second := harness.New(t, setup), harness.New(t, setup)
	front := first.StartFront()
	second.StartFront()
	session := harness.Decode[map[string]string](first.Post("/api/token", `{"keyId": "any", "keySecret": "the-password"}`))["token"]
	ticket := first.Submit("external")
	job := first.WithCredential(session).WaitForRemoteJob("external")
	front.Crash()

	second.WithCredential(session).ReportResult(job, "COMPLETED")
	assert.Equal(t, 1, second.WaitForSuccess(ticket).Number)
}

func TestDisconnectedPollIsReleasedAndClaimsNoJob(t *testing.T) {
	t.Parallel()
	const pollerCount = 1000
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Worklist: remoteTaskWorklist, Redis: redis})
	front := p.StartFront()
	countDescriptors := func() int {
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", front.PID))
		require.NoError(t, err)
		return len(open)
	}
	clients := make([]net.Conn, pollerCount)
	for i := range clients {
		conn, err := net.Dial("tcp", strings.TrimPrefix(p.URL, "http://"))
		require.NoError(t, err)
		clients[i] = conn
		_, err = fmt.Fprintf(conn, "GET /api/tasks/poll/batch/external?workerid=poller%d&timeout=300000 HTTP/1.1\r\nHost: localhost\r\n\r\n", i)
		require.NoError(t, err)
	}
	harness.WaitForValue(t, "the number of pollers", pollerCount, func() int { return strings.Count(p.Get("/workers").Body, `"poller`) })
	redis.WaitForIdleWorkers(1) // all polls share one BLPOP
	for _, conn := range clients {
		require.NoError(t, conn.Close())
	}

	ticket := p.Submit("external")
	job := p.WaitForRemoteJob("external")
	assert.Equal(t, ticket, job.Ticket)
	assert.Zero(t, job.RetryCount)
	harness.WaitUntil(t, "the connections to be closed", func() bool { return countDescriptors() < pollerCount/5 })
}
