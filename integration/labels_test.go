package integration

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// ticketOrigin is the fields of a record that describe how its ticket was queued.
type ticketOrigin struct {
	Labels         map[string]string `json:"labels"`
	IdempotencyKey string            `json:"idempotencyKey"`
	Parent         string            `json:"parent"`
}

func getTicketOrigin(client harness.Client, ticket string) ticketOrigin {
	return harness.Decode[ticketOrigin](client.Get("/work/result?ticket=" + ticket))
}

func TestLabelsKeyAndParentAreInTheRecord(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Worklist: `{"build": {"execFile": "false", "onError": "alert"}, "alert": {"execFile": "false"}, "external": {"remote": true}}`,
		Config: harness.Config{"front.password": "password-secret", "front.tokens": []harness.Config{
			newTokenConfig("submitter", "submit"), newTokenConfig("alerts", "read", "alert"), newTokenConfig("reader", "read"),
		}},
	})
	p.StartUp()
	runSubtest := newSubtestRunner(t, p)

	runSubtest("a successor inherits labels, and a retry keeps them", func(t *testing.T, p *harness.Project) {
		labels := map[string]string{"customer": "Zoë & <Co>", "query": "a=b", "empty": ""}
		parent := p.SubmitJob(harness.Job{Task: "build", Labels: labels, IdempotencyKey: "build-1"})
		p.WaitForFailure(parent, "exit")
		successors := getTicketIDs(p.ListRecords("task=alert&label=query%3Da%3Db&label=empty%3D"))
		require.Len(t, successors, 1)
		successor := successors[0]
		expectedOrigins := map[string]ticketOrigin{parent: {Labels: labels, IdempotencyKey: "build-1"}, successor: {Labels: labels, Parent: parent}}
		for ticket, expected := range expectedOrigins {
			p.WaitForFailure(ticket, "exit")
			assert.Equal(t, expected, getTicketOrigin(p.Client, ticket))
			p.PostAction("retry", ticket).RequireOK()
			assert.Equal(t, expected, getTicketOrigin(p.Client, ticket))
			assert.Contains(t, getTicketIDs(p.ListRecords("label=empty%3D")), ticket)
		}

		assert.Equal(t, parent, getTicketOrigin(p.WithCredential("reader-secret"), successor).Parent)
		for _, credential := range []string{"submitter-secret", "alerts-secret"} {
			assert.Equal(t, ticketOrigin{Labels: labels}, getTicketOrigin(p.WithCredential(credential), successor), credential)
		}
		page := p.WithCredential("alerts-secret").Get("/work/list").Body
		assert.Contains(t, page, successor)
		assert.NotContains(t, page, parent)
	})
	runSubtest("an idempotency key covers labels in any order", func(t *testing.T, p *harness.Project) {
		postLabels := func(labels string) harness.Response {
			return p.Post("/work/new", `{"data": {"taskName": "external", "idempotencyKey": "key", "labels": `+labels+`}}`)
		}
		first := postLabels(`{"a": "1", "b": "2"}`)
		require.Equal(t, http.StatusOK, first.Status, first.Body)
		assert.Equal(t, first.Body, postLabels(`{"b": "2", "a": "1"}`).Body)
		for _, labels := range []string{`{"a": "1", "b": "3"}`, `{"a": "1"}`, `null`} {
			postLabels(labels).RequireError(http.StatusConflict, "conflict")
		}
	})
	runSubtest("each job of a batch has its own labels and the header's key", func(t *testing.T, p *harness.Project) {
		jobs := []harness.Job{{Task: "external", Labels: map[string]string{"n": "1"}}, {Task: "external", Labels: map[string]string{"n": "2"}}}
		for i, ticket := range p.SubmitBatch(jobs, "Idempotency-Key: batch") {
			assert.Equal(t, ticketOrigin{Labels: jobs[i].Labels, IdempotencyKey: "batch"}, getTicketOrigin(p.Client, ticket))
		}
	})
	runSubtest("a form sets labels", func(t *testing.T, p *harness.Project) {
		response := harness.Decode[harness.SubmitResponse](p.Post("/work/new", "ticketing=true&data[taskName]=external&data[labels][team]=web"))
		assert.Equal(t, map[string]string{"team": "web"}, getTicketOrigin(p.Client, response.Ticket).Labels)
	})
	runSubtest("invalid labels are rejected", func(t *testing.T, p *harness.Project) {
		maxLabels := map[string]string{}
		for i := range 8 {
			maxLabels[strings.Repeat(strconv.Itoa(i), 255)] = strings.Repeat("v", 255)
		}
		assert.Equal(t, maxLabels, getTicketOrigin(p.Client, p.SubmitJob(harness.Job{Task: "external", Labels: maxLabels})).Labels)
		maxLabels["ninth"] = "v"
		for _, labels := range []map[string]string{maxLabels, {"": "v"}, {"a=b": "v"}, {"k": "a\nb"}, {"k": strings.Repeat("v", 256)}, {strings.Repeat("k", 256): "v"}} {
			assert.Contains(t, p.PostJob(harness.Job{Task: "external", Labels: labels}).RequireError(http.StatusBadRequest, "bad_request"), "label")
		}
	})
}
