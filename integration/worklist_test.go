package integration

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// submitWhenRegistered submits task as soon as the front accepts it, and returns the ticket.
func submitWhenRegistered(t *testing.T, p *harness.Project, task string) string {
	t.Helper()
	var response harness.Response
	harness.WaitForValue(t, "the HTTP status for "+task, http.StatusOK, func() int {
		response = p.PostJob(harness.Job{Task: task})
		return response.Status
	})
	return harness.Decode[harness.SubmitResponse](response).Ticket
}

// formatPrintWorklist returns a worklist whose task "print" prints word.
func formatPrintWorklist(word string) string {
	return `{"print": {"execFile": "printf", "args": ["` + word + `"]}}`
}

func TestWorklistReloadsAfterEveryKindOfSave(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: formatPrintWorklist("zero")})
	p.StartUp()
	// Every job must succeed, which verifies that the task is never missing during a reload.
	waitForOutput := func(word string) {
		t.Helper()
		harness.WaitForValue(t, "the task's output", word, func() string { return p.RunJob("print").Stdout })
	}

	p.ReplaceFile("worklist.json", formatPrintWorklist("one"))
	waitForOutput("one")
	p.ReplaceFile("worklist.json", formatPrintWorklist("two"))
	waitForOutput("two")

	before, err := os.Stat(p.Path("worklist.json"))
	require.NoError(t, err)
	p.WriteFile("worklist.json", formatPrintWorklist("six"))
	require.NoError(t, os.Chtimes(p.Path("worklist.json"), before.ModTime(), before.ModTime()))
	waitForOutput("six") // although size and mtime are unchanged

	p.WriteFile("target.json", formatPrintWorklist("linked"))
	require.NoError(t, os.Remove(p.Path("worklist.json")))
	require.NoError(t, os.Symlink("target.json", p.Path("worklist.json")))
	waitForOutput("linked")
}

func TestLastValidWorklistIsKeptAfterInvalidEdit(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: formatPrintWorklist("valid")})
	up := p.StartUp()

	p.WriteFile("worklist.json", "")
	harness.AssertHoldsFor(t, 2*time.Second, "the task works while the file is empty", func() bool { return p.RunJob("print").Stdout == "valid" })
	p.WriteFile("worklist.json", "{\n"+`"print": {"execFile": "true", "retries": 1}}`)
	up.WaitForOutput("retries")
	assert.Contains(t, up.Output(), "worklist.json:2:")
	assert.Equal(t, "valid", p.RunJob("print").Stdout)

	p.WriteFile("worklist.json", `{"fixed": {"execFile": "true"}}`)
	p.WaitForSuccess(submitWhenRegistered(t, p, "fixed"))
}

func TestRemovedTaskIsRejectedAndItsTicketsStayQueued(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	p.StartUp()
	running := p.StartBlockedJob("hold")
	queued := p.Submit("echo")

	p.ReplaceFile("worklist.json", formatPrintWorklist("other"))
	harness.WaitForValue(t, "waitingFor.code", "no_worker", func() string { return p.GetRecord(queued).WaitingFor.Code })
	harness.WaitForValue(t, "the HTTP status", http.StatusNotFound, func() int { return p.PostJob(harness.Job{Task: "echo"}).Status })
	running.ReleaseAndRequireRuns(1)
	p.RunJob("print")
	assert.Equal(t, "queue", p.GetStatus(queued))

	p.ReplaceFile("worklist.json", harness.DefaultWorklist)
	p.WaitForSuccess(queued)
}

func TestFrontNeedsNoWorklistOfItsOwn(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	host := harness.New(t, harness.Setup{Redis: redis, Worklist: `{
	  "db.Backup été 日本": {"execFile": "echo", "args": ["private-flag"], "env": {"KEY": "private-value"}},
	  "strict": {"execFile": "echo", "arguments": [{"name": "color", "enum": ["red"]}]}
	}`})
	front := harness.New(t, harness.Setup{Redis: redis})
	require.NoError(t, os.Remove(front.Path("worklist.json")))
	front.StartFront()
	front.PostJob(harness.Job{Task: "strict"}).RequireError(http.StatusNotFound, "unknown_task")

	redis.Do("CONFIG", "SET", "rdbcompression", "no")
	boss := host.StartBoss()
	harness.WaitForValue(t, "the HTTP status", http.StatusBadRequest, func() int { return front.PostJob(harness.Job{Task: "strict"}).Status })
	for _, key := range redis.ListKeys() {
		dump, _ := redis.Do("DUMP", key).([]byte)
		assert.NotContains(t, string(dump), "private-value", "a task's env must not leave its host")
	}
	front.RunJob("db.Backup été 日本")

	boss.Stop()
	ticket := front.Submit("strict", "red")
	assert.Equal(t, "no_worker", front.GetRecord(ticket).WaitingFor.Code)
	host.StartBoss()
	front.WaitForSuccess(ticket)
}

func TestWorkerRunsOnlyWhatItsOwnWorklistAllows(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	host := harness.New(t, harness.Setup{Redis: redis, Worklist: `{
	  "greet": {"execFile": "echo", "args": ["own"], "arguments": [{"name": "who", "enum": ["world"]}]}
	}`})
	permissive := harness.New(t, harness.Setup{Redis: redis, Worklist: `{
	  "greet":   {"execFile": "touch", "env": {"FROM": "elsewhere"}},
	  "foreign": {"execFile": "touch"}
	}`})
	permissive.StartFront()
	foreign := permissive.Submit("foreign", host.Path("touched"))
	invalid, valid := permissive.Submit("greet", host.Path("touched")), permissive.Submit("greet", "world")
	host.StartBoss()

	assert.Equal(t, "own world\n", permissive.WaitForSuccess(valid).Stdout)
	rejected := permissive.WaitForFailure(invalid, "spawn")
	assert.Contains(t, rejected.Error, "who")
	assert.Empty(t, rejected.Stdout)
	assert.Equal(t, "no_worker", permissive.GetRecord(foreign).WaitingFor.Code)
	assert.NoFileExists(t, host.Path("touched"))
}

func TestInvalidWorklistPreventsStartup(t *testing.T) {
	t.Parallel()
	shared := harness.New(t, harness.Setup{})
	formatWorklist := func(fields string) string { return "{\n  \"a\": {" + fields + "}\n}" }
	for name, tc := range map[string]struct{ file, expectedError string }{
		"truncated":          {`{"a": {"execFile": "echo"`, ""},
		"duplicate task":     {"{\n  \"a\": {\"execFile\": \"echo\"},\n  \"a\": {\"execFile\": \"echo\"}\n}", ":3:3"},
		"unknown key":        {formatWorklist(`"execFile": "echo", "timeOut": 1`), ":2:29 timeOut"},
		"wrong type":         {formatWorklist(`"execFile": "echo", "args": "one"`), ":2: args"},
		"no program":         {formatWorklist(`"args": []`), "execFile"},
		"shell":              {formatWorklist(`"execFile": "echo", "options": {"shell": true}`), "shell"},
		"bare interpreter":   {formatWorklist(`"execFile": "/bin/bash"`), "args arguments"},
		"argument in code":   {formatWorklist(`"execFile": "sh", "args": ["-c", "echo {x}"], "arguments": [{"name": "x"}]`), "$1"},
		"invalid pattern":    {formatWorklist(`"execFile": "echo", "arguments": [{"name": "x", "pattern": "("}]`), "pattern"},
		"unknown killSignal": {formatWorklist(`"execFile": "echo", "options": {"killSignal": "SIGNOPE"}`), "killSignal"},
		"negative lease":     {formatWorklist(`"execFile": "echo", "responseTimeoutSeconds": -1`), "responseTimeoutSeconds"},
	} {
		t.Run(name, func(t *testing.T) {
			p := shared.WithTest(t)
			p.WriteFile("worklist.json", tc.file)
			assertCommandFailed(t, p.Run("up"), append(strings.Fields(tc.expectedError), "worklist.json")...)
			assert.Empty(t, p.ListProcesses())
		})
	}
}
