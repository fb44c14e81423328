package integration

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestTriggerQueuesFirstScheduleAndSetsLastRun(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Worklist: `{
		  "leap": {"execFile": "echo", "schedule": [{"cron": "0 5 29 2 *", "argument": ["first"]}, {"cron": "0 4 29 2 *", "argument": ["second"]}]},
		  "plain": {"execFile": "echo"}
		}`,
		Config: harness.Config{"front.tokens": []harness.Config{
			newTokenConfig("admin", "admin"), newTokenConfig("submitter", "submit", "leap"), newTokenConfig("reader", "read"),
		}},
	})
	p.Credential = "admin-secret"
	p.StartUp()
	nextRunAt := p.GetTask("leap").NextRunAt
	assert.Equal(t, "02-29 04:00", nextRunAt.Format("01-02 15:04"))
	assert.Zero(t, p.GetTask("plain").NextRunAt)

	p.PostTaskAction("trigger", "plain").RequireError(http.StatusBadRequest, "bad_request")
	p.WithCredential("reader-secret").PostTaskAction("trigger", "leap").RequireError(http.StatusForbidden, "forbidden")
	p.PostTaskAction("pause", "leap").RequireOK()
	ticket := harness.Decode[harness.SubmitResponse](p.WithCredential("submitter-secret").PostTaskAction("trigger", "leap")).Ticket
	assert.Equal(t, harness.LastRun{Ticket: ticket, Status: "queue"}, p.GetTask("leap").LastRun)
	p.PostTaskAction("trigger", "leap").RequireError(http.StatusConflict, "conflict")

	p.PostTaskAction("resume", "leap").RequireOK()
	record := p.WaitForSuccess(ticket)
	assert.Equal(t, "first\n", record.Stdout)
	p.PostAction("delete", ticket).RequireOK()
	task := p.GetTask("leap")
	assert.Equal(t, harness.LastRun{Ticket: ticket, Status: "end", FinishedAt: record.FinishedAt}, task.LastRun)
	assert.Equal(t, nextRunAt, task.NextRunAt)
	samples := scrapeMetrics(t, p.Client)
	assert.InDelta(t, float64(record.FinishedAt.UnixMilli())/1000, samples[`last_success_timestamp_seconds{task="leap"}`], 0.0005)
	assert.Subset(t, samples, map[string]float64{`last_success_timestamp_seconds{task="plain"}`: 0})
	assert.Equal(t, http.StatusOK, p.PostTaskAction("trigger", "leap").Status)
}

func TestSchedulesAndTriggerCommands(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{
	  "leap": {"remote": true, "schedule": [{"cron": "0 5 29 2 *"}, {"cron": "0 4 29 2 *", "timezone": "Asia/Tokyo"}]},
	  "plain": {"remote": true}
	}`})
	p.StartUp()
	nextRunText := p.GetTask("leap").NextRunAt.Local().Format("2006-01-02 15:04:05 MST")
	assert.Regexp(t, `^TASK .*\nleap +0 5 29 2 \* UTC; 0 4 29 2 \* Asia/Tokyo +active +`+nextRunText+`$`, runAndGetStdout(t, p, "schedules"))

	ticket := runAndGetStdout(t, p, "trigger", "leap")
	assert.Regexp(t, `queue +`+ticket, runAndGetStdout(t, p, "schedules"))
	asJSON := runAndGetStdout(t, p, "schedules", "--json")
	assert.Contains(t, asJSON, `"lastRun":{"ticket":"`+ticket+`","status":"queue","finishedAt":null}`)
	assert.NotContains(t, asJSON, "plain")

	for task, expected := range map[string]string{"leap": "has not finished", "plain": "has no schedule", "leep": `did you mean "leap"`} {
		result := p.Run("trigger", task)
		assert.Equal(t, 1, result.Code)
		assert.Contains(t, result.Stderr, expected)
	}
	assert.Regexp(t, `^leap\s*:\d+\n$`, p.Run("__complete", "trigger", "").Stdout)
}

func TestCheckNamesInvalidScheduleEntryAndItsLine(t *testing.T) {
	t.Parallel()
	for key, entry := range map[string]string{
		"cron":     `{"cron": "61 * * * *"}`,
		"timezone": `{"cron": "@daily", "timezone": "Mars/Olympus"}`,
		"argument": `{"cron": "@daily", "argument": ["extra"]}`,
		"crn":      `{"crn": "@daily"}`,
	} {
		worklist := `{"a": {"execFile": "true", "arguments": [], "schedule": [` + "\n" + `{"cron": "@daily"},` + "\n" + entry + "\n]}}"
		result := harness.New(t, harness.Setup{Worklist: worklist}).Run("check")
		assert.Equal(t, 1, result.Code)
		assert.Contains(t, result.Stderr, "worklist.json:3:")
		assert.Regexp(t, `schedule(\.1|\[1\]).*`+key, result.Stderr)
	}
}

func TestDocumentedCrontabExampleWorks(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Worklist: readDocsExample(t, "schedules.md", "json"),
		Scripts:  map[string]string{"backup.sh": `echo "backup $1"`, "sync.sh": "true"},
	})
	p.StartUp()
	stdout := runDocsScript(t, p, "schedules.md").Stdout()
	require.Contains(t, stdout, "backup incremental\n")
	assert.Regexp(t, `(?m)^backup +0 3 \* \* 1-6 Europe/Paris; 0 3 \* \* 0 Europe/Paris +active .* end `, stdout)
	assert.Regexp(t, `(?m)^sync +\*/15 `, stdout)
}
