package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// startSingletonJob submits script to partition, and waits until the job has printed "started".
func startSingletonJob(t *testing.T, p *harness.Project, partition, script string) (ticket string) {
	t.Helper()
	ticket = p.SubmitJob(harness.Job{Task: "singleton", Partition: partition, Argument: []string{script}})
	harness.WaitUntil(t, "the job's output", func() bool { return strings.Contains(p.GetRecord(ticket).Stdout, "started") })
	return ticket
}

func TestCommandsExposePriorityAndPartitions(t *testing.T) {
	t.Parallel()
	runSubtest := newSubtestRunner(t, startPartitionInterfaceProject(t))

	runSubtest("flags and batch lines set both fields", func(t *testing.T, p *harness.Project) {
		p.WriteFile("input.json", "{}")
		p.WriteFile("jobs.jsonl", `{"taskName": "echo", "priority": -5, "partition": "a b"}`)
		for _, args := range [][]string{
			{"submit", "--priority", "-5", "--partition", "a b", "echo"},
			{"submit", "--priority=-5", "--partition", "a b", "--input", "input.json", "--input-is-json", "echo"},
			{"submit", "--batch", "jobs.jsonl"},
			{"run", "--priority", "-5", "--partition", "a b", "singleton", "echo $WORKAHOLIC_TICKET"},
		} {
			record := p.GetRecord(strings.TrimSpace(mustRun(t, p, args...)))
			assert.Equal(t, new(-5), record.Priority, args)
			assert.Equal(t, "a b", record.Partition, args)
		}
	})
	runSubtest("invalid values are rejected", func(t *testing.T, p *harness.Project) {
		assertCommandFailed(t, p.Run("run", "--priority", "high", "echo"), "priority", `"high"`)
		assertCommandFailed(t, p.Run("submit", "--partition", "b", "keyed", "a"), "partition.key")
		assertCommandFailed(t, p.Run("submit", "--priority", "1", "--batch", "-"), "each line")
		assertCommandFailed(t, p.Run("submit", "--partition", "a", "--batch", "-"), "each line")
		p.WriteFile("keyed.jsonl", "\n"+`{"taskName": "keyed", "argument": ["a"], "partition": "b"}`)
		assertCommandFailed(t, p.Run("submit", "--batch", "keyed.jsonl"), "keyed.jsonl:2", "partition.key")
	})
	runSubtest("submit prints the existing ticket", func(t *testing.T, p *harness.Project) {
		ticket := p.Submit("skip")
		result := p.Run("submit", "skip")
		assert.Zero(t, result.Code)
		assert.Equal(t, ticket+"\n", result.Stdout)
		assert.Contains(t, result.Stderr, "skipped")
		assert.JSONEq(t, `{"result": true, "ticket": "`+ticket+`", "skipped": true}`, p.Run("submit", "--json", "skip").Stdout)
	})
	runSubtest("a skipped run follows the existing ticket", func(t *testing.T, p *harness.Project) {
		ticket := startSingletonJob(t, p, "follow", `[ $WORKAHOLIC_ATTEMPT = 2 ] || { echo failed; exit 1; }; echo started; wait_for_file follow; echo done; exit 3`)
		run := p.Start("run", "--partition", "follow", "singleton", "echo other")
		run.WaitForOutput("started")
		p.WriteFile("follow", "")
		assert.Equal(t, 3, run.Wait())
		assert.Equal(t, "started\ndone\n", run.Stdout())
		assert.Regexp(t, "skipped.*"+ticket, run.Stderr())
	})
	runSubtest("a skipped run never cancels the existing ticket", func(t *testing.T, p *harness.Project) {
		ticket := startSingletonJob(t, p, "interrupt", `echo started; wait_for_file interrupt`)
		args := []string{"run", "--partition", "interrupt", "--key", "interrupt", "singleton"}
		for range 2 { // the second run repeats the idempotency key, as a retry after a lost response does
			run := p.Start(args...)
			run.WaitForOutput("started")
			run.InterruptGroup()
			assert.Equal(t, 130, run.Wait())
			assert.Contains(t, run.Stderr(), "not cancelled")
		}

		cmd := p.NewCommand(args...)
		pipe, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, pipe.Close())
		assert.EqualError(t, cmd.Run(), "exit status 141")

		p.WriteFile("interrupt", "")
		p.WaitForSuccess(ticket)
	})
	runSubtest("partitions lists the backlogs", func(t *testing.T, p *harness.Project) {
		assert.Equal(t, harness.Result{Stderr: "The task has no unfinished tickets.\n"}, p.Run("partitions", "backlog"))
		p.SubmitBatch([]harness.Job{{Task: "backlog"}, {Task: "backlog", Partition: "acme"}, {Task: "backlog", Partition: "acme"}})
		assert.Regexp(t, `(?s)acme +2 +0.*\(empty\) +1 +0`, runAndGetStdout(t, p, "partitions", "backlog"))
		assert.JSONEq(t, p.Get("/tasks/partitions?taskName=backlog").Body, runAndGetStdout(t, p, "partitions", "--json", "backlog"))
		assertCommandFailed(t, p.Run("partitions", "backlg"), `did you mean "backlog"`)
	})
}
