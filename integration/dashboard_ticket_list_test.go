package integration

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

var ticketRowPattern = regexp.MustCompile(`<tr data-key="(.*?)"`)

// parseTicketRows returns the IDs in a page of the ticket list.
func parseTicketRows(page string) (ids []string) {
	for _, match := range ticketRowPattern.FindAllStringSubmatch(page, -1) {
		ids = append(ids, match[1])
	}
	return ids
}

// findTargetURL returns the URL of the link or form whose text starts with text.
func findTargetURL(t *testing.T, page, text string) string {
	t.Helper()
	match := regexp.MustCompile(`(?:href|action)="([^"]*)"[^>]*>(?:<button[^>]*>)?` + regexp.QuoteMeta(text)).FindStringSubmatch(page)
	require.NotNil(t, match, "no link or form has the text %q in %s", text, page)
	return html.UnescapeString(match[1])
}

func TestTicketListFiltersAndBulkOperations(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	project := harness.New(t, harness.Setup{
		Worklist: `{"fail": {"execFile": "false"}, "idle-mail": {"remote": true}}`,
		Config:   harness.Config{"history.postgres_url": postgres.URL()},
	})
	project.StartUp()
	runSubtest := newSubtestRunner(t, project)
	submitFailure := func(t *testing.T, p *harness.Project, label string) string {
		t.Helper()
		id := submitFromCommandLine(t, p, "--label", label, "fail")
		p.WaitForFailure(id, "exit")
		return id
	}

	runSubtest("the Failed tab and its bulk operation exclude cancelled tickets", func(t *testing.T, p *harness.Project) {
		failed := submitFailure(t, p, "test=tabs")
		cancelled := submitFromCommandLine(t, p, "--label", "test=tabs", "idle-mail")
		mustRun(t, p, "cancel", cancelled)
		page := getPage(t, p.Client, "/ui/tickets?status=error&label=test%3Dtabs&since=2020-01-01T00:00")
		assert.Equal(t, []string{failed}, parseTicketRows(page))
		cancelledURL := findTargetURL(t, page, "Cancelled")
		assert.Contains(t, cancelledURL, "since=2020-01-01T00")

		confirmation := getPage(t, p.Client, findTargetURL(t, page, "Delete all"))
		late := submitFailure(t, p, "test=tabs")
		assert.Contains(t, p.Post(findTargetURL(t, confirmation, "Delete 1 ticket"), "").Body, "Deleted 1 ticket")
		assert.Equal(t, []string{late, cancelled}, parseTicketRows(getPage(t, p.Client, findTargetURL(t, page, "All"))))
		assert.Equal(t, []string{cancelled}, parseTicketRows(getPage(t, p.Client, cancelledURL)))
	})
	runSubtest("a retry omits a ticket that finished after the count, and is idempotent", func(t *testing.T, p *harness.Project) {
		submitFailure(t, p, "test=retry")
		queued := submitFromCommandLine(t, p, "--label", "test=retry", "idle-mail")
		target := findTargetURL(t, getPage(t, p.Client, "/ui/bulk?action=retry&label=test%3Dretry"), "Retry 1 ticket")
		submitFailure(t, p, "test=other")
		mustRun(t, p, "cancel", queued)
		assert.Contains(t, p.Post(target, "").Body, "Retried 1 ticket")
		assert.Contains(t, p.Post(target, "").Body, "Retried 0 tickets")
		assert.Equal(t, "error", p.GetStatus(queued))
	})
	runSubtest("a bulk operation needs an action, a filter and a cursor", func(t *testing.T, p *harness.Project) {
		for _, query := range []string{"action=delete&task=fail", "action=delete&task=&cursor=1", "action=pause&task=fail&cursor=1"} {
			p.Post("/ui/bulk?"+query, "").RequireError(http.StatusBadRequest, "bad_request")
		}
		p.Post("/work/delete", `{"filter": {"task": "fail"}, "cursor": ""}`).RequireError(http.StatusBadRequest, "bad_request")
	})
	runSubtest("the command line omits a ticket that arrived during its prompt", func(t *testing.T, p *harness.Project) {
		submitFromCommandLine(t, p, "--label", "test=prompt", "idle-mail")
		ptyMaster, ptySlave, err := pty.Open()
		require.NoError(t, err)
		defer ptyMaster.Close()
		defer ptySlave.Close()
		cmd := p.NewCommand("cancel", "--label", "test=prompt")
		cmd.Stdin = ptySlave
		process := p.Launch(cmd)
		harness.WaitUntil(t, "the prompt", func() bool { return strings.Contains(process.Stderr(), "Continue?") })
		late := submitFromCommandLine(t, p, "--label", "test=prompt", "idle-mail")
		_, err = ptyMaster.WriteString("y\n")
		require.NoError(t, err)
		require.Zero(t, process.Wait())
		assert.Equal(t, "Cancelled 1 ticket.\n", process.Stdout())
		assert.Equal(t, "queue", p.GetStatus(late))
	})
	runSubtest("a search is bounded in Redis and in history, and can be continued", func(t *testing.T, p *harness.Project) {
		failed := submitFailure(t, p, "test=bound")
		postgres.WaitForQuery(fmt.Sprintf("SELECT count(*) FROM workaholic_history WHERE ticket = '%s'", failed), "1")
		// Copies of the row, of which only the oldest is a failure.
		postgres.Query(fmt.Sprintf(`INSERT INTO workaholic_history SELECT copy.* FROM workaholic_history original, generate_series(1, 5100) n,
			jsonb_populate_record(original, jsonb_build_object('ticket', md5(n::text), 'sequence', n, 'task', 'archived',
			'reason', CASE n WHEN 1 THEN 'exit' ELSE 'cancelled' END)) copy WHERE original.ticket = '%s'`, failed))
		batch := strings.Repeat(`{"taskName": "idle-mail"}`+"\n", 1100)
		require.Zero(t, runWithStdin(p, batch, "submit", "--batch", "-").Code)
		for query, expectedCount := range map[string]int{
			"task=archived&status=error": 1, "task=archived&status=error&label=test%3Dbound": 1, "task=idle-mail&until=2020-01-01T00:00": 0,
		} {
			page := getPage(t, p.Client, "/ui/tickets?"+query)
			assert.Contains(t, page, "No match so far", query)
			page = getPage(t, p.Client, findTargetURL(t, page, "Continue the search"))
			assert.Len(t, parseTicketRows(page), expectedCount, query)
			assert.NotContains(t, page, `rel="next"`, query)
		}
	})
}
