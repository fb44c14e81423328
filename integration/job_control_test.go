package integration

import (
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestCancelRetryAndDeleteChangeTicketState(t *testing.T) {
	t.Parallel()
	setup := harness.Setup{
		Redis: harness.StartRedis(t), Config: harness.Config{"worker.number": 4},
		Worklist: `{
		  "hold":     {"execFile": "./hold.sh", "retryCount": 3},
		  "ignore-term": {"execFile": "./ignore-term.sh", "concurrentExecLimit": 1, "killGraceSeconds": 600},
		  "cat":      {"execFile": "cat"}
		}`,
		Scripts: map[string]string{"ignore-term.sh": `trap 'echo term >"$1"' TERM; echo $$ >"$1"; until [ -e "$1.go" ]; do sleep 0.05; done`},
	}
	harness.New(t, setup).StartBoss()
	p := harness.New(t, setup)
	p.StartFront()
	run := newSubtestRunner(t, p)

	run("cancel kills the process tree on another host, and retry resets the attempts", func(t *testing.T, p *harness.Project) {
		blocked := p.StartBlockedJob("hold")
		p.PostAction("retry", blocked.Ticket).RequireError(409, "conflict")
		p.PostAction("cancel", blocked.Ticket).RequireOK()
		record := p.WaitForFailure(blocked.Ticket, "cancelled")
		tree := blocked.WaitForRun(1)
		assert.False(t, harness.IsAlive(tree.PID) || harness.IsAlive(tree.Child))
		assert.Equal(t, []any{1, "SIGTERM"}, []any{record.Number, record.Signal})

		p.PostAction("retry", blocked.Ticket).RequireOK()
		record = blocked.ReleaseAndRequireRuns(2)
		assert.Equal(t, []any{1, "", ""}, []any{record.Number, record.Reason, record.Signal})
		assert.Empty(t, record.Attempts)
		p.PostAction("cancel", blocked.Ticket).RequireError(409, "conflict")
	})
	run("a cancelled job keeps its slot until it exits, and fails despite exit code 0", func(t *testing.T, p *harness.Project) {
		ticket := p.Submit("ignore-term", p.Path("first"))
		p.WaitForPID("first")
		p.WriteFile("second.go", "")
		next := p.Submit("ignore-term", p.Path("second"))
		p.PostAction("cancel", ticket).RequireOK()
		harness.WaitForValue(t, "the output of the signal handler", "term\n", func() string { return p.ReadFile("first") })
		assert.Equal(t, "assigned", p.GetStatus(ticket))
		p.WaitForBlockReason(next, "concurrency_limit")
		p.WriteFile("first.go", "")
		assert.Equal(t, new(0), p.WaitForFailure(ticket, "cancelled").ExitCode)
		p.WaitForSuccess(next)
	})
	run("a cancelled ticket never starts, and a retry has its input and no delay", func(t *testing.T, p *harness.Project) {
		ticket := p.SubmitJob(harness.Job{Task: "cat", Input: "kept", DelaySeconds: 600})
		p.PostAction("cancel", ticket).RequireOK()
		assert.Zero(t, p.WaitForFailure(ticket, "cancelled").Number)
		p.PostAction("retry", ticket).RequireOK()
		assert.Equal(t, "kept", p.WaitForSuccess(ticket).Stdout)
	})
	run("delete removes a ticket in any state", func(t *testing.T, p *harness.Project) {
		blocked := p.StartBlockedJob("hold")
		for _, ticket := range []string{blocked.Ticket, p.RunJob("cat").Ticket, p.SubmitJob(harness.Job{Task: "cat", DelaySeconds: 600})} {
			p.PostAction("delete", ticket).RequireOK()
			assert.Empty(t, p.GetStatus(ticket))
			assert.NotContains(t, getTicketIDs(p.ListRecords("")), ticket)
		}
		assert.False(t, harness.IsAlive(blocked.WaitForRun(1).PID))
	})
	run("an unknown ticket is rejected", func(_ *testing.T, p *harness.Project) {
		for _, action := range []string{"cancel", "retry", "delete"} {
			p.PostAction(action, uuid.NewString()).RequireError(404, "unknown_ticket")
		}
		p.PostTaskAction("pause", "unknown").RequireError(404, "unknown_task")
	})
}

func TestListAndTaskCountsReflectTicketsAndPause(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	up := p.StartUp()
	succeeded := []string{p.RunJob("echo", "a").Ticket, p.RunJob("cat").Ticket, p.RunJob("echo", "b").Ticket}
	failed := p.WaitForFailure(p.Submit("cat", "missing"), "exit").Ticket
	blocked := p.StartBlockedJob("hold")
	p.PostTaskAction("pause", "hold").RequireOK()
	p.PostTaskAction("pause", "echo").RequireOK()
	queued := p.SubmitBatch([]harness.Job{{Task: "echo"}, {Task: "echo"}, {Task: "echo", DelaySeconds: 600}})

	for query, expected := range map[string][]string{
		"limit=3":              slices.Concat(succeeded, []string{failed, blocked.Ticket}, queued),
		"task=cat&limit=1":     {succeeded[1], failed},
		"status=queue&limit=2": queued,
		"status=assigned":      {blocked.Ticket},
		"status=end":           succeeded,
		"status=error":         {failed},
		"status=end&task=cat":  {succeeded[1]},
		"task=unknown":         nil,
	} {
		actual := getTicketIDs(p.ListRecords(query))
		slices.Reverse(actual)
		assert.Equal(t, expected, actual, query)
	}
	assert.NotContains(t, p.Get("/work/list").Body, `"stdout"`)
	assert.Len(t, harness.Decode[harness.Page](p.Get("/work/list?limit=3")).Items, 3)
	for _, query := range []string{"status=done", "limit=0", "cursor=x"} {
		p.Get("/work/list?"+query).RequireError(400, "bad_request")
	}
	assert.Equal(t, map[string]int{"queue": 3, "assigned": 0, "end": 2, "error": 0}, p.GetTask("echo").Counts)
	assert.Equal(t, map[string]int{"queue": 0, "assigned": 1, "end": 0, "error": 0}, p.GetTask("hold").Counts)

	blocked.ReleaseAndRequireRuns(1) // a pause does not affect a running job
	up.Stop()
	p.StartUp()
	p.RunJob("cat")
	assert.True(t, p.GetTask("echo").Paused)
	assert.Equal(t, "queue", p.GetStatus(queued[0]))
	p.PostTaskAction("resume", "echo").RequireOK()
	p.WaitForSuccess(queued[1])
}

func TestTasksReportsConflictsAndInvalidWorklists(t *testing.T) {
	t.Parallel()
	buildWorklist := func(count string) string {
		return `{"a": {"execFile": "false", "description": "Fails", "retryDelaySeconds": 0, "retryCount": ` + count + `}}`
	}
	redis := harness.StartRedis(t)
	older := harness.New(t, harness.Setup{Redis: redis, Worklist: buildWorklist("1")})
	newer := harness.New(t, harness.Setup{Redis: redis, Worklist: buildWorklist("2")})
	up := older.StartUp()
	newer.StartUp()
	harness.WaitForValue(t, "the task's workers", 2, func() int { return newer.GetTask("a").Workers })

	up.Stop()
	older.StartUp() // a restart does not make its worklist the latest
	task := older.GetTask("a")
	assert.Equal(t, []any{"Fails", 2}, []any{task.Description, task.RetryCount})
	require.Len(t, task.Conflict, 1)
	assert.Contains(t, task.Conflict[0], older.Dir)
	assert.Equal(t, 3, older.WaitForFailure(older.Submit("a"), "exit").Number)

	older.ReplaceFile("worklist.json", buildWorklist("-1"))
	harness.WaitForValue(t, "the problems", 1, func() int { return len(newer.GetTasks().Problems) })
	loadError := newer.GetTasks().Problems[0]
	assert.Contains(t, loadError.Source, older.Dir)
	assert.Contains(t, loadError.Error, "retryCount")

	older.ReplaceFile("worklist.json", buildWorklist("3"))
	harness.WaitForValue(t, "retryCount", 3, func() int { return newer.GetTask("a").RetryCount })
	newer.ReplaceFile("worklist.json", buildWorklist("3"))
	harness.WaitForValue(t, "conflicts and problems", 0, func() int { return len(newer.GetTask("a").Conflict) + len(newer.GetTasks().Problems) })
}
