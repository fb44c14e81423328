package integration

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestDependsOnIsValidatedAndAuthorized(t *testing.T) {
	t.Parallel()
	p := newHistoryProject(t, harness.StartPostgres(t), harness.Config{
		"front.password": "password-secret", "front.tokens": []harness.Config{newTokenConfig("team", "submit", "echo")},
	})
	p.StartUp()
	team := p.WithCredential("team-secret")
	archived, hiddenArchived := p.RunJob("echo").Ticket, p.RunJob("cat").Ticket
	p.waitForTicketExpiry()
	hidden := p.Submit("remote")
	newDependent := func(dependsOn ...string) harness.Job { return harness.Job{Task: "echo", DependsOn: dependsOn} }

	unknown := uuid.NewString()
	expectedMessage := p.PostJob(newDependent(unknown)).RequireError(http.StatusNotFound, "unknown_ticket")
	assert.Contains(t, expectedMessage, unknown)
	for _, id := range []string{unknown, hidden, hiddenArchived} {
		message := team.PostJob(newDependent(id)).RequireError(http.StatusNotFound, "unknown_ticket")
		assert.Equal(t, expectedMessage, strings.ReplaceAll(message, id, unknown), "a hidden ticket must look like an unknown one")
		team.Post("/work/new", `{"data": {"taskName": "echo", "dependsOn": [{"name": "a", "ticket": "`+id+`"}]}}`).RequireError(http.StatusNotFound, "unknown_ticket")
		team.PostBatch([]harness.Job{newDependent(id)}, "Idempotency-Key: new").RequireError(http.StatusNotFound, "unknown_ticket")
		team.PostJob(newDependent(strings.ReplaceAll(id, "-", ""))).RequireError(http.StatusNotFound, "unknown_ticket")
		team.Post("/work/batch?check=1", map[string]any{"data": []harness.Job{newDependent(id)}}).RequireError(http.StatusNotFound, "unknown_ticket")
	}
	for _, client := range []harness.Client{p.Client, team} {
		assert.Contains(t, client.PostJob(newDependent(archived)).RequireError(http.StatusConflict, "conflict"), archived)
		client.PostBatch([]harness.Job{newDependent(archived)}, "Idempotency-Key: new").RequireError(http.StatusConflict, "conflict")
		response := client.PostBatch([]harness.Job{{Task: "echo"}, newDependent(unknown)})
		response.RequireError(http.StatusNotFound, "unknown_ticket")
		assert.Contains(t, response.Body, `"jobIndex":1`)
	}
	p.Post("/work/batch?check=1", map[string]any{"data": []harness.Job{newDependent(unknown)}}).RequireError(http.StatusNotFound, "unknown_ticket")

	named := harness.Job{Task: "echo", Name: "first"}
	for expectedText, jobs := range map[string][]harness.Job{
		`dependsOn has "first"`: {newDependent("first"), named},
		`dependsOn has "self"`:  {{Task: "echo", Name: "self", DependsOn: []string{"self"}}},
		`has the name "first"`:  {named, named},
		`invalid name "a/b"`:    {{Task: "echo", Name: "a/b"}},
		`look like a ticket id`: {{Task: "echo", Name: hidden}},
		`invalid runIf "never"`: {named, {Task: "echo", DependsOn: []string{"first"}, RunIf: "never"}},
		`dependsOn is empty`:    {{Task: "echo", RunIf: "failure"}},
		`limit of 10,000`:       {named, newDependent(slices.Repeat([]string{"first"}, 10_001)...)},
	} {
		assert.Contains(t, team.PostBatch(jobs).RequireError(http.StatusBadRequest, "bad_request"), expectedText)
	}
	assert.Equal(t, []string{hidden, hiddenArchived, archived}, getTicketIDs(p.ListRecords("")), "a rejected request queues nothing")
}

func TestRepeatedRequestSucceedsAfterItsDependencyHasExpired(t *testing.T) {
	t.Parallel()
	p := newHistoryProject(t, harness.StartPostgres(t), harness.Config{
		"front.password": "password-secret", "front.tokens": []harness.Config{newTokenConfig("team", "submit", "remote")},
	})
	p.StartFront()
	team := p.WithCredential("team-secret")
	dependency := p.Submit("remote")
	job := harness.Job{Task: "remote", DependsOn: []string{dependency}, IdempotencyKey: "key"}
	dependent := team.SubmitJob(job)
	p.ReportResult(p.WaitForRemoteJob("remote"), "COMPLETED")
	harness.WaitForValue(t, "the number of finished tickets in Redis", 0, func() int { return getTicketCounts(p.Client, "")["end"] })
	assert.Equal(t, dependent, team.SubmitJob(job))
	assert.Equal(t, dependent, p.SubmitJob(job))
	p.PostAction("delete", dependency).RequireOK()
	assert.Equal(t, dependent, team.SubmitJob(job))

	for _, id := range []string{uuid.NewString(), p.Submit("cat")} {
		job.DependsOn = []string{id}
		assert.Contains(t, team.PostJob(job).RequireError(http.StatusConflict, "conflict"), "key", "a hidden ticket must look like an unknown one")
	}
}

func TestRepeatedBatchWithNamesReturnsTheSameTickets(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis, Worklist: `{"external": {"remote": true}}`})
	p.StartFront()
	jobs := []harness.Job{
		{Task: "external", Name: "a"},
		{Task: "external", Name: "b", DependsOn: []string{"a"}},
		{Task: "external", DependsOn: []string{"a", "b"}, Labels: map[string]string{"stage": "last"}, Partition: "acme"},
	}
	const header = "Idempotency-Key: pipeline"
	prefixTickets := p.SubmitBatch(jobs[:2], header)
	tickets := p.SubmitBatch(jobs, header)
	assert.Equal(t, prefixTickets, tickets[:2])
	assert.Equal(t, tickets, p.SubmitBatch(jobs, header))
	jobs[2].RunIf = "always"
	p.PostBatch(jobs, header).RequireError(http.StatusConflict, "conflict")

	for _, ticket := range tickets[:2] {
		p.WaitForBlockReason(tickets[2], "dependency")
		job := p.WaitForRemoteJob("external")
		assert.Equal(t, ticket, job.Ticket)
		p.ReportResult(job, "COMPLETED")
	}
	assert.Equal(t, tickets[2], p.WaitForRemoteJob("external").Ticket)
	response := harness.Decode[harness.SubmitResponse](p.Post("/work/new", harness.Request{Data: harness.Job{Task: "external", DependsOn: tickets}}))
	assert.Contains(t, p.GetRecord(response.Ticket).WaitingFor.Text, tickets[2], "dependsOn implies ticketing")

	assert.Equal(t, 4, applyBulkAction(p.Client, "delete", `{"task": "external"}`, false))
	historyProject{t: t, redis: redis}.waitForTicketExpiry()
}
