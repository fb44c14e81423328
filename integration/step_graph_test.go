package integration

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// stepStatesScript returns the text of each step in the graph.
const stepStatesScript = `[...document.querySelectorAll(".step")].map(step => step.textContent.trim().replace(/\s+/g, " ")).join("; ")`

// incomingEdgesScript returns the number of edges that end at each step.
const incomingEdgesScript = `[...document.querySelectorAll(".graph g")].map(g => g.querySelector(".incoming")?.getAttribute("d").match(/M/g).length ?? 0)`

// formatDenseWorkflow returns a workflow of 100 steps with the given name prefix, each of which depends on all earlier ones.
func formatDenseWorkflow(t *testing.T, namePrefix string) string {
	var steps []harness.Config
	var names []string
	for index := range 100 {
		step := harness.Config{"name": fmt.Sprint(namePrefix, index), "taskName": "remote"}
		if index > 0 {
			step["dependsOn"] = names
		}
		steps, names = append(steps, step), append(names, fmt.Sprint(namePrefix, index))
	}
	encoded, err := json.Marshal(harness.Config{"steps": steps})
	require.NoError(t, err)
	return string(encoded)
}

func TestDashboardDrawsWorkflowSteps(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := newStepsProject(t, harness.Setup{Redis: redis, Config: harness.Config{
		"history.postgres_url": harness.StartPostgres(t).URL(), "redis.ticket_ttl": 0.1}})
	namePrefix := `<img src=x onerror="alert(1)">&amp;` + strings.Repeat("W", 160)
	worklist := `{"dense": ` + formatDenseWorkflow(t, namePrefix) + "," + stepsWorklist[1:]
	p.WriteFile("worklist.json", worklist)
	up := p.StartUp()
	browser := harness.StartBrowser(t)
	openRun := func(t *testing.T, run string) harness.Tab {
		tab := browser.NewTab(t)
		tab.Open(p.URL + "/ui/ticket?ticket=" + run)
		return tab
	}

	t.Run("the graph follows the run and outlives its definition", func(t *testing.T) {
		p := stepsProject{p.WithTest(t), t}
		p.PostTaskAction("pause", "chain").RequireOK()
		run := p.Submit("chain", "drawn")
		tab := openRun(t, run)
		assert.Equal(t, "first Not started; gate Not started; last Not started; rescue Not started on failure; cleanup Not started always", tab.Eval(stepStatesScript))
		assert.Equal(t, "0,1,2,1,1", tab.Eval(incomingEdgesScript))
		assert.Zero(t, tab.CountElements(".step[href]"))

		p.PostTaskAction("resume", "chain").RequireOK()
		tab.WaitForText("#steps header", "1 ended, 1 running, 3 queued")
		p.ReplaceFile("worklist.json", strings.NewReplacer(`["first", "gate"]`, `["first"]`, `"failure"`, `"success"`).Replace(worklist))
		up.WaitForOutput("reloaded the worklist")
		p.WriteFile("drawn", "3")
		p.WaitForFailure(run, "step")
		harness.WaitForValue(t, "the tickets' keys", "", func() string { return strings.Join(listTicketKeys(redis), " ") })

		tab = openRun(t, run)
		assert.Equal(t, "first Ended; gate Failed; last Skipped; rescue Ended on failure; cleanup Ended always", tab.Eval(stepStatesScript))
		assert.Equal(t, "0,1,2,1,1", tab.Eval(incomingEdgesScript))
		assert.Regexp(t, `^gate: .* 3$`, tab.GetText(".step-failure"))
		assert.Contains(t, p.Get("/work/result?ticket="+run).Body, `"dependsOn":["gate"],"runIf":"failure"`)
		tab.Press(".step")
		tab.WaitForText("#stdout", "drawn")
		assert.Zero(t, tab.CountElements("#steps"))
	})
	t.Run("100 steps with markup in long names scroll on a phone", func(t *testing.T) {
		p := p.WithTest(t)
		run := p.Submit("dense")
		harness.WaitForValue(t, "the step count", 100, func() int { return len(listRunSteps(p.Client, run)) })
		tab := openRun(t, run)
		tab.Resize(390, 800)
		assert.Equal(t, 100, tab.CountElements(".step[href]"))
		assert.Equal(t, "4950", tab.Eval(incomingEdgesScript+`.reduce((sum, count) => sum + count)`))
		assert.Equal(t, namePrefix+"0", tab.GetText(".step b"))
		assert.Equal(t, "true", tab.Eval(`document.documentElement.scrollWidth <= 390`))
		assert.Equal(t, "500", tab.Eval(`(graph => (graph.scrollLeft = 500, graph.scrollLeft))(document.querySelector(".graph"))`))
	})
}
