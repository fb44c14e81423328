package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

const (
	cancelButton = `[action="/ui/cancel"] button`
	retryButton  = `[action="/ui/retry"] button`
	statusBadge  = "main [role=status] .badge"
)

// livePage is a tab that reaches the front through a proxy. taskSuffix selects tasks that no other latency uses.
type livePage struct {
	harness.Tab
	project    *harness.Project
	url        string
	taskSuffix string
}

func (page livePage) openTicket(id string) { page.Open(page.url + "/ui/ticket?ticket=" + id) }

// countPostRequests makes the current page count its POST requests in window.postCount.
func (page livePage) countPostRequests() {
	page.Eval(`window.postCount = 0, window.fetch = (send => (url, options) => (postCount += options.method == "POST", send(url, options)))(fetch)`)
}

// doubleClick clicks selector twice, and calls waitForFirstClick in between. It asserts that the page posts once.
func (page livePage) doubleClick(t *testing.T, selector string, waitForFirstClick func()) {
	t.Helper()
	page.countPostRequests()
	center := page.GetCenter(selector)
	page.ClickAt(center, 1)
	waitForFirstClick()
	page.ClickAt(center, 2)
	assert.Equal(t, "1", page.Eval(`postCount`), "POST request count")
}

// doubleClickAndWaitForLoad double-clicks a button whose form navigates, and asserts that the page submits once.
// The count is in sessionStorage, which outlives the page. The front's idempotency would hide a second submission.
func (page livePage) doubleClickAndWaitForLoad(t *testing.T, selector, nextPageSelector string) {
	t.Helper()
	page.Eval(`sessionStorage.submitCount = 0, addEventListener("submit", event => event.defaultPrevented || sessionStorage.submitCount++)`)
	center := page.GetCenter(selector)
	page.ClickAt(center, 1)
	page.ClickAt(center, 2)
	page.GetText(nextPageSelector)
	assert.Equal(t, "1", page.Eval(`sessionStorage.submitCount`), "submission count")
}

func TestDashboardAppliesEveryRenderAndCountsDoubleClickOnce(t *testing.T) {
	t.Parallel()
	const tasks = `"delayed%[1]s": {"remote": true}, "toggled%[1]s": {"execFile": "echo"}, "submitted%[1]s": {"remote": true},
		"scheduled%[1]s": {"execFile": "true", "schedule": {"cron": "0 0 29 2 *"}}`
	project := harness.New(t, harness.Setup{
		Worklist: fmt.Sprintf(`{"slow-stop": {"execFile": "./slow-stop.sh", "killGraceSeconds": 600}, "numbered": {"execFile": "./numbered.sh"}, %s, %s}`,
			fmt.Sprintf(tasks, "0s"), fmt.Sprintf(tasks, "150ms")),
		Scripts: map[string]string{
			"slow-stop.sh": `trap '' TERM; echo started; until [ -e "$1" ]; do sleep 0.05; done`,
			"numbered.sh":  `echo >>"$1"; seq -f "run $(wc -l <"$1") line %g" 500`,
		},
	})
	project.StartUp()
	browser := harness.StartBrowser(t)
	for _, latency := range []time.Duration{0, 150 * time.Millisecond} {
		t.Run("latency "+latency.String(), func(t *testing.T) {
			proxy, url := startFrontProxy(t, project)
			proxy.DelayReplies(latency, 0)
			page := livePage{Tab: browser.NewTab(t), project: project.WithTest(t), url: url, taskSuffix: latency.String()}
			testDoubleClickOnCancelAndRetry(t, page)
			testDoubleClickOnPause(t, page)
			testDoubleClickOnRun(t, page)
			testDoubleClickOnBulkDelete(t, page)
			testDoubleClickOnRunNow(t, page)
			testDoubleClickOnScale(t, page)
			testStoppingReplacesSelectedStatus(t, page)
			testRetryConfirmsAndReplacesOutput(t, page)
		})
	}
	t.Run("element identity", func(t *testing.T) {
		testElementIdentity(t, livePage{Tab: browser.NewTab(t), url: project.URL})
	})
}

func testDoubleClickOnCancelAndRetry(t *testing.T, page livePage) {
	id := page.project.SubmitJob(harness.Job{Task: "delayed" + page.taskSuffix, DelaySeconds: 600})
	page.openTicket(id)
	page.doubleClick(t, cancelButton, func() { page.WaitForText(retryButton, "Retry") })
	assert.Empty(t, page.ListDialogMessages())
	page.project.WaitForFailure(id, "cancelled")

	page.openTicket(id)
	page.doubleClick(t, retryButton, func() { page.WaitForText(cancelButton, "Cancel") })
	assert.Len(t, page.ListDialogMessages(), 1)
	assert.Equal(t, "queue", page.project.GetStatus(id))
}

func testDoubleClickOnPause(t *testing.T, page livePage) {
	task := "toggled" + page.taskSuffix
	page.Open(page.url + "/?search=" + task)
	page.doubleClick(t, `[action="/ui/pause"] button`, func() { page.WaitForText(`[action="/ui/resume"]`, "Resume") })
	assert.True(t, page.project.GetTask(task).Paused)

	page.Open(page.url + "/?show=paused")
	page.Press(`[aria-label="Resume ` + task + `"]`)
	page.WaitForText("[data-key=tasks]", "No task fits")
	assert.Zero(t, page.CountElements("[data-key=tasks] tbody tr"), "the focused row must be removed")
}

func testDoubleClickOnRun(t *testing.T, page livePage) {
	task := "submitted" + page.taskSuffix
	page.Open(page.url + "/ui/run?task=" + task)
	page.doubleClickAndWaitForLoad(t, "#run-form button", statusBadge)
	assert.Len(t, page.project.ListRecords("task="+task), 1)

	// The second click of a slower double click arrives on the ticket's page.
	page.countPostRequests()
	page.ClickAt(page.GetCenter(cancelButton), 2)
	assert.Equal(t, "0", page.Eval(`postCount`), "POST request count")
}

func testDoubleClickOnBulkDelete(t *testing.T, page livePage) {
	task := "submitted" + page.taskSuffix
	page.project.Submit(task)
	page.Open(page.url + "/ui/bulk?action=delete&status=queue&task=" + task)
	page.doubleClickAndWaitForLoad(t, "footer button", "main:not(:has(footer button))")
	assert.Equal(t, "Deleted 2 tickets", page.GetText("h1"))
}

func testDoubleClickOnRunNow(t *testing.T, page livePage) {
	task := "scheduled" + page.taskSuffix
	page.Open(page.url + "/ui/schedules?search=" + task)
	page.doubleClick(t, formatRunNowSelector(task), func() {
		page.GetText(lastResultLink)
		page.project.WaitForSuccess(page.project.GetTask(task).LastRun.Ticket) // an unfinished run would reject a second one
	})
	assert.Len(t, page.project.ListRecords("task="+task), 1)
}

func testDoubleClickOnScale(t *testing.T, page livePage) {
	workerCount := len(page.project.ListWorkers()) + 1
	page.Open(page.url + "/ui/workers")
	page.Type("[name=number]", fmt.Sprint(workerCount))
	waitForWorkers := func() {
		harness.WaitUntil(t, "the pool to grow", func() bool { return len(page.project.ListWorkers()) == workerCount })
	}
	page.doubleClick(t, `[action="/ui/scale"] button`, waitForWorkers)
}

func testStoppingReplacesSelectedStatus(t *testing.T, page livePage) {
	releaseFile := "released" + page.taskSuffix
	id := page.project.Submit("slow-stop", releaseFile)
	harness.WaitUntil(t, "the job to ignore SIGTERM", func() bool { return page.project.GetRecord(id).Stdout != "" })
	page.openTicket(id)
	page.Eval(`getSelection().selectAllChildren(document.querySelector("main"))`)
	page.project.PostAction("cancel", id).RequireOK()
	page.WaitForText(statusBadge, "Stopping")
	assert.Equal(t, "Stopping", page.GetText(cancelButton+":disabled"))
	assert.NotContains(t, page.project.Get("/work/result?ticket="+id).Body, "topping")
	page.project.WriteFile(releaseFile, "")
	page.WaitForText(statusBadge, "Cancelled")
}

func testRetryConfirmsAndReplacesOutput(t *testing.T, page livePage) {
	id := page.project.RunJob("numbered", "runs"+page.taskSuffix).Ticket
	page.openTicket(id)
	page.Eval(`(output => (output.scrollTop = 0, getSelection().selectAllChildren(output)))(document.querySelector(".output"))`)
	dialogCount := len(page.ListDialogMessages())
	page.SetDialogAnswer(false)
	page.Press(retryButton)
	assert.Equal(t, []string{"Run this job again? Its current result and output are discarded."}, page.ListDialogMessages()[dialogCount:])
	assert.Contains(t, page.project.GetRecord(id).Stdout, "run 1 line 500")

	page.SetDialogAnswer(true)
	page.Press(retryButton)
	page.WaitForText("#stdout", "run 2 line 500")
	assert.NotContains(t, page.GetText("#stdout"), "run 1")
	assert.Equal(t, "true", page.Eval(`document.querySelector(".output").scrollTop > 0`), "a new run's output must follow its end")
}

// applyRender makes content the response to every refresh, and waits until the page shows its marker.
func (page livePage) applyRender(marker, content string) {
	page.Eval(`window.fetch = async () => ({ok: true, url: location.href, text: async () => %s}), document.dispatchEvent(new Event("visibilitychange"))`,
		`<main id="main" data-refresh="2"><h1>`+marker+`</h1>`+content+`</main>`)
	page.WaitForText("h1", marker)
}

func testElementIdentity(t *testing.T, page livePage) {
	const nodes = `<g data-key="%s"></g><g data-key="%s"></g>`
	const content = `<form action="/same"><input id="kept" value="%[1]s"></form>
		<form action="/changed"><input type="hidden" name="pool" value="%[1]s"><input id="replaced" value="%[1]s"></form>
		<input id="reverted" value="%[1]s"><svg viewBox="0 0 %[1]s 9">%[2]s</svg>`
	page.Open(page.url)
	page.applyRender("first render", fmt.Sprintf(content, "1", fmt.Sprintf(nodes, "a", "b")))
	page.Type("#reverted", "1")
	page.Type("#replaced", "edited")
	page.Type("#kept", "edited")
	page.Eval(`window.firstNode = document.querySelector("g")`)

	page.applyRender("second render", fmt.Sprintf(content, "2", fmt.Sprintf(nodes, "c", "a")))
	assert.Equal(t, "edited,2,2,kept", page.Eval(`[kept.value, replaced.value, reverted.value, document.activeElement.id]`))
	assert.Equal(t, "2,c,true,true", page.Eval(`(svg => [
		svg.viewBox.baseVal.width, svg.firstChild.dataset.key, svg.firstChild instanceof SVGGElement, svg.lastChild === firstNode,
	])(document.querySelector("svg"))`))
}

func TestDashboardIsLiveOnlyWhileFrontAndRedisRespond(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	redisProxy := harness.NewFaultProxy(t, redis)
	project := harness.New(t, harness.Setup{Redis: redisProxy, Worklist: historyWorklist, Config: harness.Config{
		"history.postgres_url": harness.StartPostgres(t).URL(), "redis.ticket_ttl": 0.1,
	}})
	project.StartUp()
	archivedPath := "/ui/ticket?ticket=" + project.RunJob("echo", "archived").Ticket
	historyProject{Project: project, t: t, redis: redis}.waitForTicketExpiry()
	browser := harness.StartBrowser(t)
	var tabs []harness.Tab
	openLiveTab := func(url string) harness.Tab {
		tab := browser.NewTab(t)
		tab.Open(url)
		tab.WaitForText("#pulse", "Live")
		tabs = append(tabs, tab)
		return tab
	}
	slowProxy, slowURL := startFrontProxy(t, project)
	slowProxy.DelayReplies(150*time.Millisecond, 0)
	hungProxy, hungURL := startFrontProxy(t, project)
	archivedTab := openLiveTab(slowURL + archivedPath)
	openLiveTab(project.URL + "/ui/tickets")
	hungFrontTab := openLiveTab(hungURL)

	hungProxy.DiscardRequests()
	redisProxy.DiscardRequests()
	for _, tab := range tabs {
		tab.WaitForText("#pulse", "Stale")
	}
	archivedTab.WaitForText("#stdout", "archived")
	hungFrontTab.WaitForText("#toast", "does not respond")

	for _, proxy := range []*harness.FaultProxy{redisProxy, hungProxy} {
		proxy.Disconnect()
		proxy.Restore()
	}
	for _, tab := range tabs {
		tab.WaitForText("#pulse", "Live")
	}
	assert.Empty(t, hungFrontTab.GetText("#toast"))

	redisProxy.StopListening()
	archivedTab.Open(slowURL + archivedPath)
	assert.Equal(t, "Stale", archivedTab.GetText("#pulse"), "the badge of a page that is loaded while Redis is down")
	redisProxy.Restore()
	archivedTab.WaitForText("main", "archived")
	assert.Equal(t, "Live", archivedTab.GetText("#pulse"))
}
