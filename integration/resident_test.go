package integration

import (
	"encoding/json/jsontext"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// residentEvalScript is a resident program that evaluates each job's first argument as shell code, which must
// contain no double quote or backslash ($q expands to a double quote). It then replies with its PID as the
// message, and with the JSON members in $more.
const residentEvalScript = `reply() { printf '{"ticket": "%s", "message": %s%s}\n' "$ticket" $$ "$more"; }
q='"'
while read -r line; do
  ticket=${line#*'"ticket":"'}; ticket=${ticket%%'"'*}
  code=${line#*'"argument":["'}; code=${code%%'"'*}
  more=; eval "$code"; reply
done`

// newResidentProject creates a project with the resident test scripts, and applies expandEvalExecFile to worklist.
func newResidentProject(t *testing.T, worklist string) *harness.Project {
	return harness.New(t, harness.Setup{Worklist: expandEvalExecFile(worklist), Scripts: map[string]string{
		"eval.sh":      residentEvalScript,
		"eval-once.sh": `eval "$1"`,
		"load.sh":      `echo $$ >>starts; until [ -e loaded ]; do sleep 0.05; done; printf 'loading... {"ready": true}\n'` + "\n" + residentEvalScript,
	}})
}

// expandEvalExecFile replaces the placeholder EVAL in worklist with the execFile of residentEvalScript.
func expandEvalExecFile(worklist string) string {
	return strings.ReplaceAll(worklist, "EVAL", `"execFile": "./eval.sh"`)
}

// getResidentPID runs a job of task, and returns the PID of the resident program that served it.
func getResidentPID(t *testing.T, p *harness.Project, task string) int {
	t.Helper()
	pid, err := strconv.Atoi(string(p.RunJob(task, ":").Message))
	require.NoError(t, err)
	return pid
}

func TestDocumentedResidentProgramsRunJobs(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: readDocsExample(t, "resident.md", "json")})
	for language, file := range map[string]string{"python": "greet.py", "js": "greet.mjs", "sh": "greet.sh"} {
		p.WriteFile(file, readDocsExample(t, "resident.md", language))
	}
	p.StartUp()
	for _, task := range []string{"python", "node", "shell"} {
		for index, name := range []string{"Ada", "\"Zoë\" \\n\u2028{"} {
			record := p.RunJob(task, name)
			assert.Equal(t, "Hello, "+name+"\n", record.Stdout, task)
			assert.JSONEq(t, fmt.Sprintf(`{"served": %d}`, index+1), string(record.Message), task)
		}
	}
}

func TestResidentProgramReceivesJobAsJSONLine(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{"show": {"execFile": "python3", "args": ["-u", "show.py"], "resident": true,
	  "arguments": [{"name": "a", "default": "one"}, {"name": "b", "default": "two"}]}}`})
	p.WriteFile("show.py", "import json, sys\nfor line in sys.stdin:\n print('got', line, end='')\n print(json.dumps({'ticket': json.loads(line)['ticket']}))")
	p.StartUp()
	large := strings.Repeat("0123456789", 50_000)
	for expected, job := range map[string]harness.Job{
		`["one","two"],"input":null`:                      {},
		`["a\n\u2028é","two"],"input":null`:               {Argument: []string{"a\n\u2028é"}},
		`["one","two"],"input":"{\"a\": 1}\n"`:            {Input: "{\"a\": 1}\n"},
		`["one","two"],"input":{"n":[1.50,"\u2028"]}`:     {Input: jsontext.Value("{\"n\":\n[1.50, \"\u2028\"]}")},
		`["one","two"],"input":false`:                     {Input: false},
		`["one","two"],"input":"text"`:                    {InputBase64: []byte("text")},
		`["one","two"],"input":null,"inputBase64":"/wA="`: {InputBase64: []byte{255, 0}},
		`["one","two"],"input":"` + large + `"`:           {Input: large},
	} {
		job.Task = "show"
		record := p.WaitForSuccess(p.SubmitJob(job))
		assert.Equal(t, `got {"ticket":"`+record.Ticket+`","argument":`+expected+"}\n", record.Stdout)
	}
}

func TestResidentReplyIsSeparatedFromOutput(t *testing.T) {
	t.Parallel()
	p := newResidentProject(t, `{"eval": {EVAL, "resident": true}}`)
	p.StartUp()
	program := getResidentPID(t, p, "eval")

	record := p.RunJob("eval", `echo $WORKAHOLIC_TASK; echo {${q}ticket$q: ${q}other$q}; printf 'unfinished {'; more=,${q}stdout$q:${q}end$q`)
	assert.Equal(t, "eval\n{\"ticket\": \"other\"}\nunfinished {end", record.Stdout)
	assert.Equal(t, new(0), record.ExitCode)
	assert.Equal(t, new(3), p.WaitForFailure(p.Submit("eval", `more=,${q}exitCode$q:3`), "exit").ExitCode)
	for key, value := range map[string]string{"exitCode": "256", "stdout": "[]"} {
		assert.Contains(t, p.WaitForFailure(p.Submit("eval", "more=,${q}"+key+"$q:"+value), "failed").Error, "its reply's "+key)
	}
	assert.Equal(t, 300_000, p.RunJob("eval", "head -c 300000 /dev/urandom").StdoutBytes, "binary output")

	jobs := make([]harness.Job, 50)
	for i := range jobs {
		jobs[i] = harness.Job{Task: "eval", Argument: []string{"echo $ticket; echo $ticket >&2"}}
	}
	for _, ticket := range p.SubmitBatch(jobs) {
		record := p.WaitForSuccess(ticket)
		assert.Equal(t, []string{ticket + "\n", ticket + "\n"}, []string{record.Stdout, record.Stderr})
	}

	p.RunJob("eval", "(until [ -e go ]; do sleep 0.05; done; printf {late; echo afterwards >&2; reply; echo 2 >printed) &")
	p.WriteFile("go", "")
	p.WaitForPID("printed")
	record = p.RunJob("eval", ":")
	assert.Empty(t, record.Stdout+record.Stderr)
	harness.WaitUntil(t, "the late output in the log", func() bool { return strings.Contains(p.ReadLogs(), "afterwards") })
	assert.Equal(t, program, getResidentPID(t, p, "eval"), "the program must not have restarted")
}

func TestResidentProgramFailureFailsAtMostOneJob(t *testing.T) {
	t.Parallel()
	p := newResidentProject(t, `{
	  "eval":    {EVAL, "resident": true},
	  "bounded": {EVAL, "resident": true, "options": {"maxBuffer": 1000}},
	  "timeout":   {EVAL, "resident": true, "options": {"timeout": 2000}},
	  "missing": {"execFile": "./missing", "resident": true}}`)
	p.StartUp()
	for _, tc := range []struct{ task, code, reason, expectedError string }{
		{"eval", "exit 3", "exit", "exited with code 3 before it replied"},
		{"eval", "exit 0", "failed", "exited with code 0 before it replied"},
		{"eval", "kill -9 $$", "signal", "killed by SIGKILL before it replied"},
		{"timeout", "ticket=wrong", "timeout", "timeout of 2s before it replied"},
		{"bounded", "yes", "maxBuffer", "1000 bytes"},
	} {
		program := getResidentPID(t, p, tc.task)
		failing := p.Submit(tc.task, "printf {last >&2; "+tc.code)
		next := p.Submit(tc.task, ":")
		record := p.WaitForFailure(failing, tc.reason)
		assert.Contains(t, record.Error, tc.expectedError)
		assert.Equal(t, "{last", record.Stderr)
		assert.False(t, harness.IsAlive(program), tc.code)
		record = p.WaitForSuccess(next)
		assert.Empty(t, record.Stdout+record.Stderr, tc.code)
	}
	assert.Equal(t, "{half", p.WaitForFailure(p.Submit("eval", "printf {half; exit 1"), "exit").Stdout)
	assert.Contains(t, p.WaitForFailure(p.Submit("missing"), "spawn").Error, "does not exist")
	p.RunJob("eval", "printf %s $(reply); exit 1") // the final reply needs no trailing newline

	unresponsive := p.Submit("eval", "setsid sleep 600 & echo $! >child; wait")
	child := p.WaitForPID("child")
	p.PostAction("cancel", unresponsive).RequireOK()
	p.WaitForFailure(unresponsive, "cancelled")
	assert.False(t, harness.IsAlive(child))

	program := getResidentPID(t, p, "eval")
	harness.Kill(t, program, syscall.SIGKILL)
	harness.WaitUntil(t, "the program's exit in the log", func() bool { return strings.Contains(p.ReadLogs(), "died outside a job") })
	assert.NotEqual(t, program, getResidentPID(t, p, "eval"))
}

func TestPoliciesApplyToResidentTasks(t *testing.T) {
	t.Parallel()
	p := newResidentProject(t, `{
	  "retried":  {EVAL, "resident": true, "retryCount": 2, "retryDelaySeconds": 0, "terminalExitCodes": [9], "onError": "alert"},
	  "alert":    {"execFile": "sh", "args": ["-c", "cat >alerts"]},
	  "deadline": {EVAL, "resident": true, "retryCount": 5, "timeoutSeconds": 0.3},
	  "leased":   {EVAL, "resident": true, "responseTimeoutSeconds": 2, "outputLimit": 4}}`)
	p.StartUp()
	assert.Equal(t, 3, p.RunJob("retried", "n=$((n + 1)); [ $n = 3 ] || more=,${q}exitCode$q:1").Number, "one program counts the attempts")
	terminal := p.WaitForFailure(p.Submit("retried", "more=,${q}exitCode$q:9"), "exit")
	assert.Equal(t, 1, terminal.Number)
	harness.WaitUntil(t, "the alert", func() bool { return strings.Contains(p.ReadFile("alerts"), terminal.Ticket) })
	assert.Equal(t, 1, p.WaitForFailure(p.Submit("deadline", "sleep 600"), "timeout").Number)
	record := p.RunJob("leased", "printf 123456789; sleep 3")
	assert.Equal(t, []any{1, true, 9}, []any{record.Number, record.Truncated, record.StdoutBytes})
}

func TestCheckRejectsInvalidResidentSettings(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	for keys, expectedError := range map[string]string{
		`"resident": [true]`:                                              "must be true",
		`"resident": {"maxJob": 1}`:                                       "maxJobs",
		`"resident": {"maxJobs": -1}`:                                     "maxJobs",
		`"resident": {"idleSeconds": -1}`:                                 "idleSeconds",
		`"resident": true, "messageFile": true`:                           "in the program's reply",
		`"resident": true, "keepChildren": true`:                          "no effect on a resident task",
		`"resident": true, "lingerSeconds": 1`:                            "no effect on a resident task",
		`"resident": true, "remote": true`:                                "no effect on a remote task",
		`"resident": true, "args": ["{a}"], "arguments": [{"name": "a"}]`: "cannot contain a placeholder",
	} {
		p.WriteFile("worklist.json", `{"job": {"execFile": "cat", `+keys+`}}`)
		assertCommandFailed(t, p.Run("check"), "worklist.json", expectedError)
	}
}
