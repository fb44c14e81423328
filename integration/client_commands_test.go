package integration

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestClientCommandsManageTicketsAndTasks(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Config: harness.Config{"front.password": "the-password"}, Worklist: `{
	  "echo":  {"execFile": "echo", "description": "Prints \u001b[2Jit"},
	  "false": {"execFile": "false"},
	  "hold":  {"execFile": "./hold.sh"}
	}`})
	p.StartUp()

	t.Run("ticket lifecycle", func(t *testing.T) {
		p := p.WithTest(t)
		ticket := runAndGetStdout(t, p, "submit", "hold", "lifecycle")
		follow := p.Start("logs", "-f", ticket)
		follow.WaitForOutput("holding")
		assert.Equal(t, "assigned", runAndGetStdout(t, p, "status", ticket))
		assert.Contains(t, runAndGetStdout(t, p, "workers"), ticket)
		assertCommandFailed(t, p.Run("retry", ticket), "finish")
		runAndGetStdout(t, p, "cancel", ticket)
		assert.Zero(t, follow.Wait())
		assert.Equal(t, "cancelled", runAndDecodeJSON[harness.Record](t, p, "result", ticket).Reason)

		p.WriteFile("lifecycle.released", "")
		runAndGetStdout(t, p, "retry", ticket)
		record := runAndDecodeJSON[harness.Record](t, p, "result", "--wait", "--json", ticket)
		assert.Equal(t, `"end"`, runAndGetStdout(t, p, "status", "--json", ticket))
		assert.Equal(t, harness.Result{Stdout: record.Stdout, Stderr: "holding\n"}, p.Run("logs", ticket))
		assert.Equal(t, "holding", runAndGetStdout(t, p, "logs", "--stream", "stderr", ticket))
		assert.JSONEq(t, `{"result": true}`, runAndGetStdout(t, p, "delete", "--json", ticket))
		assertCommandFailed(t, p.Run("status", ticket), "no such ticket")
		assertCommandFailed(t, p.Run("logs", ticket), "no such ticket")
	})
	t.Run("flags set the request's fields", func(t *testing.T) {
		p := p.WithTest(t)
		p.WaitForBlockReason(runAndGetStdout(t, p, "submit", "--delay", "1h", "echo"), "delay")
		p.WaitForBlockReason(runAndGetStdout(t, p, "submit", "--run-at", time.Now().Add(time.Hour).Format(time.RFC3339), "echo"), "delay")
		assert.Equal(t, "eu", p.GetRecord(runAndGetStdout(t, p, "submit", "--domain", "eu", "echo")).Domain)
		assert.Equal(t, p.SubmitJob(harness.Job{Task: "echo", IdempotencyKey: "k"}), runAndGetStdout(t, p, "submit", "--key", "k", "echo"))
		assertCommandFailed(t, p.Run("submit", "--version", "0.2", "echo"), "version")
		assert.Equal(t, "--json\n", runAndDecodeJSON[harness.SubmitResponse](t, p, "submit", "--wait", "--json", "echo", "--json").Work.Stdout)
		assert.Equal(t, 1, p.Run("submit", "--wait", "false").Code)
	})
	t.Run("tables escape control characters", func(t *testing.T) {
		const controlCharacters = "\x1b[31m\n\u009b\u202e"
		ticket := p.WithTest(t).RunJob("echo", controlCharacters).Ticket
		table := runAndGetStdout(t, p, "list", "--task", "echo", "--status", "end", "--limit", "1")
		assert.Len(t, splitLines(table), 2)
		assert.Contains(t, table, ticket)
		assert.Contains(t, table, `echo \x1b[31m\n\u009b\u202e`)
		assert.Contains(t, runAndGetStdout(t, p, "tasks"), `Prints \x1b[2Jit`)
		assert.Contains(t, runAndGetStdout(t, p, "result", ticket), `\u001b[31m\n\u009b\u202e`)
		assert.Equal(t, []string{controlCharacters}, runAndDecodeJSON[harness.Page](t, p, "list", "--json").Items[0].Argument)
	})
	t.Run("pause and resume", func(t *testing.T) {
		runAndGetStdout(t, p, "pause", "echo")
		assert.Regexp(t, `echo .* paused`, runAndGetStdout(t, p, "tasks"))
		runAndGetStdout(t, p, "resume", "echo")
		assert.False(t, runAndDecodeJSON[harness.Tasks](t, p, "tasks", "--json").Items[0].Paused)
	})
	t.Run("completion and suggestions", func(t *testing.T) {
		p := p.WithTest(t)
		assert.Regexp(t, "^echo\t.*\n:", p.Run("__complete", "run", "e").Stdout)
		assert.Contains(t, p.Run("__complete", "scale", "").Stdout, "default\n")
		ticket := p.Submit("echo")
		assert.Contains(t, p.Run("__complete", "logs", ticket[:4]).Stdout, ticket)
		assertCommandFailed(t, p.Run("run", "ehco"), `did you mean "echo"?`)
		assertCommandFailed(t, p.Run("pause", "Hold"), `did you mean "hold"?`)
	})
	t.Run("the configured credential is sent only to the configured front", func(t *testing.T) {
		runAndGetStdout(t, p, "tasks", "--url", "http://localhost:"+strconv.Itoa(p.Port)+"/")
		other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.Empty(t, r.Header.Get("Authorization"))
			http.NotFound(w, r)
		}))
		defer other.Close()
		assertCommandFailed(t, p.WithTest(t).Run("run", "--url", other.URL, "echo"), "404")
		_, address := startFrontProxy(t, p)
		assertCommandFailed(t, p.WithTest(t).Run("tasks", "--url", address), "WORKAHOLIC_TOKEN")
	})
}

func TestUsageErrorIsOneLineWithRemedy(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	for commandLine, remedy := range map[string]string{
		"rnu --input - echo":          `did you mean "run"?`,
		"bundle psuh":                 `did you mean "push"?`,
		"list --stauts end":           "did you mean --status?",
		"status":                      "status takes TICKET",
		"status 17":                   "not a ticket",
		"tasks echo":                  "takes no arguments",
		"submit":                      "--batch FILE",
		"submit --batch jobs echo":    "each line names its own",
		"run --delay soon echo":       "such as 5m",
		"run --input absent.txt echo": "cannot read absent.txt",
		"run echo":                    "check that it runs",
	} {
		result := p.Run(strings.Fields(commandLine)...)
		assertCommandFailed(t, result, remedy)
		assert.Len(t, splitLines(result.Stderr), 1, commandLine)
		assert.Empty(t, result.Stdout, commandLine)
	}
}
