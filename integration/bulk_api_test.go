package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const bulkAPIWorklist = `{
	"mail":    {"remote": true},
	"billing": {"remote": true},
	"build":   {"remote": true, "onError": "mail"},
	"deploy":  {"remote": true, "partition": {"onConflict": "coalesce"}}
}`

// applyBulkAction posts a filter, which is JSON, to /work/cancel, /work/retry or /work/delete, and returns the count.
func applyBulkAction(client harness.Client, action, filter string, isDryRun bool) int {
	return harness.Decode[struct {
		Count int `json:"count"`
	}](client.Post("/work/"+action, fmt.Sprintf(`{"filter": %s, "dryRun": %t}`, filter, isDryRun))).Count
}

// submitLabelledJobs submits jobCount jobs of task with the label group=GROUP.
func submitLabelledJobs(client harness.Client, task, group string, jobCount int) []string {
	return client.SubmitBatch(slices.Repeat([]harness.Job{{Task: task, Labels: map[string]string{"group": group}}}, jobCount))
}

func formatTicketStatuses(client harness.Client, tickets ...string) string {
	var statuses []string
	for _, ticket := range tickets {
		statuses = append(statuses, client.GetStatus(ticket))
	}
	return strings.Join(statuses, ",")
}

func TestBulkOperationsAffectOnlyWhatFilterAndTokenAllow(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis, Worklist: bulkAPIWorklist, Config: harness.Config{
		"front.password": "password-secret",
		"front.tokens":   []harness.Config{newTokenConfig("mail", "admin", "mail"), newTokenConfig("user", "submit read")},
	}})
	p.StartFront()

	t.Run("filter, token and dry run", func(t *testing.T) {
		p := p.WithTest(t)
		mailAdmin := p.WithCredential("mail-secret")
		tickets := slices.Concat(submitLabelledJobs(p.Client, "mail", "a", 2), submitLabelledJobs(p.Client, "mail", "b", 1), submitLabelledJobs(p.Client, "billing", "a", 1))
		const filter = `{"label": "group=a"}`
		for _, step := range []struct{ action, expectedStatuses string }{
			{"cancel", "error,error,queue,queue"}, {"retry", "queue,queue,queue,queue"}, {"delete", ",,queue,queue"},
		} {
			previousStatuses := formatTicketStatuses(p.Client, tickets...)
			p.WithCredential("user-secret").Post("/work/"+step.action, `{"filter": `+filter+`}`).RequireError(http.StatusForbidden, "forbidden")
			assert.Zero(t, applyBulkAction(mailAdmin, step.action, `{"task": "billing"}`, false))
			assert.Equal(t, 2, applyBulkAction(mailAdmin, step.action, filter, true))
			assert.Equal(t, previousStatuses, formatTicketStatuses(p.Client, tickets...), step.action)
			assert.Equal(t, 2, applyBulkAction(mailAdmin, step.action, filter, false))
			assert.Equal(t, step.expectedStatuses, formatTicketStatuses(p.Client, tickets...), step.action)
			assert.Zero(t, applyBulkAction(mailAdmin, step.action, filter, false), "no state allows a second %s", step.action)
		}
		assert.JSONEq(t, `{"result": true, "count": 1}`, p.Post("/work/delete", "filter[label][]=group%3Da&filter[status]=queue").Body)
	})
	t.Run("invalid bodies change nothing", func(t *testing.T) {
		p := p.WithTest(t)
		ticket := p.Submit("mail")
		for body, expectedText := range map[string]string{
			`{"filter": {}}`: "empty", `{"filter": null}`: "filter", `{"dryRun": true}`: "filter",
			`{"filter": {"task": "mail", "lable": "a=b"}}`:   "lable",
			`{"filter": {"task": "mail", "partition": ""}}`:  "partition",
			`{"filter": {"task": "mail", "status": null}}`:   "status",
			`{"filter": {"task": "mail", "label": []}}`:      "label",
			`{"filter": {"task": "mail"}, "dryrun": true}`:   "dryrun",
			`{"ticket": "` + ticket + `", "dryRun": true}`:   "dryRun",
			`{"filter": {"task": "mail", "since": "today"}}`: "since",
		} {
			for _, action := range []string{"cancel", "retry", "delete"} {
				assert.Contains(t, p.Post("/work/"+action, body).RequireError(http.StatusBadRequest, "bad_request"), expectedText, body)
			}
		}
		p.Post("/work/delete?dryRun=true", `{"filter": {"task": "mail"}}`).RequireError(http.StatusBadRequest, "bad_request")
		assert.Equal(t, "queue", p.GetStatus(ticket))
	})
	t.Run("the successors that it queues are not affected", func(t *testing.T) {
		p := p.WithTest(t)
		submitLabelledJobs(p.Client, "build", "c", 400)
		assert.Equal(t, 400, applyBulkAction(p.Client, "cancel", `{"label": ["group=c"]}`, false))
		assert.Equal(t, map[string]int{"queue": 400, "assigned": 0, "end": 0, "error": 400}, getTicketCounts(p.Client, "label=group=c"))
	})
	t.Run("retry omits superseded and skipped tickets unless reason names them", func(t *testing.T) {
		p := p.WithTest(t)
		superseded, cancelled := p.Submit("deploy"), p.Submit("deploy")
		p.PostAction("cancel", cancelled).RequireOK()
		p.WaitForFailure(p.SubmitJob(harness.Job{Task: "billing", DependsOn: []string{cancelled}}), "skipped")
		assert.Zero(t, applyBulkAction(p.Client, "retry", `{"task": "billing"}`, true))
		assert.Equal(t, 1, applyBulkAction(p.Client, "retry", `{"task": "billing", "reason": "skipped"}`, true))
		assert.Equal(t, 1, applyBulkAction(p.Client, "retry", `{"task": "deploy"}`, false))
		assert.Equal(t, "error,queue", formatTicketStatuses(p.Client, superseded, cancelled))
		assert.Zero(t, applyBulkAction(p.Client, "retry", `{"reason": "superseded"}`, false), "the partition has an unfinished ticket")
		p.PostAction("cancel", cancelled).RequireOK()
		assert.Equal(t, 1, applyBulkAction(p.Client, "retry", `{"reason": "superseded"}`, false))
		assert.Equal(t, "queue,error", formatTicketStatuses(p.Client, superseded, cancelled))
	})

	applyBulkAction(p.Client, "delete", `{"since": "2000-01-01T00:00:00Z"}`, false)
	assert.Empty(t, p.ListRecords(""))
	historyProject{t: t, redis: redis}.waitForTicketExpiry()
	for _, key := range redis.ListKeys() {
		if strings.Contains(key, ":bulk:") {
			assert.Positive(t, redis.Do("TTL", key), key)
		}
	}
}

func TestBulkDeleteCoversHistory(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	p := newHistoryProject(t, postgres, harness.Config{"front.password": "password-secret", "front.tokens": []harness.Config{newTokenConfig("team", "admin", "echo", "remote")}})
	p.StartUp()
	team := p.WithCredential("team-secret")
	submitLabelledJobs(p.Client, "echo", "a", 3)
	keptTickets := slices.Concat(submitLabelledJobs(p.Client, "cat", "a", 1), submitLabelledJobs(p.Client, "echo", "b", 1))
	p.waitForTicketExpiry()
	submitLabelledJobs(p.Client, "remote", "a", 2)

	const filter = `{"label": "group=a"}`
	assert.Zero(t, applyBulkAction(team, "retry", filter, false))
	assert.Equal(t, 5, applyBulkAction(team, "delete", filter, true))
	assert.Len(t, p.ListRecords(""), 7)
	assert.Equal(t, 5, applyBulkAction(team, "delete", filter, false))
	assert.ElementsMatch(t, keptTickets, getTicketIDs(p.ListRecords("")))
	postgres.WaitForQuery("SELECT count(*) FROM workaholic_history", "2")
	p.waitForTicketExpiry()
}

func TestBulkOperationCompletesAfterFrontCrash(t *testing.T) {
	t.Parallel()
	const ticketCount = 3000
	redis := harness.StartRedis(t)
	proxy := harness.NewFaultProxy(t, redis)
	p := harness.New(t, harness.Setup{Redis: proxy, Worklist: bulkAPIWorklist})
	front := p.StartFront()
	submitLabelledJobs(p.Client, "mail", "a", ticketCount)
	require.Equal(t, ticketCount, applyBulkAction(p.Client, "cancel", `{"task": "mail"}`, false))
	listUnfinishedIndexKeys := func() []string {
		return slices.DeleteFunc(redis.ListKeys(), func(key string) bool { return !strings.Contains(key, ":unfinished:") })
	}
	require.Empty(t, listUnfinishedIndexKeys())

	proxy.DelayReplies(300*time.Millisecond, 0)
	requestError := make(chan error, 1)
	go func() {
		_, err := p.TrySend(http.MethodPost, "/work/retry", `{"filter": {"label": "group=a"}}`)
		requestError <- err
	}()
	harness.WaitUntil(t, "the first step of the operation", func() bool { return len(listUnfinishedIndexKeys()) > 0 })
	front.Crash()
	require.Error(t, <-requestError)
	proxy.Restore()
	p.StartFront()
	laterTicket := submitLabelledJobs(p.Client, "mail", "a", 1)[0]
	p.PostAction("cancel", laterTicket).RequireOK()

	harness.WaitForValue(t, "the number of retried tickets", ticketCount, func() int { return getTicketCounts(p.Client, "task=mail")["queue"] })
	assert.Equal(t, "error", p.GetStatus(laterTicket))
}
