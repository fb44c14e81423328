package integration

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
	"workaholic/integration/postgrestest"
)

func TestPostgresOutageLosesNoTicketAndBlocksNoJob(t *testing.T) {
	t.Parallel()
	postgres := harness.NewPostgres(t)
	p := newHistoryProject(t, postgres, harness.Config{"worker.number": 2})
	p.StartUp()
	tickets := p.SubmitBatch(slices.Repeat([]harness.Job{{Task: "echo", Argument: []string{"early"}}}, 600))
	harness.WaitForValue(t, "the jobs that ended", 600, func() int { return p.GetTask("echo").Counts["end"] })
	harness.AssertHoldsFor(t, time.Second, "tickets are retained past their TTL", func() bool { return p.GetStatus(tickets[0]) == "end" })
	assert.Equal(t, http.StatusOK, p.ProbeStatus("/readyz"))

	p.KillAllProcesses()
	p.StartUp()
	postgres.Start()
	p.waitForTicketExpiry()
	assert.Equal(t, "600", postgres.Query("SELECT count(DISTINCT ticket) FROM workaholic_history WHERE stdout = E'early\\n'"))

	postgres.Stop()
	for _, path := range []string{"status?ticket=" + tickets[0], "result?ticket=" + tickets[0], "output?ticket=" + uuid.NewString(), "list"} {
		p.Get("/work/"+path).RequireError(http.StatusServiceUnavailable, "history_unavailable")
	}
	assert.Empty(t, p.ListRecords("status=queue"))
	kept := p.RunJob("echo", "late").Ticket
	unwritten := p.RunJob("echo").Ticket
	for _, ticket := range []string{tickets[0], unwritten} {
		p.PostAction("delete", ticket).RequireOK()
		assert.Empty(t, p.GetStatus(ticket))
	}

	postgres.Start()
	p.waitForTicketExpiry()
	assert.ElementsMatch(t, append(tickets[1:], kept), getTicketIDs(p.ListRecords("limit=250")))
	assert.Equal(t, "600", postgres.Query("SELECT count(*) FROM workaholic_history"))
	assert.Contains(t, p.ReadLogs(), "cannot write the history")
	assert.NotContains(t, p.ReadLogs(), postgrestest.Password)
}

func TestDeleteAndRetryDuringHistoryWriteTakeEffect(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	p := newHistoryProject(t, postgres, nil)
	p.StartBoss()
	p.StartFront()
	p.RunJob("echo")
	p.waitForTicketExpiry()
	changeDuringWrite := func(change func(ticket string)) string {
		release := postgres.BeginTransaction("LOCK workaholic_history IN SHARE MODE")
		defer release()
		ticket := p.WaitForFailure(p.Submit("cat", "late.txt"), "exit").Ticket
		postgres.WaitForQuery("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE 'DELETE%ticket = ANY%'", "1")
		change(ticket)
		return ticket
	}

	deleted := changeDuringWrite(func(ticket string) { p.PostAction("delete", ticket).RequireOK() })
	assert.Empty(t, p.GetStatus(deleted))
	p.waitForTicketExpiry()
	assert.Equal(t, "0", postgres.Query(buildHistoryQuery(deleted, "count(*)")))

	retried := changeDuringWrite(func(ticket string) {
		p.WriteFile("late.txt", "retry output")
		p.PostAction("retry", ticket).RequireOK()
		p.WaitForSuccess(ticket)
	})
	p.waitForTicketExpiry()
	assert.Equal(t, "end|retry output", postgres.Query(buildHistoryQuery(retried, "status, stdout")))
	assert.Len(t, p.ListRecords("limit=1"), 2)
}
