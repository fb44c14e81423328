package integration

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

// clippedTextScript returns the text of each name or badge in a list that extends past its cell or the viewport.
const clippedTextScript = `[...document.querySelectorAll(".list .name, .list .badge")].filter(element =>
	element.getBoundingClientRect().right > Math.min(element.closest("td").getBoundingClientRect().right, innerWidth) + 1
).map(element => element.textContent).join("; ")`

func TestDashboardShowsLongNamesAndOmitsAbsentValues(t *testing.T) {
	t.Parallel()
	longName := strings.Repeat("W", 200)
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Worklist: `{
		"` + longName + `": {"remote": true, "schedule": {"cron": "0 0 29 2 *"}},
		"remote": {"remote": true},
		"workflow": {"steps": [{"name": "first", "taskName": "remote"}]}
	}`})
	p.StartUp()
	p.PostTaskAction("pause", longName).RequireOK()
	neverStarted := p.Submit(longName)
	p.Post("/work/cancel", `{"ticket": "`+neverStarted+`"}`).RequireOK()
	run := p.Submit("workflow")
	harness.WaitForValue(t, "the step count", 1, func() int { return len(listRunSteps(p.Client, run)) })

	tab := harness.StartBrowser(t).NewTab(t)
	for _, path := range []string{"/", "/ui/tickets", "/ui/schedules"} {
		tab.Open(p.URL + path)
		assert.Contains(t, tab.GetText(".list"), longName, path)
		tab.Resize(1280, 800)
		assert.Empty(t, tab.Eval(clippedTextScript), "%s on a desktop", path)
		tab.Resize(390, 800)
		assert.Empty(t, tab.Eval(clippedTextScript), "%s on a phone", path)
	}

	tab.Open(p.URL + "/ui/tickets?task=workflow&status=assigned")
	assert.Empty(t, tab.GetText(".list .half + .half"), "a workflow run has no worker")
	tab.Open(p.URL + "/ui/ticket?ticket=" + neverStarted)
	assert.Equal(t, "Cancelled", tab.GetText("[role=status]"))
	assert.Zero(t, tab.CountElements("#stdout, #stderr"))
}

func TestDashboardAnswersUnknownPathWithPage(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t)})
	p.StartFront()
	response := p.Get("/ui/absent", "Accept: text/html")
	assert.Equal(t, http.StatusNotFound, response.Status)
	assert.Contains(t, response.Body, `<p id="error-message">There is no such page; check the address.</p>`)
	p.Get("/ui/absent").RequireError(http.StatusNotFound, "not_found")
	p.Get("/absent", "Accept: text/html").RequireError(http.StatusNotFound, "not_found")
}
