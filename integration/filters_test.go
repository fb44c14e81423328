package integration

import (
	"net/http"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func getTicketCounts(client harness.Client, query string) map[string]int {
	return harness.Decode[map[string]int](client.Get("/work/count?" + query))
}

// filterFixture is a project's tickets, each created in a millisecond of its own, and the matches of each filter.
type filterFixture struct {
	records        []harness.Record
	matchesByQuery map[string][]int // indexes into records, newest first
}

func newFilterFixture(t *testing.T, p *harness.Project) filterFixture {
	red, blue := map[string]string{"team": "red"}, map[string]string{"team": "blue"}
	redUrgent := map[string]string{"team": "red", "urgent": "yes"}
	var records []harness.Record
	for i, job := range []harness.Job{
		{Task: "echo", Labels: red, Partition: "acme", IdempotencyKey: "first"},
		{Task: "cat", Argument: []string{"no-such-file"}, Labels: redUrgent},
		{Task: "echo", Labels: blue, Partition: "acme", DelaySeconds: 3600},
		{Task: "cat", Labels: map[string]string{"team": "reddish"}, Partition: "acme"},
		{Task: "remote", Labels: redUrgent, Partition: "other"},
		{Task: "remote", Labels: red, Partition: "acme"},
	} {
		harness.WaitUntil(t, "the next millisecond", func() bool { return i == 0 || time.Since(records[i-1].CreatedAt) > time.Millisecond })
		ticket := p.SubmitJob(job)
		switch {
		case job.DelaySeconds > 0:
			p.PostAction("cancel", ticket).RequireOK()
		case job.Partition == "other":
			p.WaitForRemoteJob("remote")
		case job.Task != "remote":
			p.WaitForResult(ticket)
		}
		records = append(records, p.GetRecord(ticket))
	}
	formatCreatedAt := func(index int) string {
		return url.QueryEscape(records[index].CreatedAt.In(time.FixedZone("", 3600)).Format(time.RFC3339Nano))
	}
	since, until := "since="+formatCreatedAt(1), "until="+formatCreatedAt(3)
	return filterFixture{records, map[string][]int{
		"":                                {5, 4, 3, 2, 1, 0},
		"task=echo":                       {2, 0},
		"task=absent":                     {},
		"status=queue":                    {5},
		"status=assigned":                 {4},
		"status=end":                      {3, 0},
		"task=cat&status=error":           {1},
		"reason=exit":                     {1},
		"reason=cancelled":                {2},
		"reason=exit&status=end":          {},
		"partition=acme":                  {5, 3, 2, 0},
		"partition=acme&task=echo":        {2, 0},
		"label=team=red":                  {5, 4, 1, 0},
		"label=team=red&status=queue":     {5},
		"label=team=red&partition=acme":   {5, 0},
		"label=team=red&label=urgent=yes": {4, 1},
		"label=team=red&label=team=blue":  {},
		"label=team=":                     {},
		"until=1970-01-01T00:00:00Z":      {},
		since:                             {5, 4, 3, 2, 1},
		until:                             {2, 1, 0},
		since + "&" + until:               {2, 1},
		since + "&label=team=red":         {5, 4, 1},
	}}
}

// assertFilters asserts the list and the counts of each filter, among the tickets that isListed and isCounted select.
func (f filterFixture) assertFilters(t *testing.T, client harness.Client, isListed, isCounted func(harness.Record) bool) {
	for query, indexes := range f.matchesByQuery {
		var expectedTickets []string
		expectedCounts := map[string]int{"queue": 0, "assigned": 0, "end": 0, "error": 0}
		for _, index := range indexes {
			if record := f.records[index]; isListed(record) {
				expectedTickets = append(expectedTickets, record.Ticket)
				if isCounted(record) {
					expectedCounts[record.Status]++
				}
			}
		}
		for _, limit := range []int{1, 50} {
			assert.Equal(t, expectedTickets, getTicketIDs(client.ListRecords(query+"&limit="+strconv.Itoa(limit))), "%s, limit %d", query, limit)
		}
		assert.Equal(t, expectedCounts, getTicketCounts(client, query), query)
	}
}

func TestFiltersSelectTheSameTicketsInRedisAndHistory(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	p := newHistoryProject(t, postgres, harness.Config{
		"redis.ticket_ttl": -1, "front.password": "password-secret", "front.tokens": []harness.Config{newTokenConfig("cat", "read", "cat")},
	})
	p.StartUp()
	fixture := newFilterFixture(t, p.Project)
	selectAll, selectNone := func(harness.Record) bool { return true }, func(harness.Record) bool { return false }
	isCat := func(record harness.Record) bool { return record.TaskName == "cat" }
	isFinished := func(record harness.Record) bool { return !record.FinishedAt.IsZero() }

	postgres.WaitForQuery("SELECT count(*) FROM workaholic_history", "4")
	fixture.assertFilters(t, p.Client, selectAll, selectAll)
	fixture.assertFilters(t, p.WithCredential("cat-secret"), isCat, selectAll)
	for _, query := range []string{"labels=a=b", "label=team", "label==a", "status=done", "reason=oom", "since=2h", "until=2030-01-01"} {
		p.Get("/work/list?"+query).RequireError(http.StatusBadRequest, "bad_request")
		p.Get("/work/count?"+query).RequireError(http.StatusBadRequest, "bad_request")
	}

	p.redis.Do("FLUSHALL")
	fixture.assertFilters(t, p.Client, isFinished, selectNone)
	fixture.assertFilters(t, p.WithCredential("cat-secret"), isCat, selectNone)
	first := fixture.records[0].Ticket
	assert.Equal(t, ticketOrigin{Labels: map[string]string{"team": "red"}, IdempotencyKey: "first"}, getTicketOrigin(p.Client, first))
	assert.Equal(t, "red|first", postgres.Query(buildHistoryQuery(first, "labels->>'team', idempotency_key")))
}
