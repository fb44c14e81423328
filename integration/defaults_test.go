package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

const defaultsWorklist = `{
  "$defaults": {"onError": "alert", "env": {"GREETING": "hello"}, /* comment */},
  "alert": {"execFile": "cat"},
  "fail":  {"execFile": "false"},
  "quiet": {"execFile": "false", "onError": null},
  "own":   {"execFile": "false", "onError": "alert"},
  "greet": {"execFile": "sh", "args": ["-c", "echo $GREETING"]},
  "flow":  {"steps": [{"name": "a", "taskName": "fail"}, {"name": "b", "taskName": "own"}]}
}`

func TestDefaultsApplyToTasksAndFollowEdits(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*harness.Project){
		"direct": func(p *harness.Project) { p.StartUp() },
		"thin":   func(p *harness.Project) { p.StartThinFront("*"); p.StartThinBoss() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t, harness.Setup{Worklist: defaultsWorklist})
			start(p)
			assert.Equal(t, "hello\n", p.WaitForSuccess(submitWhenRegistered(t, p, "greet")).Stdout)

			failed, run := p.WaitForFailure(p.Submit("fail"), "exit").Ticket, p.WaitForResult(p.Submit("flow")).Ticket
			steps := listRunSteps(p.Client, run)
			p.WaitForFailure(p.Submit("quiet"), "exit")
			var predecessors []string
			for _, alert := range harness.Decode[struct {
				Items []struct {
					Parent string `json:"parent"`
				} `json:"items"`
			}](p.Get("/work/list?task=alert")).Items {
				predecessors = append(predecessors, alert.Parent)
			}
			assert.ElementsMatch(t, []string{failed, run, steps[1].Ticket}, predecessors)

			tasks := p.Get("/tasks").Body
			assert.Contains(t, tasks, `"onError":"alert"`)
			assert.NotContains(t, strings.ToLower(tasks), "default")

			p.ReplaceFile("worklist.json", strings.Replace(defaultsWorklist, "hello", "edited", 1))
			harness.WaitForValue(t, "stdout", "edited\n", func() string { return p.RunJob("greet").Stdout })
		})
	}
}
