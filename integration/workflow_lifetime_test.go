package integration

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestStepsExpireWithTheirRunAndStayInHistory(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := newStepsProject(t, harness.Setup{Redis: redis, Config: harness.Config{
		"history.postgres_url": harness.StartPostgres(t).URL(), "redis.ticket_ttl": 0.1, "worker.number": 2}})
	p.StartUp()
	run := p.Submit("chain", "expiring")
	steps := p.waitForSteps(run, chainRunning)
	later := p.RunJob("echo").Ticket
	harness.WaitUntil(t, "a later ticket to expire", func() bool {
		return p.Post("/work/new", `{"data": {"taskName": "echo", "dependsOn": ["`+later+`"]}}`).Status == http.StatusConflict
	})
	assert.Equal(t, chainRunning, p.formatSteps(run))

	p.WriteFile("expiring", "3")
	p.WaitForFailure(run, "step")
	harness.WaitForValue(t, "the tickets' keys", "", func() string { return strings.Join(listTicketKeys(redis), " ") })
	assert.Equal(t, chainFailed, p.formatSteps(run))
	assert.Equal(t, "expiring\n", p.GetRecord(steps[0].Ticket).Stdout)
	p.PostAction("delete", run).RequireOK()
	harness.WaitForValue(t, "the step's status code", http.StatusNotFound, func() int { return p.Get("/work/result?ticket=" + steps[0].Ticket).Status })
}

func TestWorkflowTokenReadsOnlyTheStepsOfItsRuns(t *testing.T) {
	t.Parallel()
	p := newStepsProject(t, harness.Setup{Config: harness.Config{"front.tokens": []harness.Config{
		newTokenConfig("admin", "admin"), newTokenConfig("owner", "submit read", "reading")}}})
	p.Credential = "admin-secret"
	p.StartUp()
	owner := p.WithCredential("owner-secret")
	run := owner.SubmitJob(harness.Job{Task: "reading", Input: "text"})
	owner.WaitForSuccess(run)
	steps := listRunSteps(owner, run)
	require.Len(t, steps, 2)
	for _, step := range steps {
		assert.Equal(t, "text", owner.GetRecord(step.Ticket).Stdout)
		assert.Equal(t, "text", owner.Get("/work/output?ticket="+step.Ticket).Body)
	}
	owner.PostJob(harness.Job{Task: "cat"}).RequireError(http.StatusNotFound, "unknown_task")
	for _, other := range []string{p.RunJob("cat").Ticket, listRunSteps(p.Client, p.RunJob("hooked").Ticket)[0].Ticket} {
		assert.Equal(t, http.StatusNotFound, owner.Get("/work/result?ticket="+other).Status)
	}
}

func TestThinWorkerPublishesOnlyStepsOfItsToken(t *testing.T) {
	t.Parallel()
	const worklist = `{"allowed": {"execFile": "echo"}, "allowed-flow": {"steps": [{"name": "a", "taskName": "allowed", "argument": ["hi"]}]}}`
	p := harness.New(t, harness.Setup{Worklist: worklist})
	p.StartThinFront("allowed*")
	const workflow = `"allowed-flow": {"steps": [{"name": "a", "taskName": "forbidden"}]}`
	for tasks, expectedStatus := range map[string]int{workflow: http.StatusBadRequest, workflow + `, "forbidden": {}`: http.StatusForbidden} {
		response := p.WithCredential(harness.WorkToken).Post("/api/worker/publish", `{"source": "s", "tasks": {`+tasks+`}}`)
		assert.Equal(t, expectedStatus, response.Status)
		assert.Contains(t, response.Body, `\"forbidden\"`)
	}
	p.StartThinBoss()
	steps := listRunSteps(p.Client, p.RunJob("allowed-flow").Ticket)
	assert.Equal(t, "hi\n", p.GetRecord(steps[0].Ticket).Stdout)
}

func TestWorkflowRunSurvivesCrashOfAllProcesses(t *testing.T) {
	t.Parallel()
	p := newStepsProject(t, harness.Setup{Redis: harness.StartRedis(t)})
	p.WriteFile("worklist.json", strings.Replace(stepsWorklist, `"./gate.sh",`, `"./gate.sh", "responseTimeoutSeconds": 1, "lostRetryCount": 100,`, 1))
	p.StartUp()
	run := p.Submit("chain", "crashed")
	first := p.GetRecord(p.waitForSteps(run, chainRunning)[0].Ticket)
	p.KillAllProcesses()
	p.WriteFile("crashed", "0")
	p.StartUp()
	p.WaitForSuccess(run)
	assert.Equal(t, chainSucceeded, p.formatSteps(run))
	assert.Equal(t, first, p.GetRecord(first.Ticket))
}

func TestQueuedTicketFollowsEditBetweenCommandAndWorkflow(t *testing.T) {
	t.Parallel()
	const command, workflow = `{"execFile": "echo"}`, `{"steps": [{"name": "a", "taskName": "echo"}]}`
	formatWorklist := func(first, second, description string) string {
		return `{"echo": {"execFile": "echo", "description": "` + description + `"}, "first": ` + first + `, "second": ` + second + `}`
	}
	p := harness.New(t, harness.Setup{Worklist: formatWorklist(command, workflow, "old")})
	p.StartUp()
	var tickets []string
	for _, task := range []string{"first", "second"} {
		p.PostTaskAction("pause", task).RequireOK()
		tickets = append(tickets, p.Submit(task))
	}
	p.ReplaceFile("worklist.json", formatWorklist(workflow, command, "new"))
	harness.WaitForValue(t, "the description", "new", func() string { return p.GetTask("echo").Description })
	for _, task := range []string{"first", "second"} {
		p.PostTaskAction("resume", task).RequireOK()
	}
	p.WaitForSuccess(tickets[0])
	assert.Len(t, listRunSteps(p.Client, tickets[0]), 1)
	assert.Equal(t, "\n", p.WaitForSuccess(tickets[1]).Stdout)
}

func TestScheduleStartsWorkflowRuns(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{"echo": {"execFile": "echo"},
		"nightly": {"schedule": {"cron": "@every 1s", "argument": ["orders"]}, "arguments": [{"name": "database"}], "priority": 7,
			"steps": [{"name": "dump", "taskName": "echo", "argument": ["{database}.sql"]}]}}`})
	p.StartUp()
	var runs []harness.Record
	harness.WaitUntil(t, "a run to succeed", func() bool {
		runs = p.ListRecords("task=nightly&status=end")
		return len(runs) > 0
	})
	step := p.GetRecord(listRunSteps(p.Client, runs[0].Ticket)[0].Ticket)
	assert.Equal(t, "orders.sql\n", step.Stdout)
	assert.Equal(t, new(7), step.Priority)
}

func TestDocumentedNightlyBackupWorks(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: readDocsExample(t, "workflows.md", "jsonc")})
	require.NoError(t, os.MkdirAll(p.Path("data/orders"), 0o700))
	p.WriteFile("data/orders/1.csv", "1,book\n")
	p.StartUp()

	binaryCommand := p.NewCommand()
	shell := exec.Command("sh", "-c", `PATH="$0:$PATH"`+"\n"+readDocsExample(t, "workflows.md", "sh"), filepath.Dir(binaryCommand.Path))
	shell.Dir, shell.Env = binaryCommand.Dir, binaryCommand.Env
	process := p.Launch(shell)
	require.Zero(t, process.Wait(), process.Output())
	runs := p.ListRecords("task=nightly")
	require.Len(t, runs, 1)
	p.WaitForSuccess(runs[0].Ticket)
	content, err := exec.Command("tar", "xzOf", p.Path("offsite/orders.tgz"), "orders/1.csv").Output()
	require.NoError(t, err)
	assert.Equal(t, "1,book\n", string(content))
	assert.Len(t, p.ListRecords("task=backup"), 1)
	harness.WaitUntil(t, "the alert", func() bool { return strings.Contains(p.ReadFile("alerts.log"), `its step \"upload\" failed`) })
}
