package integration

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

const supersedingWorklist = `{
  "coalesce": {"execFile": "true", "partition": {"onConflict": "coalesce"}},
  "keyed":    {"execFile": "true", "partition": {"key": "{a}"}, "arguments": [{"name": "a"}]}
}`

func TestHistoryStoresPriorityPartitionAndSupersededBy(t *testing.T) {
	t.Parallel()
	postgres, redis := harness.StartPostgres(t), harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis, Worklist: supersedingWorklist, Config: harness.Config{"history.postgres_url": postgres.URL()}})
	p.StartUp()
	superseded := p.SubmitJob(harness.Job{Task: "coalesce", Priority: new(-100), Partition: "é", DelaySeconds: 600})
	newer := p.SubmitJob(harness.Job{Task: "coalesce", Partition: "é"})
	p.Post("/work/new", "ticketing=true&data[taskName]=keyed&data[argument][]=a%FF").RequireError(http.StatusBadRequest, "bad_arguments")
	keyed := p.Submit("keyed", "a")

	const columns = "priority, partition, superseded_by"
	postgres.WaitForQuery(buildHistoryQuery(superseded, columns), "-100|é|"+newer)
	postgres.WaitForQuery(buildHistoryQuery(newer, columns), "0|é|")
	postgres.WaitForQuery(buildHistoryQuery(keyed, columns), "0|a|")
	collectResponses := func() []string {
		return []string{p.Get("/work/result?ticket=" + superseded).Body, p.Get("/work/list").Body}
	}
	fromRedis := collectResponses()
	redis.Do("FLUSHALL")
	assert.Equal(t, fromRedis, collectResponses())
}

func TestDashboardShowsSupersededTicketAsNoFailure(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Worklist: supersedingWorklist, Config: harness.Config{
		"front.password": "password-secret", "front.tokens": []harness.Config{newTokenConfig("submit", "submit")},
	}})
	p.StartFront()
	job := harness.Job{Task: "coalesce", Priority: new(-7), Partition: "<b>"}
	superseded, newer := p.SubmitJob(job), p.SubmitJob(job)

	page := getPage(t, p.Client, "/ui/ticket?ticket="+superseded)
	assert.Contains(t, page, `<span class="badge superseded">Superseded</span>`)
	assert.Contains(t, page, "<dt>Priority</dt><dd>-7</dd>")
	assert.Regexp(t, `<dt>Partition</dt><dd><a [^>]+>&lt;b&gt;</a></dd>`, page)
	assert.Contains(t, page, `href="/ui/ticket?ticket=`+newer+`"`)
	assert.NotContains(t, getPage(t, p.WithCredential("submit-secret"), "/ui/ticket?ticket="+superseded), newer)
	assert.NotContains(t, getPage(t, p.Client, "/"), "Latest failures")
}
