package integration

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

const lastResultLink = `[data-label="Last result"] a`

func formatRunNowSelector(task string) string { return `[aria-label="Run now: ` + task + `"]` }

func TestSchedulesPageShowsAndTriggersRuns(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{
		"backup": {"remote": true, "description": "<b>nightly</b>", "schedule": [
			{"cron": "0 3 29 2 *", "timezone": "Europe/Paris", "argument": ["<i>full"]}, {"cron": "0 4 29 2 *"}]},
		"report": {"execFile": "true", "schedule": {"cron": "0 5 29 2 *"}},
		"unscheduled": {"execFile": "true"}
	}`, Config: harness.Config{"front.tokens": []harness.Config{
		newTokenConfig("admin", "admin"), newTokenConfig("read", "read"), newTokenConfig("report", "admin", "report"),
		newTokenConfig("unmatched", "admin", "absent"), newTokenConfig("submit", "submit"),
	}}})
	p.Credential = "admin-secret"
	p.StartUp()
	browser := harness.StartBrowser(t)
	tab := openSignedInTab(t, browser, p.URL+"/ui/schedules", p.Credential)
	backupRow, reportRow := formatRowSelector("backup"), formatRowSelector("report")

	t.Run("lists each schedule as text, with its next run", func(t *testing.T) {
		tab := tab.WithTest(t)
		assert.Equal(t, "Schedules", tab.GetText("nav [aria-current=page]"))
		assert.Equal(t, []string{"backup", "report"}, listRowKeys(tab, "main"))
		assert.Equal(t, []string{"0 3 29 2 * Europe/Paris <i>full", "0 4 29 2 * UTC"}, tab.ListTexts(backupRow+" p"))
		assert.Contains(t, tab.GetText(backupRow), "<b>nightly</b>")
		assert.Regexp(t, `^in \d.*\s\d{4}-02-29 02:00:00 UTC$`, tab.GetText(backupRow+` [data-label="Next run"]`))
		assert.Equal(t, []string{"No run yet", "No run yet"}, tab.ListTexts(`[data-label="Last result"]`))
		tab.Type("[name=search]", "rep")
		tab.PressAndWaitForLoad("[name=search]")
		assert.Equal(t, []string{"report"}, listRowKeys(tab, "main"))
	})
	t.Run("respects scopes and task restrictions", func(t *testing.T) {
		assert.NotContains(t, getPage(t, p.WithCredential("read-secret"), "/ui/schedules"), "Run now")
		assert.NotContains(t, getPage(t, p.WithCredential("report-secret"), "/ui/schedules"), "backup")
		assert.Contains(t, getPage(t, p.WithCredential("unmatched-secret"), "/ui/schedules"), "No schedules to show")
		p.WithCredential("report-secret").Post("/ui/trigger", "taskName=backup").RequireError(http.StatusNotFound, "unknown_task")
	})
	t.Run("Run now keeps the next run, and links the last result", func(t *testing.T) {
		tab := tab.WithTest(t)
		tab.Open(p.URL + "/ui/schedules")
		tab.Press(formatRunNowSelector("report"))
		tab.WaitForText(reportRow, "Ended")
		assert.Contains(t, tab.GetText(reportRow), "-02-29 05:00:00 UTC")
		tab.PressAndWaitForLoad(reportRow + " " + lastResultLink)
		assert.Equal(t, p.GetTask("report").LastRun.Ticket, tab.GetText(".facts code"))
	})
	t.Run("explains an overlapping run, and distinguishes a cancelled run from a failure", func(t *testing.T) {
		p, tab := p.WithTest(t), tab.WithTest(t)
		response := newAnonymousClient(p.Client).WithCredential(p.Credential).Post("/ui/trigger", "taskName=backup", "Referer: "+p.URL+"/ui/schedules")
		assert.Equal(t, "/ui/schedules", response.Header.Get("Location"))
		tab.Open(p.URL + "/ui/schedules")
		tab.Press(formatRunNowSelector("backup"))
		tab.WaitForText("#toast", `The previous run of "backup" has not finished`)
		for _, action := range []string{"cancel", "delete"} {
			p.PostAction(action, p.GetTask("backup").LastRun.Ticket).RequireOK()
			tab.Open(p.URL + "/ui/schedules")
			assert.Equal(t, "Cancelled", tab.GetText(backupRow+" "+lastResultLink), "after %s", action)
		}
	})
	t.Run("the root and the logo lead to the Run form for a submit-only token", func(t *testing.T) {
		tab := openSignedInTab(t, browser, p.URL, "submit-secret")
		assert.NotContains(t, getPage(t, p.WithCredential("submit-secret"), "/"), "backup")
		for _, path := range []string{"/", "/docs"} {
			tab.Open(p.URL + path)
			tab.PressAndWaitForLoad(".brand")
			assert.Equal(t, "Run a task", tab.GetText("h1"), path)
			assert.Equal(t, 1, tab.CountElements("#run-form"), path)
		}
	})
}
