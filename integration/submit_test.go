package integration

import (
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// getTicketIDs returns the ticket of each record.
func getTicketIDs(records []harness.Record) (tickets []string) {
	for _, record := range records {
		tickets = append(tickets, record.Ticket)
	}
	return tickets
}

func TestSubmitSupportsBatchesDelaysAndIdempotencyKeys(t *testing.T) {
	t.Parallel()
	first, second := startTwoHosts(t, harness.Setup{Worklist: `{
	  "echo": {"execFile": "echo"}, "raced": {"execFile": "echo"}, "other": {"execFile": "echo"},
	  "digit": {"execFile": "echo", "arguments": [{"pattern": "\\d"}]}
	}`})
	run := newSubtestRunner(t, first)

	run("a batch returns its tickets in order, and is idempotent under a key", func(t *testing.T, p *harness.Project) {
		jobs := make([]harness.Job, 20)
		for i := range jobs {
			jobs[i] = harness.Job{Task: "echo", Argument: []string{strconv.Itoa(i)}}
		}
		tickets := p.SubmitBatch(jobs, "Idempotency-Key: twenty")
		for i, ticket := range tickets {
			assert.Equal(t, strconv.Itoa(i)+"\n", p.WaitForSuccess(ticket).Stdout)
		}
		assert.Equal(t, tickets, second.WithTest(t).SubmitBatch(jobs, "Idempotency-Key: twenty"))
	})
	run("a batch is atomic", func(t *testing.T, p *harness.Project) {
		validJob := harness.Job{Task: "digit", Argument: []string{"1"}}
		p.SubmitJob(harness.Job{Task: "echo", IdempotencyKey: "in-use"})
		assert.Contains(t, p.PostBatch([]harness.Job{validJob, {Task: "digit", Argument: []string{"x"}}}).RequireError(400, "bad_arguments"), "data[1]")
		p.PostBatch([]harness.Job{validJob, {Task: "absent"}}).RequireError(404, "unknown_task")
		assert.Contains(t, p.PostBatch([]harness.Job{validJob, {Task: "echo", IdempotencyKey: "in-use", Input: "different"}}).RequireError(409, "conflict"), "data[1]")
		p.SubmitBatch([]harness.Job{{Task: "echo"}, {Task: "echo"}}, "Idempotency-Key: whole")
		assert.Contains(t, p.PostBatch([]harness.Job{{Task: "echo"}, {Task: "echo", Input: "different"}}, "Idempotency-Key: whole").RequireError(409, "conflict"),
			`data[1]: the idempotency key "whole" belongs`)
		assert.Contains(t, p.PostBatch(slices.Repeat([]harness.Job{validJob}, 10_001)).RequireError(400, "bad_request"), "10,000")
		assert.Empty(t, p.ListRecords("task=digit"))
	})
	run("tickets start no sooner than they are due, and in that order", func(t *testing.T, p *harness.Project) {
		runAt := time.Now().Add(500 * time.Millisecond).Truncate(time.Millisecond)
		tickets := p.SubmitBatch([]harness.Job{
			{Task: "echo", DelaySeconds: 0.8}, {Task: "echo", DelaySeconds: 0.3},
			{Task: "echo", RunAt: runAt.In(time.FixedZone("", 7200)).Format(time.RFC3339Nano)}, {Task: "echo", RunAt: "2001-01-01T00:00:00Z"},
		})
		late, soon := p.WaitForSuccess(tickets[0]), p.WaitForSuccess(tickets[1])
		assert.GreaterOrEqual(t, late.StartedAt.Sub(late.CreatedAt), 800*time.Millisecond)
		assert.GreaterOrEqual(t, soon.StartedAt.Sub(soon.CreatedAt), 300*time.Millisecond)
		assert.False(t, late.StartedAt.Before(soon.StartedAt))
		assert.False(t, p.WaitForSuccess(tickets[2]).StartedAt.Before(runAt))
		p.WaitForSuccess(tickets[3])
		p.PostJob(harness.Job{Task: "echo", RunAt: "tomorrow"}).RequireError(400, "bad_request")
		p.PostJob(harness.Job{Task: "echo", DelaySeconds: -1}).RequireError(400, "bad_request")
	})
	run("a key creates one ticket when two fronts race", func(t *testing.T, p *harness.Project) {
		responses := make([]harness.Response, 16)
		var wg sync.WaitGroup
		for i := range responses {
			wg.Go(func() {
				front := []*harness.Project{p, second.WithTest(t)}[i%2]
				responses[i], _ = front.TrySend(http.MethodPost, "/work/new", `{"data": {"taskName": "raced"}}`, "Idempotency-Key: k")
			})
		}
		wg.Wait()
		tickets := getTicketIDs(p.ListRecords("task=raced"))
		require.Len(t, tickets, 1)
		for _, response := range responses {
			assert.Contains(t, response.Body, tickets[0])
		}
	})
	run("a key applies to one task and request, while its ticket exists", func(t *testing.T, p *harness.Project) {
		job := harness.Job{Task: "echo", Argument: []string{"a"}, IdempotencyKey: "k"}
		record := p.WaitForSuccess(p.SubmitJob(job))
		assert.Equal(t, record, harness.Decode[harness.SubmitResponse](p.Post("/work/new?wait=30", harness.Request{Data: job})).Work)
		assert.NotEqual(t, record.Ticket, p.SubmitJob(harness.Job{Task: "other", IdempotencyKey: "k"}))
		job.Argument = []string{"b"}
		p.PostJob(job).RequireError(409, "conflict")
		p.PostAction("delete", record.Ticket).RequireOK()
		assert.Equal(t, "b\n", p.WaitForSuccess(p.SubmitJob(job)).Stdout)
	})
}
