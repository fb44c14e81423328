package integration

import (
	"encoding/json/jsontext"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestResidentLogLinesAreNotReplies(t *testing.T) {
	t.Parallel()
	p := newResidentProject(t, `{
	  "eval":     {EVAL, "resident": true},
	  "buffered": {EVAL, "resident": true, "options": {"env": {"PYTHONUNBUFFERED": ""}}},
	  "once":     {"execFile": "true"}}`)
	p.StartUp()
	run := newSubtestRunner(t, p)

	run("an object with a level and no exitCode is output", func(t *testing.T, p *harness.Project) {
		for _, key := range []string{"level", "levelname", "severity"} {
			code := fmt.Sprintf(`echo {${q}%s$q:30,${q}ticket$q:$q$ticket$q}; more=,${q}%[1]s$q:50,${q}exitCode$q:1`, key)
			record := p.WaitForFailure(p.Submit("eval", code), "exit")
			assert.Equal(t, fmt.Sprintf("{%q:30,\"ticket\":%q}\n", key, record.Ticket), record.Stdout)
		}
	})
	run("a line with the ticket of an earlier job goes to the log", func(t *testing.T, p *harness.Project) {
		earlier := p.RunJob("eval", ":").Ticket
		record := p.RunJob("eval", `late={${q}ticket$q:${q}`+earlier+`$q,${q}late-line$q:1}; echo a; echo $late; echo $late >&2; echo b`)
		assert.Equal(t, []string{"a\nb\n", ""}, []string{record.Stdout, record.Stderr})
		harness.WaitUntil(t, "the line in the log", func() bool { return strings.Contains(p.ReadLogs(), "late-line") })
	})
	run("PYTHONUNBUFFERED is 1 unless the task sets it", func(t *testing.T, p *harness.Project) {
		assert.Equal(t, "1\n", p.RunJob("eval", "echo $PYTHONUNBUFFERED").Stdout)
		assert.Equal(t, "\n", p.RunJob("buffered", "echo $PYTHONUNBUFFERED").Stdout)
	})
	run("cpuSeconds is null unless it was measured", func(t *testing.T, p *harness.Project) {
		fields := harness.Decode[map[string]jsontext.Value](p.Get("/work/result?ticket=" + p.RunJob("eval", ":").Ticket))
		assert.Equal(t, "null", string(fields["cpuSeconds"]))
		assert.Positive(t, p.RunJob("once").CPUSeconds)
	})
}
