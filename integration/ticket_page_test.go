package integration

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

const ticketPageWorklist = `{
  "echo": {"execFile": "echo"},
  "other": {"execFile": "echo"},
  "parent": {"execFile": "echo", "onEnd": "other"},
  "flow": {"steps": [{"name": "first", "taskName": "other"}, {"name": "second", "taskName": "other", "dependsOn": ["first"]}]},
  "export": {"execFile": "./export.sh", "files": true, "messageFile": true}
}`

// exportScript reports progress until the file "release" exists, then writes the output file that $1 names.
const exportScript = `printf ' 10%%\r\033[32m 40%%\033[0m\n'; echo '{"progress": 0.4}' > "$WORKAHOLIC_MESSAGE_FILE"
until [ -e release ]; do sleep 0.02; done; printf content > "$WORKAHOLIC_OUTPUT_DIR/$1"`

const markupFileName = `<b>a&b #1 "é".txt`

// getTicketSection returns the HTML of the section of a ticket's page that has sectionID, or "".
func getTicketSection(t *testing.T, client harness.Client, ticket, sectionID string) string {
	t.Helper()
	return regexp.MustCompile(`(?s)<section[^>]* id="` + sectionID + `".*?</section>`).FindString(getPage(t, client, "/ui/ticket?ticket="+ticket))
}

func TestTicketPageShowsInputAndRelatives(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: ticketPageWorklist, Scripts: map[string]string{"export.sh": exportScript}, Config: harness.Config{
		"front.password": "password-secret", "front.tokens": []harness.Config{
			newTokenConfig("submit", "submit"), newTokenConfig("echo", "read", "echo"),
			newTokenConfig("other", "read", "other"), newTokenConfig("flow", "read", "flow"),
		}}})
	p.StartUp()
	submitter := p.WithCredential("submit-secret")

	t.Run("stdin is a bounded excerpt for readers", func(t *testing.T) {
		for input, expected := range map[string]string{
			"<b>text</b>":              "<code>&lt;b&gt;text&lt;/b&gt;</code>",
			"\x00\xffPNG":              "00 ff 50 4e 47",
			strings.Repeat("€", 5000):  "<code>" + strings.Repeat("€", 2730) + "</code>",
			strings.Repeat("b", 1<<17): "<code>" + strings.Repeat("b", 8192) + "</code>", // in the blob store
		} {
			ticket := p.SubmitJob(harness.Job{Task: "echo", InputBase64: []byte(input), DelaySeconds: 600})
			section := getTicketSection(t, p.Client, ticket, "stdin")
			assert.Contains(t, section, expected)
			assert.Equal(t, len(input) > 8192, strings.Contains(section, "Only the start"))
			assert.Empty(t, getTicketSection(t, submitter, ticket, "stdin"))
		}
	})

	t.Run("relatives are bounded and readable by the viewer", func(t *testing.T) {
		visible, hidden := p.RunJob("echo").Ticket, p.RunJob("other").Ticket
		job := harness.Job{Task: "echo", DependsOn: []string{visible, hidden}, DelaySeconds: 600}
		dependents := p.SubmitBatch(slices.Repeat([]harness.Job{job}, 21))
		section := getTicketSection(t, p.Client, visible, "dependents")
		assert.Equal(t, 20, strings.Count(section, "<li"))
		assert.Contains(t, section, dependents[0])
		assert.Contains(t, section, "Only the first")
		assert.Contains(t, getTicketSection(t, p.Client, dependents[0], "dependencies"), hidden)

		section = getTicketSection(t, p.WithCredential("echo-secret"), dependents[0], "dependencies")
		assert.Contains(t, section, visible)
		assert.NotContains(t, section, hidden)
		assert.Empty(t, getTicketSection(t, p.WithCredential("other-secret"), hidden, "dependents"))
		assert.Empty(t, getTicketSection(t, submitter, dependents[0], "dependencies"))

		p.PostAction("delete", hidden).RequireOK()
		assert.Contains(t, getTicketSection(t, p.Client, dependents[0], "dependencies"), "No longer in Redis")
		assert.NotContains(t, getTicketSection(t, p.WithCredential("echo-secret"), dependents[0], "dependencies"), hidden)
	})

	t.Run("a step shows its run and the run's input to readers of the workflow", func(t *testing.T) {
		run := p.WaitForSuccess(p.SubmitJob(harness.Job{Task: "flow", Input: "input of the run"})).Ticket
		step := p.ListRecords("task=other")[0].Ticket
		page := getPage(t, p.WithCredential("flow-secret"), "/ui/ticket?ticket="+step)
		for _, expected := range []string{run, "input of the run", "first: other"} {
			assert.Contains(t, page, expected)
		}
		page = getPage(t, p.WithCredential("other-secret"), "/ui/ticket?ticket="+step)
		assert.NotContains(t, page, run)
		assert.NotContains(t, page, "input of the run")
	})

	phoneTab := openSignedInTab(t, harness.StartBrowser(t), p.URL, "password-secret")
	phoneTab.Resize(390, 800)
	openTicket := func(t *testing.T, ticket string) harness.Tab {
		tab := phoneTab.WithTest(t)
		tab.Open(p.URL + "/ui/ticket?ticket=" + ticket)
		return tab
	}

	t.Run("stdin and timestamps are readable on a phone", func(t *testing.T) {
		input := unsafeMarkup + strings.Repeat("W", 200)
		tab := openTicket(t, p.SubmitJob(harness.Job{Task: "echo", Input: input, DelaySeconds: 600}))
		assert.Equal(t, input, tab.GetText("#stdin code"))
		assert.Regexp(t, `delayed until [\d-]{10} [\d:]{8} UTC`, tab.GetText("[data-key=waiting]"))
		assert.Regexp(t, `Created\s+[\d-]{10} [\d:]{8} UTC`, tab.GetText(".facts"))
		assert.False(t, tab.OverflowsViewport())
	})

	t.Run("links lead to the parent, a dependency and a dependent", func(t *testing.T) {
		parent := p.RunJob("parent").Ticket
		successor := p.ListRecords("task=other")[0].Ticket
		dependent := p.SubmitJob(harness.Job{Task: "echo", DependsOn: []string{successor}, DelaySeconds: 600})
		tab := openTicket(t, successor)
		for _, link := range []struct{ selector, expectedTicket string }{
			{"#dependents a", dependent}, {"#dependencies a", successor}, {"#stdin a", parent},
		} {
			tab.PressAndWaitForLoad(link.selector)
			assert.Equal(t, link.expectedTicket, tab.GetText(".facts code"), link.selector)
		}
	})

	t.Run("the API reference shows commands and responses on a phone", func(t *testing.T) {
		tab := phoneTab.WithTest(t)
		tab.PressAndWaitForLoad(`nav [href="/docs"]`)
		const operation = `details:has(#result)`
		tab.Press(operation + " summary")
		assert.Contains(t, tab.GetText(operation+" .command"), "curl '"+p.URL+"/work/result?ticket=")
		assert.Contains(t, tab.GetText(operation+" .response"), `"status": "end"`)
		tab.Eval(`document.querySelectorAll("details").forEach(details => details.open = true)`)
		assert.False(t, tab.OverflowsViewport())
		assert.Equal(t, "0", tab.Eval(`[...document.querySelectorAll(".command")].filter(command => command.scrollWidth > command.clientWidth).length`), "clipped command count")
	})

	t.Run("progress, files and labels work on a phone", func(t *testing.T) {
		ticket := p.SubmitJob(harness.Job{
			Task: "export", Argument: []string{markupFileName}, InputBase64: make([]byte, 999), Partition: unsafeMarkup,
			Labels: map[string]string{"team": unsafeMarkup}, Priority: new(5), DependsOn: []string{p.RunJob("echo").Ticket},
		})
		tab := openTicket(t, ticket)
		tab.WaitForText(".progress", "40%")
		assert.Equal(t, "0.4", tab.Eval(`document.querySelector("progress").value`))
		p.WriteFile("release", "")
		tab.WaitForText("main [role=status]", "Ended")
		assert.Equal(t, markupFileName, tab.GetText("#files a"))
		assert.Equal(t, " 40%\n", tab.GetText("#stdout code"))
		assert.Equal(t, "content", tab.Eval(`fetch(document.querySelector("#files a").href).then(response => response.text())`))
		assert.Regexp(t, `(?s)Priority\s+5\s.*Peak memory\s+[\d.]+ [KM]iB`, tab.GetText(".facts"))
		assert.Zero(t, tab.CountElements("main img, #files b, progress"))
		assert.False(t, tab.OverflowsViewport())
		for _, key := range []string{"label", "partition"} {
			selector := `.facts a[href*="` + key + `="]`
			assert.Contains(t, tab.GetText(selector), unsafeMarkup)
			list := getPage(t, p.Client, tab.Eval(`document.querySelector(%s).getAttribute("href")`, selector))
			assert.Contains(t, list, ticket)
			assert.NotContains(t, list, p.ListRecords("task=echo")[0].Ticket)
		}
	})
}
