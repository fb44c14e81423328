package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

// A lingerSeconds of 600 outlasts the harness's timeout, so such a job ends only if its wait ends early.
const lingerWorklist = `{
  "tee":     {"execFile": "bash", "args": ["-c", "exec > >(sleep 0.2; tee -a job.log) 2>&1; echo hello"], "arguments": []},
  "expire":  {"execFile": "./orphans.sh", "lingerSeconds": 0.1},
  "timeout": {"execFile": "./orphans.sh", "lingerSeconds": 600, "options": {"timeout": 2000}},
  "cancel":  {"execFile": "./orphans.sh", "lingerSeconds": 600},
  "empty":   {"execFile": "true", "lingerSeconds": 600},
  "keep":    {"execFile": "./server.sh", "lingerSeconds": 600, "keepChildren": true}
}`

func TestDescendantsLingerAfterMainProcessExits(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Worklist: lingerWorklist,
		Config:   harness.Config{"worker.number": 3},
		Scripts: map[string]string{
			"orphans.sh": `sleep 600 & sleep 600 & echo $$ >"$WORKAHOLIC_TASK.pid"`,
			"server.sh":  `(sleep 0.2; echo started; exec sleep 600 >&- 2>&-) & echo $! >server.pid`,
		},
	})
	p.StartUp()
	runSubtest := newSubtestRunner(t, p)

	runSubtest("output of a process substitution is complete", func(t *testing.T, p *harness.Project) {
		record := p.RunJob("tee")
		assert.Equal(t, "hello\n", record.Stdout)
		assert.Zero(t, record.TerminatedChildren)
	})
	runSubtest("children are terminated and counted after lingerSeconds", func(t *testing.T, p *harness.Project) {
		assert.Equal(t, 2, p.RunJob("expire").TerminatedChildren)
	})
	runSubtest("a timeout ends the wait and keeps the result", func(t *testing.T, p *harness.Project) {
		assert.Equal(t, 2, p.RunJob("timeout").TerminatedChildren)
	})
	runSubtest("a cancel ends the wait", func(t *testing.T, p *harness.Project) {
		ticket := p.Submit("cancel")
		harness.WaitForExit(t, p.WaitForPID("cancel.pid"))
		p.PostAction("cancel", ticket).RequireOK()
		assert.Equal(t, 2, p.WaitForFailure(ticket, "cancelled").TerminatedChildren)
	})
	runSubtest("an empty tree does not wait", func(t *testing.T, p *harness.Project) {
		assert.Zero(t, p.RunJob("empty").TerminatedChildren)
	})
	runSubtest("kept children linger until they close the output", func(t *testing.T, p *harness.Project) {
		assert.Equal(t, "started\n", p.RunJob("keep").Stdout)
		assert.True(t, harness.IsAlive(p.WaitForPID("server.pid")))
	})
}
