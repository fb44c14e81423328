package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// unsafeMarkup is HTML that every page must render as text.
const unsafeMarkup = `<img src=x onerror="document.title='ran'"></pre>&amp;`

var browserSetup = harness.Setup{
	Worklist: fmt.Sprintf(`{
	  "echo": {"execFile": "echo"},
	  "print": {"execFile": "./print.sh", "arguments": [{"name": "word", "pattern": "\\w+"}, {"name": "format", "enum": ["json", "text"], "default": "text"}]},
	  "long": {"execFile": "./long.sh"},
	  %[1]q: {"execFile": "./fail.sh", "description": %[1]q, "arguments": [{"name": %[1]q}], "retryCount": 1, "retryDelaySeconds": 0.01, "messageFile": true}
	}`, unsafeMarkup),
	Scripts: map[string]string{
		"await.sh": `until [ -e "$1" ]; do sleep 0.05; done`,
		"print.sh": `echo "$1 $2 $(cat)"; ./await.sh more; echo "and more"; ./await.sh done`,
		"long.sh":  `seq 100000; ./await.sh second; echo second; ./await.sh third; echo third; ./await.sh done`,
		"fail.sh":  `echo "$1" | tee "$WORKAHOLIC_MESSAGE_FILE"; printf '\033[31m%s\033[0m\n' "$1" >&2; exit 3`,
	},
	Config: harness.Config{"front.password": "password-secret"},
}

// dashboardSession is a signed-in browser tab and the project that it shows.
type dashboardSession struct {
	harness.Tab
	project *harness.Project
	up      *harness.Process
}

func (session dashboardSession) openTicket(id string) {
	session.Open(session.project.URL + "/ui/ticket?ticket=" + id)
}

func (session dashboardSession) getDisplayedTicket() string { return session.GetText(".facts code") }

func TestDashboardWorksInBrowser(t *testing.T) {
	t.Parallel()
	browser := harness.StartBrowser(t)
	for name, test := range map[string]func(*testing.T, dashboardSession){
		"run, watch, cancel, retry":   testRunWatchCancelRetry,
		"pause and scale":             testPauseAndScale,
		"without JavaScript":          testWithoutJavaScript,
		"markup is escaped":           testMarkupIsEscaped,
		"updates preserve page state": testUpdatesPreservePageState,
		"cross-origin requests":       testCrossOriginRequests,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t, browserSetup)
			session := dashboardSession{Tab: browser.NewTab(t), project: p, up: p.StartUp()}
			session.Open(p.URL)
			session.Type("[name=password]", "password-secret\r")
			session.WaitForText("main", "Ready for a first job")
			test(t, session)
		})
	}
}

func testRunWatchCancelRetry(t *testing.T, session dashboardSession) {
	session.Press(`[aria-label="Run print"]`)
	session.Type("[name=input]", "one\rtwo")
	session.Type("[name=argument]", "not a word\r")
	session.WaitForText(".notice", "must match the pattern")
	assert.Equal(t, "not a word", session.Eval(`document.querySelector("[name=argument]").value`))
	session.Type("[name=argument]", "hello\r")
	session.WaitForText("#stdout", "hello text one\ntwo")
	id := session.getDisplayedTicket()
	assert.Equal(t, "hello text one\ntwo\n", session.project.GetRecord(id).Stdout)

	session.project.WriteFile("more", "")
	session.WaitForText("#stdout", "and more")
	session.Press(`[action="/ui/cancel"] button`)
	session.WaitForText("main .badge", "Cancelled")
	session.project.WaitForFailure(id, "cancelled")

	session.project.WriteFile("done", "")
	session.Press(`[action="/ui/retry"] button`)
	session.WaitForText("main .badge", "Ended")
	session.project.WaitForSuccess(id)

	session.Press(`[action="/ui/sign-out"] button`)
	session.WaitForText("h1", "Sign in")
	session.openTicket(id)
	session.Type("[name=password]", "wrong\r")
	session.WaitForText(".notice", "neither the password nor")
	session.Type("[name=password]", "password-secret\r")
	assert.Equal(t, id, session.getDisplayedTicket(), "sign-in must redirect to the requested page")
}

func testPauseAndScale(t *testing.T, session dashboardSession) {
	session.Press(`[aria-label="Pause echo"]`)
	session.WaitForText(`tr[data-key=echo]`, "Paused")
	assert.True(t, session.project.GetTask("echo").Paused)
	assert.Equal(t, "Resume echo", session.Eval(`document.activeElement.ariaLabel`))

	session.openTicket(session.project.Submit("echo"))
	session.WaitForText(".notice", "Its task is paused")
	session.Press(`[action="/ui/resume"] button`)
	session.WaitForText("main .badge", "Ended")

	session.Press(`nav [href="/ui/workers"]`)
	session.Type("[name=number]", "2\r")
	session.WaitForText("main", "0 of 2 busy")
	assert.Len(t, session.project.ListWorkers(), 2)

	session.project.Configure(harness.Config{"front.password": "another-secret"})
	session.up.Signal(syscall.SIGHUP)
	session.WaitForText("h1", "Sign in")
}

func testWithoutJavaScript(t *testing.T, session dashboardSession) {
	session.DisableScripts()
	session.Open(session.project.URL + "/?search=ech")
	assert.Empty(t, session.GetText("#pulse"), "the script did not run")
	session.Press(`[aria-label="Pause echo"]`)
	session.WaitForText(`tr[data-key=echo]`, "Paused")
	assert.Equal(t, "?search=ech", session.Eval(`location.search`))

	session.Press(`[aria-label="Run echo"]`)
	session.Type("[name=lines]", "a b\rc\r")
	session.Press(".primary")
	id := session.getDisplayedTicket()
	assert.Equal(t, []string{"a b", "c"}, session.project.GetRecord(id).Argument)
	session.Press(`[action="/ui/cancel"] button`)
	session.WaitForText("main .badge", "Cancelled")
	session.Press(`[action="/ui/retry"] button`)
	session.WaitForText("main .badge", "Queued")

	session.Open(session.project.URL + "/ui/workers")
	session.Type("[name=number]", "0\r")
	session.up.WaitForWorkers(0)
}

func testMarkupIsEscaped(t *testing.T, session dashboardSession) {
	session.Resize(360, 700)
	assertEscaped := func(selectors ...string) {
		t.Helper()
		for _, selector := range selectors {
			session.WaitForText(selector, unsafeMarkup)
		}
		assert.Zero(t, session.CountElements("main img"))
		assert.Equal(t, "true", session.Eval(`document.documentElement.scrollWidth <= innerWidth`), "the page must fit a 360 px viewport")
	}
	session.Open(session.project.URL + "/ui/run")
	assertEscaped(".choices .name", ".choices small")
	session.Press(".choices a")
	assertEscaped("form.card label", "h1")
	session.Type("[name=argument]", unsafeMarkup+"\r")
	session.WaitForText(".notice.error", "Exited with code 3\n"+unsafeMarkup)
	session.Press("summary")
	assertEscaped("h1", "#stdout", "#stderr", ".facts", ".attempt pre")
	session.WaitForText("[data-key=message]", "<img src=x")

	session.Press(`main [href^="/ui/tickets?task="]`)
	assertEscaped("tbody .name", "tbody code", "h1")
	session.Open(session.project.URL)
	assertEscaped("[data-key=tasks] .name", "[data-key=failures] code")
	session.Press(`[action="/ui/pause"] button`)
	session.WaitForText("[data-key=tasks] tbody tr", "Paused")
	assert.True(t, session.project.GetTask(unsafeMarkup).Paused)

	session.project.ReplaceFile("worklist.json", fmt.Sprintf(`{"echo": {"execFile": "echo", %q: 1}}`, "<img src=x>"))
	session.WaitForText(".notice.error", "<img src=x>")
	assertEscaped()
}

func testUpdatesPreservePageState(t *testing.T, session dashboardSession) {
	session.Resize(1000, 300)
	session.Type("[name=search]", "unsaved1")
	scrollOffset := session.Eval(`scrollY`)
	require.NotEqual(t, "0", scrollOffset)
	session.project.PostTaskAction("pause", "echo").RequireOK()
	session.WaitForText(`tr[data-key=echo]`, "Paused")
	assert.Equal(t, "unsaved1,8,"+scrollOffset, session.Eval(`[document.activeElement.value, document.activeElement.selectionStart, scrollY]`))

	const outputElement = `document.querySelector(".output")`
	const isScrolledToEnd = `(box => box.scrollHeight - box.scrollTop - box.clientHeight < 2)`
	id := session.project.Submit("long")
	session.openTicket(id)
	session.WaitForText("#stdout", "\n100000\n")
	session.project.WriteFile("second", "")
	session.WaitForText("#stdout", "second")
	assert.Equal(t, "true", session.Eval(isScrolledToEnd+"("+outputElement+")"), "the output must scroll to its end")
	assert.Less(t, len(session.GetText(".output")), 70_000)

	// The position is that of the selected text in the viewport of the output, whose start is trimmed as it grows.
	const selectionAndPosition = `[getSelection(), Math.round(getSelection().getRangeAt(0).getBoundingClientRect().y - ` + outputElement + `.getBoundingClientRect().y)]`
	before := session.Eval(`(box => (box.scrollTop = 2000, getSelection().setBaseAndExtent(box.firstChild.firstChild, 600, box.firstChild.firstChild, 620)))(` + outputElement + `), ` + selectionAndPosition)
	session.project.WriteFile("third", "")
	session.project.WriteFile("done", "")
	session.WaitForText("main .badge", "Ended")
	session.WaitForText("#stdout", "third")
	assert.Equal(t, before, session.Eval(selectionAndPosition))
	assert.Equal(t, "1\n2\n", session.Eval(`fetch(document.querySelector("#stdout a").href).then(r => r.text()).then(text => text.slice(0, 4))`))

	session.up.Stop()
	session.WaitForText("#pulse", "Stale")
	session.WaitForText("#stdout", "third")
}

// testCrossOriginRequests uses two origins. The first has the front's host, and therefore its
// cookies. The second has another host.
func testCrossOriginRequests(t *testing.T, session dashboardSession) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><a href="%[1]s/ui/workers">link</a>
			<form method="post" action="%[1]s/ui/run"><input name="task" value="echo"><button>go</button></form>`, session.project.URL)
	}))
	defer site.Close()
	for _, address := range []string{site.URL, strings.Replace(site.URL, "127.0.0.1", "localhost", 1)} {
		session.Open(address)
		assert.Equal(t, "blocked", session.Eval(`fetch(%s, {credentials: "include"}).then(r => r.text(), () => "blocked")`, session.project.URL))
		session.Press("button")
		session.WaitForText("main", "another origin")
		session.Open(address)
		session.Press("a")
		session.WaitForText("main", "Pools and workers")
	}
	assert.Empty(t, session.project.ListRecords(""))
}
