package integration

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestRollbackRestoresPreviousTaskDefinition(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	previous := harness.New(t, harness.Setup{Redis: redis, Worklist: `{"job": {"execFile": "true", "description": "release-1"}}`})
	next := harness.New(t, harness.Setup{Redis: redis, Worklist: `{
	  "job": {"execFile": "true", "description": "release-2", "retryCount": 3, "schedule": {"cron": "@daily"}}
	}`})
	previous.StartUp().Stop()
	for _, startRole := range []func(...string) *harness.Process{next.StartUp, next.StartFront} {
		process := startRole()
		assert.Contains(t, next.Get("/tasks").Body, "release-2")
		process.Stop()

		process = previous.StartUp()
		tasks := previous.Get("/tasks").Body
		assert.Contains(t, tasks, "release-1")
		assert.NotContains(t, tasks, "@daily")
		process.Stop()
	}
}

func TestSuccessorCycleAcrossHostsStopsAtMaximumDepth(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	east := harness.New(t, harness.Setup{Redis: redis, Worklist: `{"ping": {"execFile": "true", "onEnd": "pong", "onError": "pong"}}`})
	west := harness.New(t, harness.Setup{Redis: redis, Worklist: `{"pong": {"execFile": "true", "onEnd": "ping"}}`})
	east.StartUp()
	westBoss := west.StartBoss()
	east.Submit("ping")

	harness.WaitUntil(t, "a ticket has failed", func() bool { return len(east.ListRecords("status=error")) == 1 })
	assert.Contains(t, east.ListRecords("status=error")[0].Error, "maximum depth of 100")
	assert.Len(t, east.ListRecords("limit=200"), 101)
	harness.WaitUntil(t, "the cause is logged", func() bool {
		return strings.Contains(east.ReadLogs()+west.ReadLogs()+westBoss.Output(), "maximum depth of 100")
	})
}

func TestPauseSurvivesRemovalFromWorklist(t *testing.T) {
	t.Parallel()
	const worklist = `{"job": {"execFile": "true"}, "other": {"execFile": "true"}}`
	p := harness.New(t, harness.Setup{Worklist: worklist})
	p.StartUp()
	p.PostTaskAction("pause", "job").RequireOK()

	p.ReplaceFile("worklist.json", `{"marker": {"execFile": "true"}}`)
	harness.WaitForValue(t, "the HTTP status", http.StatusOK, func() int { return p.PostTaskAction("resume", "marker").Status })
	p.ReplaceFile("worklist.json", worklist)
	harness.WaitForValue(t, "the HTTP status", http.StatusOK, func() int { return p.PostTaskAction("resume", "other").Status })
	p.WaitForBlockReason(p.Submit("job"), "paused")
}

func TestNewPollTimeoutExpiresDueTickets(t *testing.T) {
	t.Parallel()
	const ticketCount = 600 // several steps of the sweep
	p := harness.New(t, harness.Setup{Worklist: `{"job": {"execFile": "true", "runtime": "gpu"}}`})
	p.StartUp()
	tickets := p.SubmitBatch(slices.Repeat([]harness.Job{{Task: "job"}}, ticketCount))

	p.ReplaceFile("worklist.json", `{"job": {"execFile": "true", "runtime": "gpu", "pollTimeoutSeconds": 0.1}}`)
	p.WaitForFailure(tickets[ticketCount-1], "expired")
	harness.WaitUntil(t, "no ticket is queued", func() bool { return len(p.ListRecords("status=queue")) == 0 })
}

func TestWaitingForTextNamesCause(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis, Worklist: `{
	  "train":    {"execFile": "true", "runtime": "gpu"},
	  "rated":    {"execFile": "true", "rateLimitPerFrequency": 1, "rateLimitFrequencyInSeconds": 600},
	  "limited":  {"execFile": "sleep", "args": ["600"], "concurrentExecLimit": 1},
	  "plain":    {"execFile": "true"},
	  "resident": {"execFile": "false", "resident": {"ready": true}}
	}`})
	p.StartFront()
	boss := p.StartBoss()
	waitForText := func(ticket, expected string) {
		harness.WaitUntil(t, "waitingFor.text contains "+expected, func() bool {
			return strings.Contains(p.GetRecord(ticket).WaitingFor.Text, expected)
		})
	}
	waitForText(p.Submit("train"), "the runtime gpu")
	waitForText(p.SubmitJob(harness.Job{Task: "plain", Domain: "eu"}), "the domain eu")
	waitForText(p.Submit("resident"), "is still starting or cannot start")
	p.RunJob("rated")
	waitForText(p.Submit("rated"), "rateLimitPerFrequency, which is 1 in 600 s")
	running := p.Submit("limited")
	p.WaitForStatus(running, "assigned")
	waitForText(p.Submit("limited"), "concurrentExecLimit, which is 1")

	boss.Signal(syscall.SIGTERM)
	waitForText(p.Submit("resident"), "is draining")
	p.PostAction("cancel", running).RequireOK()
	boss.Wait()
}
