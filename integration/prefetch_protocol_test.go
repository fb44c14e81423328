package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// thinDomain is a domain that no pool serves, so that only the test claims its jobs.
const thinDomain = "lab"

// thinLease is the job in a response of /api/worker/claim.
type thinLease struct {
	Ticket     string      `json:"ticket"`
	Token      string      `json:"token"`
	Prefetched []thinLease `json:"prefetched"`
}

// startThinProtocolProject returns a running project with prefetchWorklist, and clients with two work tokens.
func startThinProtocolProject(t *testing.T) (p *harness.Project, worker, otherWorker harness.Client) {
	p = newResidentProject(t, prefetchWorklist)
	formatSecret := func(name string) string { return name + "-secret-of-the-prefetch-tests" }
	var tokens []harness.Config
	for name, scope := range map[string]string{"admin": "admin", "worker": "work", "other": "work"} {
		tokens = append(tokens, harness.Config{"name": name, "secret": formatSecret(name), "scopes": []string{scope}})
	}
	p.Configure(harness.Config{"front.tokens": tokens})
	p.Credential = formatSecret("admin")
	p.StartUp()
	return p, p.WithCredential(formatSecret("worker")), p.WithCredential(formatSecret("other"))
}

// claimThinLease claims a job of task in thinDomain. extraFields is empty or begins with a comma.
func claimThinLease(worker harness.Client, token, task, extraFields string) thinLease {
	body := fmt.Sprintf(`{"token": %q, "worker": "w", "groups": [{"tasks": [%q], "domain": %q}]%s}`, token, task, thinDomain, extraFields)
	return harness.Decode[map[string]thinLease](worker.Post("/api/worker/claim", body))["job"]
}

func TestThinProtocolValidatesPrefetchedReports(t *testing.T) {
	t.Parallel()
	p, worker, otherWorker := startThinProtocolProject(t)
	tickets := p.SubmitBatch(slices.Repeat([]harness.Job{{Task: "process", Domain: thinDomain}}, 4))

	assert.Equal(t, thinLease{Ticket: tickets[0], Token: "w/0"}, claimThinLease(worker, "w/0", "process", ""), "a released worker's claim")
	assert.Equal(t, "queue", p.GetStatus(tickets[1]))
	expected := thinLease{Ticket: tickets[1], Token: "w/1", Prefetched: []thinLease{{Ticket: tickets[2], Token: "w/1"}, {Ticket: tickets[3], Token: "w/1"}}}
	require.Equal(t, expected, claimThinLease(worker, "w/1", "process", `, "supportsPrefetch": true`))

	formatReport := func(ticket, token, extraFields string) string {
		return fmt.Sprintf(`{"ticket": %q, "token": %q, "outputLimit": 10, "verdict": "succeeded", "exitCode": 0%s}`, ticket, token, extraFields)
	}
	postReports := func(client harness.Client, moreReports ...string) harness.Response {
		return client.Post("/api/worker/finish", fmt.Sprintf(`{"report": %s, "moreReports": [%s]}`, formatReport(tickets[1], "w/1", ""), strings.Join(moreReports, ",")))
	}
	for expectedMessage, report := range map[string]string{
		"moreReports[0].token":    formatReport(tickets[0], "w/0", ""),
		"repeats the ticket":      formatReport(tickets[1], "w/1", ""),
		"invalid startedAt -1":    formatReport(tickets[2], "w/1", `, "startedAt": -1`),
		"invalid finishedAt 9000": formatReport(tickets[2], "w/1", `, "finishedAt": 9000000000000000000`),
		"no reason":               formatReport(tickets[2], "w/1", `, "reason": "exit"`),
		"more than 255 items":     strings.Repeat("{},", 255) + "{}",
	} {
		assert.Contains(t, postReports(worker, report).RequireError(http.StatusBadRequest, "bad_request"), expectedMessage)
	}
	moreReports := []string{formatReport(tickets[2], "w/1", `, "startedAt": 1, "finishedAt": 99999999999999`), formatReport(tickets[0], "w/1", "")}
	assert.JSONEq(t, `{"counted": false}`, postReports(otherWorker, moreReports...).Body)
	assert.Equal(t, "assigned", p.GetStatus(tickets[1]))

	assert.JSONEq(t, `{"counted": true}`, postReports(worker, moreReports...).Body)
	for index, status := range []string{"assigned", "end", "end", "assigned"} {
		assert.Equal(t, status, p.GetStatus(tickets[index]), "ticket %d", index)
	}
	first, clamped := p.GetRecord(tickets[1]), p.GetRecord(tickets[2])
	assert.Equal(t, first.StartedAt, clamped.StartedAt)
	assert.Equal(t, first.FinishedAt, clamped.FinishedAt)
}

func TestReleasedThinWorkerIsToldToCancelSupersededJob(t *testing.T) {
	t.Parallel()
	p, worker, _ := startThinProtocolProject(t)
	job := harness.Job{Task: "replace", Domain: thinDomain}
	ticket := p.SubmitJob(job)
	claimThinLease(worker, "w/1", "replace", "")
	p.SubmitJob(job)

	run := fmt.Sprintf(`"ticket": %q, "token": "w/1", "outputLimit": 10`, ticket)
	assert.JSONEq(t, `{"end": "cancelled", "superseded": true}`, worker.Post("/api/worker/renew", "{"+run+"}").Body)
	worker.Post("/api/worker/finish", `{"report": {`+run+`, "verdict": "failed", "reason": "cancelled"}}`)
	p.WaitForFailure(ticket, "superseded")
}
