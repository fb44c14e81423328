package integration

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

const (
	failedTabLink = `.tabs [href$="status=error"]:not([href*="reason="])`
	filterButton  = ".filters button"
)

// confirmBulkOperation applies action to the list that tab shows, asserts the headings of both pages, and returns to the list.
func confirmBulkOperation(t *testing.T, tab harness.Tab, action, expectedQuestion, expectedResult string) {
	t.Helper()
	tab.PressAndWaitForLoad(`[href*="action=` + action + `"]`)
	assert.Equal(t, expectedQuestion, tab.GetText("h1"))
	tab.PressAndWaitForLoad("footer button")
	assert.Equal(t, expectedResult, tab.GetText("h1"))
	tab.PressAndWaitForLoad("footer a")
}

func TestTicketListWorksInBrowser(t *testing.T) {
	t.Parallel()
	project := harness.New(t, harness.Setup{Worklist: `{
		"fail": {"execFile": "false"}, "idle-mail": {"remote": true}, "idle-report": {"remote": true},
		"latest": {"remote": true, "partition": {"onConflict": "replace"}}
	}`})
	project.StartUp()
	browser := harness.StartBrowser(t)
	openList := func(t *testing.T) (*harness.Project, harness.Tab) {
		tab := browser.NewTab(t)
		tab.Resize(1280, 800)
		tab.Open(project.URL + "/ui/tickets")
		return project.WithTest(t), tab
	}

	t.Run("cancelled, superseded and skipped tickets are apart from failures", func(t *testing.T) {
		p, tab := openList(t)
		failed := p.WaitForFailure(p.Submit("fail"), "exit").Ticket
		skipped := p.WaitForFailure(p.SubmitJob(harness.Job{Task: "fail", DependsOn: []string{failed}}), "skipped").Ticket
		superseded := p.SubmitBatch(slices.Repeat([]harness.Job{{Task: "latest", Partition: "same"}}, 2))[0]
		p.WaitForFailure(superseded, "superseded")
		cancelled := p.SubmitBatch(slices.Repeat([]harness.Job{{Task: "idle-mail"}}, 60))
		slices.Reverse(cancelled)
		tab.Open(p.URL + "/ui/tickets?task=idle-mail")
		confirmBulkOperation(t, tab, "cancel", "Cancel 60 tickets?", "Cancelled 60 tickets")

		tab.PressAndWaitForLoad(`.filters [href="/ui/tickets"]`)
		for selector, expected := range map[string]string{
			failedTabLink: failed, `.tabs [href*="reason=skipped"]`: skipped, `.tabs [href*="reason=superseded"]`: superseded,
		} {
			tab.PressAndWaitForLoad(selector)
			assert.Equal(t, []string{expected}, listRowKeys(tab, "main"), selector)
		}
		tab.PressAndWaitForLoad(`.tabs [href*="reason=cancelled"]`)
		assert.Equal(t, cancelled[:50], listRowKeys(tab, "main"))
		tab.PressAndWaitForLoad("[rel=next]")
		assert.Equal(t, cancelled[50:], listRowKeys(tab, "main"))
		confirmBulkOperation(t, tab, "retry", "Retry 60 tickets?", "Retried 60 tickets")
		assert.Equal(t, "queue", p.GetStatus(cancelled[0]))
		assert.Equal(t, "error", p.GetStatus(failed))
	})
	t.Run("each field of the filter narrows the list", func(t *testing.T) {
		p, tab := openList(t)
		submitFailure := func(partition, team string) string {
			return p.WaitForFailure(p.SubmitJob(harness.Job{Task: "fail", Partition: partition, Labels: map[string]string{"team": team}}), "exit").Ticket
		}
		otherTeam, matching := submitFailure("acme", "web"), submitFailure("acme", "data")
		submitFailure("globex", "data")
		queued := p.SubmitJob(harness.Job{Task: "idle-mail", Partition: "acme", Labels: map[string]string{"team": "data"}})
		tab.Press(".filters summary")
		for _, step := range []struct {
			field, value string
			expected     []string
		}{
			{"partition", "acme", []string{queued, matching, otherTeam}},
			{"label", "team=data", []string{queued, matching}},
			{"reason", "exit", []string{matching}},
			{"until", "2020-01-01T00:00", []string{}},
			{"until", "2999-01-01T00:00", []string{matching}},
			{"since", "2998-01-01T00:00", []string{}},
		} {
			// The keystrokes of a datetime-local field depend on the locale.
			tab.Eval(`document.querySelector(".filters").elements[%s].value = %s`, step.field, step.value)
			tab.PressAndWaitForLoad(filterButton)
			assert.Equal(t, step.expected, listRowKeys(tab, "main"), "%s=%s", step.field, step.value)
		}
	})
	t.Run("task names complete, tags are text, and a click selects the whole id", func(t *testing.T) {
		p, tab := openList(t)
		id := p.SubmitJob(harness.Job{Task: "idle-report", Partition: unsafeMarkup, Labels: map[string]string{"markup": unsafeMarkup}})
		assert.Equal(t, "fail,idle-mail,idle-report,latest", tab.Eval(`[...document.querySelector("[name=task]").list.options].map(option => option.value)`))
		tab.Type("[name=task]", "REPORT\r")
		tab.PressAndWaitForLoad("[data-key=similar] a")
		tab.PressAndWaitForLoad(".tags a + a")
		assert.Equal(t, "markup="+unsafeMarkup, tab.GetValue("details[open] [name=label]"))
		assert.Equal(t, "partition "+unsafeMarkup, tab.GetText(".tags a"))
		assert.Zero(t, tab.CountElements("main img"))

		tab.ClickAt(tab.GetCenter(".ticket-id"), 1)
		assert.Equal(t, id, tab.Eval(`getSelection()`))
		tab.Type("[name=ticket]", id+"\r")
		assert.Equal(t, id, tab.GetText(".facts code"))
		tab.Open(p.URL + "/ui/tickets")
		tab.Type("[name=ticket]", id[:8]+"\r")
		tab.WaitForText("main", "only part of a ticket's id")
	})
}
