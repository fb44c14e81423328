package integration

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// submitBatchLines submits lines as a batch file, and returns the tickets, the printed label and stderr.
func submitBatchLines(t *testing.T, p *harness.Project, lines string, flags ...string) (tickets []string, label, stderr string) {
	t.Helper()
	result := runWithStdin(p, lines, append([]string{"submit", "--batch", "-"}, flags...)...)
	require.Zero(t, result.Code, result.Stderr)
	return strings.Fields(result.Stdout), regexp.MustCompile(`batch=\w+`).FindString(result.Stderr), result.Stderr
}

func TestBatchFileLabelsAndNames(t *testing.T) {
	t.Parallel()
	project := harness.New(t, harness.Setup{Redis: harness.StartRedis(t)})
	project.StartFront()
	runSubtest := newSubtestRunner(t, project)

	runSubtest("each run has its own label", func(t *testing.T, p *harness.Project) {
		lines := echoJobLine + `{"taskName": "echo", "labels": {"batch": "own"}}` + "\n" +
			`{"taskName": "echo", "labels": {"a":1, "b":2, "c":3, "d":4, "e":5, "f":6, "g":7, "h":8}}`
		submitBatchLines(t, p, lines)
		tickets, label, stderr := submitBatchLines(t, p, lines)
		assert.Equal(t, tickets[:1], listFilteredTickets(t, p, "--label", label))
		assert.Contains(t, listFilteredTickets(t, p, "--label", "batch=own"), tickets[1])
		assert.Contains(t, stderr, "2 of 3 jobs lack it")
	})
	runSubtest("a repeat has the same tickets and label", func(t *testing.T, p *harness.Project) {
		for lines, flags := range map[string][]string{echoJobLine: {"--key", "file"}, `{"taskName": "echo", "idempotencyKey": "line"}`: nil} {
			tickets, _, _ := submitBatchLines(t, p, lines, flags...)
			repeatedTickets, label, _ := submitBatchLines(t, p, lines, flags...)
			assert.Equal(t, tickets, repeatedTickets)
			assert.Equal(t, tickets, listFilteredTickets(t, p, "--label", label))
		}
	})
	runSubtest("a batch that was sent without the label is repeated", func(t *testing.T, p *harness.Project) {
		expected := p.SubmitBatch([]harness.Job{{Task: "echo"}}, "Idempotency-Key: unlabelled")
		tickets, _, _ := submitBatchLines(t, p, echoJobLine, "--key", "unlabelled")
		assert.Equal(t, expected, tickets)
	})
	runSubtest("names span requests", func(t *testing.T, p *harness.Project) {
		padding := strings.Repeat(" ", 4<<20) // two such lines do not fit in one request
		lines := `{"taskName": "echo", "labels": {"test": "names"}, "name": "first"` + padding + "}\n" +
			`{"taskName": "echo", "name": "second", "dependsOn": ["first"], "runIf": "failure"` + padding + "}\n"
		for line, expectedError := range map[string]string{`"dependsOn": ["first", "typo"]`: `"typo"`, `"name": "first"`: "line 1"} {
			assertCommandFailed(t, runWithStdin(p, lines+`{"taskName": "echo", `+line+"}", "submit", "--batch", "-"), "stdin:3: ", expectedError)
		}
		assert.Empty(t, listFilteredTickets(t, p, "--label", "test=names"))

		lines += `{"taskName": "echo", "dependsOn": ["second", "first"]}`
		tickets, label, _ := submitBatchLines(t, p, lines, "--key", "names")
		repeatedTickets, _, _ := submitBatchLines(t, p, lines, "--key", "names")
		assert.Equal(t, tickets, repeatedTickets)
		assert.Len(t, listFilteredTickets(t, p, "--label", label), 3)
		p.WaitForBlockReason(tickets[1], "dependency")
		mustRun(t, p, "cancel", tickets[0])
		p.WaitForFailure(tickets[2], "skipped")
		assert.Equal(t, "queue", p.GetStatus(tickets[1]))
	})
	runSubtest("a named ticket must exist and have a valid, unique name", func(t *testing.T, p *harness.Project) {
		postJob := func(entries string, args ...any) harness.Response {
			return p.Post("/work/new", `{"data": {"taskName": "echo", "dependsOn": [`+fmt.Sprintf(entries, args...)+`]}}`)
		}
		const entry = `{"name": %q, "ticket": %q}`
		ticket := p.Submit("echo")
		p.WaitForBlockReason(harness.Decode[harness.SubmitResponse](postJob(entry, "a", ticket)).Ticket, "dependency")
		postJob(entry, "a", uuid.NewString()).RequireError(http.StatusNotFound, "unknown_ticket")
		postJob(entry, "../a", ticket).RequireError(http.StatusBadRequest, "bad_request")
		postJob(entry, "a", "").RequireError(http.StatusBadRequest, "bad_request")
		postJob(entry+","+entry, "a", ticket, "a", p.Submit("echo")).RequireError(http.StatusBadRequest, "bad_request")
	})
}
