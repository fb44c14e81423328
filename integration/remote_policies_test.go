package integration

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestPoliciesApplyToRemoteTasks(t *testing.T) {
	t.Parallel()
	// Each case gets its own task, named after the case and defined with keys.
	policies := map[string]struct {
		keys string
		test func(t *testing.T, c harness.Client, task string)
	}{
		"retries":     {`"retryCount": 2, "retryDelaySeconds": 0.1, "retryLogic": "EXPONENTIAL_BACKOFF"`, testRemoteRetries},
		"terminal":    {`"retryCount": 2, "onError": "alert"`, testRemoteTerminalFailure},
		"lost":        {`"responseTimeoutSeconds": 0.2, "lostRetryCount": 1, "concurrentExecLimit": 1`, testRemoteLostLease},
		"renewed":     {`"responseTimeoutSeconds": 2`, testRemoteRenewedLease},
		"timeout":     {`"timeoutSeconds": 0.3, "retryCount": 2`, testRemoteTimeout},
		"expiry":      {`"pollTimeoutSeconds": 0.1`, testRemotePollTimeout},
		"concurrency": {`"concurrentExecLimit": 2`, testRemoteConcurrencyLimit},
		"rate":        {`"rateLimitPerFrequency": 2, "rateLimitFrequencyInSeconds": 600`, testRemoteRateLimit},
		"pause":       {`"description": ""`, testRemotePause},
		"output":      {`"outputLimit": 8`, testRemoteOutputLimit},
		"schedule":    {`"schedule": {"cron": "@every 1s", "argument": ["scheduled"]}`, testRemoteSchedule},
		"callback":    {`"responseTimeoutSeconds": 2, "concurrentExecLimit": 1`, testRemoteCallback},
	}
	tasks := []string{`"alert": {"remote": true}`}
	for name, policy := range policies {
		tasks = append(tasks, `"`+name+`": {"remote": true, `+policy.keys+`}`)
	}
	p, _ := startFrontWithRedis(t, "{"+strings.Join(tasks, ", ")+"}", nil)
	for name, policy := range policies {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			policy.test(t, p.WithTest(t).Client, name)
		})
	}
}

func testRemoteRetries(t *testing.T, c harness.Client, task string) {
	ticket := c.Submit(task)
	for attempt := range 3 {
		job := c.WaitForRemoteJob(task)
		assert.Equal(t, attempt, job.RetryCount)
		c.ReportResult(job, "FAILED", `"reasonForIncompletion": "simulated failure"`)
	}
	record := c.WaitForFailure(ticket, "failed")
	require.Len(t, record.Attempts, 2)
	assert.Equal(t, "simulated failure", record.Attempts[0].Error)
	assert.Equal(t, "tester", record.Worker)
	assert.GreaterOrEqual(t, record.StartedAt.Sub(record.Attempts[1].FinishedAt), 200*time.Millisecond)
}

func testRemoteTerminalFailure(t *testing.T, c harness.Client, task string) {
	ticket := c.Submit(task)
	c.ReportResult(c.WaitForRemoteJob(task), "FAILED_WITH_TERMINAL_ERROR")
	assert.Equal(t, 1, c.WaitForFailure(ticket, "failed").Number)
	assert.Contains(t, string(c.WaitForRemoteJob("alert").InputData), `"ticket":"`+ticket+`"`)
}

func testRemoteLostLease(t *testing.T, c harness.Client, task string) {
	ticket := c.Submit(task)
	first, second := c.WaitForRemoteJob(task), c.WaitForRemoteJob(task)
	assert.Equal(t, ticket, second.Ticket)
	requireReportsIgnored(t, c, first)
	assert.Equal(t, 2, c.WaitForFailure(ticket, "lost").Number)
}

func testRemoteRenewedLease(t *testing.T, c harness.Client, task string) {
	ticket := c.Submit(task)
	job := c.WaitForRemoteJob(task)
	harness.AssertHoldsFor(t, 5*time.Second, "no other poll receives the job", func() bool {
		c.ReportResult(job, "IN_PROGRESS", `"extendLease": true`)
		return len(c.Poll(task, "timeout=200")) == 0
	})
	c.ReportResult(job, "COMPLETED")
	assert.Equal(t, 1, c.WaitForSuccess(ticket).Number)
}

func testRemoteTimeout(t *testing.T, c harness.Client, task string) {
	ticket := c.Submit(task)
	job := c.WaitForRemoteJob(task)
	assert.Equal(t, 1, c.WaitForFailure(ticket, "timeout").Number)
	requireReportsIgnored(t, c, job)

	ticket = c.Submit(task)
	c.Post("/api/tasks", c.WaitForRemoteJob(task).FormatResult("IN_PROGRESS", `"callbackAfterSeconds": 600`))
	c.WaitForFailure(ticket, "timeout")
}

func testRemotePollTimeout(_ *testing.T, c harness.Client, task string) {
	c.WaitForFailure(c.Submit(task), "expired")
}

func testRemoteConcurrencyLimit(t *testing.T, c harness.Client, task string) {
	first := c.Submit(task)
	c.Submit(task)
	third := c.Submit(task)
	jobs := c.Poll(task, "count=9")
	require.Len(t, jobs, 2)
	assert.Equal(t, "concurrency_limit", c.GetRecord(third).WaitingFor.Code)
	c.Post("/work/cancel", `{"ticket": "`+first+`"}`)
	assert.Equal(t, "cancelled", c.GetRecord(first).Reason)
	requireReportsIgnored(t, c, jobs[0])
	assert.Equal(t, third, c.WaitForRemoteJob(task).Ticket)
}

func testRemoteRateLimit(t *testing.T, c harness.Client, task string) {
	c.Submit(task)
	c.Submit(task)
	third := c.Submit(task)
	jobs := c.Poll(task, "count=9")
	require.Len(t, jobs, 2)
	assert.Equal(t, http.StatusNoContent, c.Post("/api/tasks/update-v2", jobs[0].FormatResult("COMPLETED")).Status)
	assert.Equal(t, "rate_limit", c.GetRecord(third).WaitingFor.Code)
}

func testRemotePause(t *testing.T, c harness.Client, task string) {
	c.Post("/tasks/pause", `{"taskName": "`+task+`"}`)
	ticket := c.Submit(task)
	assert.Empty(t, c.Poll(task, ""))
	c.Post("/tasks/resume", `{"taskName": "`+task+`"}`)
	assert.Equal(t, ticket, c.WaitForRemoteJob(task).Ticket)
}

func testRemoteOutputLimit(t *testing.T, c harness.Client, task string) {
	ticket := c.Submit(task)
	job := c.WaitForRemoteJob(task)
	c.Post("/api/tasks/"+job.TaskID+"/log", "a")
	c.Post("/api/tasks/"+job.TaskID+"/log", `"b"`)
	assert.Equal(t, "a\nb\n", c.GetRecord(ticket).Stdout)
	c.ReportResult(job, "COMPLETED", `"logs": [{"log": "`+strings.Repeat("x", 1<<20)+`y"}, {"log": "z", "createdTime": 1}]`)
	record := c.WaitForSuccess(ticket)
	assert.Equal(t, "a\nb\n[workaholic: 1048576 bytes were cut here; see outputLimit]\ny\nz\n", record.Stdout)
	assert.Equal(t, 1<<20+8, record.StdoutBytes)
	assert.True(t, record.Truncated)
}

func testRemoteSchedule(t *testing.T, c harness.Client, task string) {
	assert.JSONEq(t, `{"argument": ["scheduled"]}`, string(c.WaitForRemoteJob(task).InputData))
}

func testRemoteCallback(t *testing.T, c harness.Client, task string) {
	ticket, next := c.Submit(task), c.Submit(task)
	job := c.WaitForRemoteJob(task)
	start := time.Now()
	c.ReportResult(job, "IN_PROGRESS", `"callbackAfterSeconds": 2.5`, `"outputData": {"step": 1}`)
	record := c.GetRecord(ticket)
	assert.Equal(t, "assigned", record.Status)
	assert.JSONEq(t, `{"step": 1}`, string(record.Message))

	redelivered := c.WaitForRemoteJob(task)
	assert.Greater(t, time.Since(start), 2490*time.Millisecond)
	job.PollCount = 2
	job.OutputData = record.Message
	assert.Equal(t, job, redelivered)

	c.ReportResult(job, "IN_PROGRESS")
	c.ReportResult(job, "COMPLETED") // while the run is available to polls
	assert.Equal(t, 1, c.WaitForSuccess(ticket).Number)
	assert.Equal(t, next, c.WaitForRemoteJob(task).Ticket)
}

func TestDeletingPostponedRemoteRunLeavesNoKeys(t *testing.T) {
	t.Parallel()
	p, redis := startFrontWithRedis(t, `{"external": {"remote": true, "timeoutSeconds": 600}}`, nil)
	submitAndPostpone := func(seconds string) string {
		ticket := p.Submit("external")
		p.ReportResult(p.WaitForRemoteJob("external"), "IN_PROGRESS", `"callbackAfterSeconds": `+seconds, `"outputData": {}`, `"logs": [{"log": "x"}]`)
		return ticket
	}
	waiting, reclaimed := submitAndPostpone("600"), submitAndPostpone("0")
	require.Equal(t, reclaimed, p.WaitForRemoteJob("external").Ticket)
	for _, ticket := range []string{waiting, reclaimed, submitAndPostpone("0")} {
		p.Post("/work/delete", `{"ticket": "`+ticket+`"}`)
		assert.Empty(t, p.GetStatus(ticket))
	}
	assert.Empty(t, p.Poll("external", ""))
	for _, key := range redis.ListKeys() {
		assert.NotRegexp(t, `:(callbacks?|msg|out|running):|:leases$|}:@`, key)
	}
}
