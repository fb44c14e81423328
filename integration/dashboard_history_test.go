package integration

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestDashboardShowsTicketsThatAreOnlyInHistory(t *testing.T) {
	t.Parallel()
	p := newHistoryProject(t, harness.StartPostgres(t), harness.NewBlobDirectory(t).Config(nil))
	p.WriteFile("worklist.json", `{
		"fail": {"execFile": "sh", "args": ["-c", "echo cause >&2; exit 3"], "retryCount": 1, "retryDelaySeconds": 0, "schedule": {"cron": "0 0 29 2 *"}},
		"remote": {"remote": true},`+ticketPageWorklist[1:])
	p.WriteScript("export.sh", exportScript)
	p.WriteFile("release", "")
	p.StartUp()
	exported := p.WaitForSuccess(p.SubmitJob(harness.Job{
		Task: "export", Argument: []string{markupFileName}, Input: "text", Priority: new(5), Partition: unsafeMarkup, Labels: map[string]string{"team": unsafeMarkup},
	})).Ticket
	parent := p.RunJob("parent").Ticket
	successor := p.WaitForSuccess(p.ListRecords("task=other")[0].Ticket).Ticket
	cancelled := p.Submit("remote")
	p.PostAction("cancel", cancelled).RequireOK()
	failed := p.WaitForFailure(harness.Decode[harness.SubmitResponse](p.PostTaskAction("trigger", "fail")).Ticket, "exit").Ticket
	p.waitForTicketExpiry()
	browser := harness.StartBrowser(t)
	openPage := func(t *testing.T, path string) harness.Tab {
		tab := browser.NewTab(t)
		tab.Open(p.URL + path)
		return tab
	}

	t.Run("a ticket's page has its output, its file list and links to related tickets", func(t *testing.T) {
		tab := openPage(t, "/ui/ticket?ticket="+exported)
		assert.Equal(t, " 40%\n", tab.GetText("#stdout code"))
		assert.Contains(t, tab.Eval(`fetch(document.querySelector("#stdout a").href).then(response => response.text())`), " 10%\r")
		assert.Regexp(t, `(?s)Priority\s+5\s.*Peak memory\s+[\d.]+ [KM]iB`, tab.GetText(".facts"))
		assert.Contains(t, tab.GetText("#files li"), markupFileName)
		assert.Contains(t, tab.GetText("#files"), "expired")
		assert.Zero(t, tab.CountElements("#files a, #files b, #stdin, main img, main form"))
		p.WithTest(t).Get("/ui/file?ticket="+exported+"&name="+url.QueryEscape(markupFileName)).RequireError(http.StatusNotFound, "not_found")
		for _, key := range []string{"label", "partition"} {
			tab.PressAndWaitForLoad(`.facts a[href*="` + key + `="]`)
			assert.Equal(t, []string{exported}, listRowKeys(tab, "main"), key)
			tab.PressAndWaitForLoad("tbody .name")
		}

		tab.Open(p.URL + "/ui/ticket?ticket=" + successor)
		tab.PressAndWaitForLoad(`.facts a[href^="/ui/ticket?"]`)
		assert.Equal(t, parent, tab.GetText(".facts code"))
	})
	t.Run("a schedule's last result opens, with its attempts and without Retry", func(t *testing.T) {
		tab := openPage(t, "/ui/schedules")
		tab.PressAndWaitForLoad(lastResultLink)
		assert.Equal(t, failed, tab.GetText(".facts code"))
		assert.Equal(t, "Failed", tab.GetText(statusBadge))
		assert.Equal(t, []string{"Exited with code 3 cause"}, tab.ListTexts("[data-key=failure]"))
		assert.Equal(t, 1, tab.CountElements(".attempt"))
		assert.Zero(t, tab.CountElements(retryButton))
	})
	t.Run("the list has them in their tabs, retries none and deletes them", func(t *testing.T) {
		tab := openPage(t, "/ui/tickets")
		assert.Equal(t, []string{failed, cancelled, successor, parent, exported}, listRowKeys(tab, "main"))
		tab.PressAndWaitForLoad(`.tabs [href*="reason=cancelled"]`)
		assert.Equal(t, []string{cancelled}, listRowKeys(tab, "main"))
		tab.PressAndWaitForLoad(failedTabLink)
		assert.Equal(t, []string{failed}, listRowKeys(tab, "main"))

		tab.PressAndWaitForLoad(`[href*="action=retry"]`)
		assert.Equal(t, "No ticket to retry", tab.GetText("h1"))
		tab.PressAndWaitForLoad("footer a")
		confirmBulkOperation(t, tab, "delete", "Delete 1 ticket?", "Deleted 1 ticket")
		tab.Open(p.URL + "/ui/tickets")
		assert.Equal(t, []string{cancelled, successor, parent, exported}, listRowKeys(tab, "main"))
		tab.Type("[name=ticket]", failed)
		tab.PressAndWaitForLoad("[name=ticket]")
		assert.Contains(t, tab.GetText("#error-message"), "no such ticket")
	})
}
