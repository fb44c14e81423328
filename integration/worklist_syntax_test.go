package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestEnvFileValuesReachJobUnchanged(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Worklist: `{"show": {"execFile": "printenv", "args": ["A", "B", "C", "D", "OPTION-E"], "env_file": "job.env"}}`,
	})
	p.WriteFile("job.env", `A="eu" # or "us"
B={"color":"#ff0000"}
C="D:\\new\\reports"
D="D:\Work\v2"
OPTION-E=`+"`one\ntwo`\n")
	p.StartUp()
	assert.Equal(t, []string{"eu", `{"color":"#ff0000"}`, `D:\new\reports`, `D:\Work\v2`, "one", "two"}, splitLines(p.RunJob("show").Stdout))
}

func TestCheckValidatesSchedulesAndCommands(t *testing.T) {
	t.Parallel()
	formatScheduledTask := func(cron string) string { return `{"execFile": "true", "schedule": {"cron": "` + cron + `"}}` }
	for name, testCase := range map[string]struct {
		task           string
		expectedCode   int
		expectedStderr string
	}{
		"step of a whole field":  {formatScheduledTask("*/60 */24 * * *"), 0, ""},
		"last day and full name": {formatScheduledTask("0 0 L * friday"), 0, ""},
		"step above a field":     {formatScheduledTask("*/90 * * * *"), 1, `invalid minute "*/90": a step must be from 1 to 60`},
		"reboot descriptor":      {formatScheduledTask("@reboot"), 1, "@reboot is not supported"},
		"known wrapper":          {`{"execFile": "prlimit", "args": ["--as=500000000", "sh"]}`, 1, "sh would run whatever a request sends"},
		"unknown wrapper":        {`{"execFile": "./wrapper", "args": ["sh"]}`, 1, "if ./wrapper does not run sh"},
		"arguments after a name": {`{"execFile": "echo hello"}`, 1, "each argument in args"},
		"arguments after a path": {`{"execFile": "cat data/a.txt"}`, 1, `cannot run "cat data/a.txt"`},
		"misspelled placeholder": {`{"execFile": "cat", "args": ["{flie}"], "arguments": [{"name": "file"}]}`, 0, `task "t": {flie} in args`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := harness.New(t, harness.Setup{Worklist: `{"t": ` + testCase.task + `}`}).Run("check")
			assert.Equal(t, testCase.expectedCode, result.Code, result.Stderr)
			assert.Contains(t, result.Stderr, testCase.expectedStderr)
		})
	}
}

func TestHookExampleReadsSeveralPayloadFields(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{"deploy": {"execFile": "./deploy.sh"}}`})
	p.WriteExecutable("deploy.sh", "#!/bin/sh\ngit() { echo \"git $*\"; }\n"+readDocsExample(t, "hooks.md", "sh"))
	p.StartUp()
	for ref, expected := range map[string]string{
		"refs/heads/main":  "deploying abc123\ngit -C /srv/app pull --ff-only\n",
		"refs/heads/other": "",
	} {
		payload := `{"ref": "` + ref + `", "after": "abc123", "message": "two\nlines"}`
		response := p.Send("POST", "/hooks/deploy", payload, "X-GitHub-Event: push")
		ticket := harness.Decode[struct {
			Ticket string `json:"ticket"`
		}](response).Ticket
		assert.Equal(t, expected, p.WaitForSuccess(ticket).Stdout)
	}
}
