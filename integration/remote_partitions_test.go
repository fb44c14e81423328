package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestRemoteWorkersFollowPriorityAndPartitions(t *testing.T) {
	t.Parallel()
	shared := harness.New(t, harness.Setup{Worklist: `{
		"ordered": {"remote": true},
		"limited": {"remote": true, "partition": {"limit": 1}},
		"replaced": {"remote": true, "partition": {"limit": 1, "onConflict": "replace"}}}`})
	shared.StartUp()
	pollTickets := func(p *harness.Project, task string) (jobs []harness.RemoteJob, tickets []string) {
		jobs = p.Poll(task, "workerid=tester&count=10&timeout=1")
		for _, job := range jobs {
			tickets = append(tickets, job.Ticket)
		}
		return jobs, tickets
	}

	t.Run("claim order", func(t *testing.T) {
		p := shared.WithTest(t)
		tickets := p.SubmitBatch([]harness.Job{
			{Task: "ordered", Priority: new(-100)},
			{Task: "ordered", Partition: "x"},
			{Task: "ordered", Partition: "x"},
			{Task: "ordered", Partition: "y"},
			{Task: "ordered", Priority: new(100)},
		})
		_, polledTickets := pollTickets(p, "ordered")
		assert.Equal(t, []string{tickets[4], tickets[1], tickets[3], tickets[2], tickets[0]}, polledTickets)
	})

	t.Run("limit", func(t *testing.T) {
		p := shared.WithTest(t)
		tickets := p.SubmitBatch([]harness.Job{{Task: "limited", Partition: "x"}, {Task: "limited", Partition: "x"}, {Task: "limited", Partition: "y"}})
		jobs, polledTickets := pollTickets(p, "limited")
		require.Equal(t, []string{tickets[0], tickets[2]}, polledTickets)
		p.WaitForBlockReason(tickets[1], "partition_limit")
		p.ReportResult(jobs[0], "COMPLETED")
		assert.Equal(t, tickets[1], p.WaitForRemoteJob("limited").Ticket)
	})

	t.Run("replace", func(t *testing.T) {
		p := shared.WithTest(t)
		olderTicket := p.Submit("replaced")
		olderJob := p.WaitForRemoteJob("replaced")
		newerTicket := p.Submit("replaced")
		assert.Equal(t, newerTicket, p.WaitForRemoteJob("replaced").Ticket)
		assert.NotEmpty(t, p.Post("/api/tasks", olderJob.FormatResult("COMPLETED")).Header.Get("X-Report-Ignored"))
		assert.Equal(t, newerTicket, p.WaitForFailure(olderTicket, "superseded").SupersededBy)
	})
}
