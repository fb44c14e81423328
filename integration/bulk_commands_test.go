package integration

import (
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// submitFromCommandLine runs submit with args, and returns the ticket.
func submitFromCommandLine(t *testing.T, p *harness.Project, args ...string) string {
	t.Helper()
	return runAndGetStdout(t, p, append([]string{"submit"}, args...)...)
}

// listFilteredTickets returns the tickets that list prints for the filter in flags.
func listFilteredTickets(t *testing.T, p *harness.Project, flags ...string) (tickets []string) {
	t.Helper()
	type page struct {
		Items []struct {
			Ticket string `json:"ticket"`
		} `json:"items"`
	}
	for _, item := range runAndDecodeJSON[page](t, p, append([]string{"list", "--json"}, flags...)...).Items {
		tickets = append(tickets, item.Ticket)
	}
	return tickets
}

func TestLabelFilterAndBulkCommands(t *testing.T) {
	t.Parallel()
	project := harness.New(t, harness.Setup{Redis: harness.StartRedis(t)})
	project.StartFront()
	runSubtest := newSubtestRunner(t, project)

	runSubtest("labels reach the record in both encodings", func(t *testing.T, p *harness.Project) {
		for _, key := range []string{`a "é\`, "a][b"} {
			ticket := submitFromCommandLine(t, p, "--label", key+"=x=y", "--label", "empty=", "echo")
			record := runAndDecodeJSON[map[string]any](t, p, "result", "--json", ticket)
			assert.Equal(t, map[string]any{key: "x=y", "empty": ""}, record["labels"])
			assert.Contains(t, record, "parent")
			assert.Equal(t, []string{ticket}, listFilteredTickets(t, p, "--label", key+"=x=y"))
		}
		assertCommandFailed(t, p.Run("submit", "--label", "a", "echo"), "KEY=VALUE")
		assertCommandFailed(t, p.Run("submit", "--label", "a=1", "--label", "a=2", "echo"), "each key once")
	})
	runSubtest("dependencies and their condition are sent", func(t *testing.T, p *harness.Project) {
		first, second := p.Submit("echo"), p.Submit("echo")
		onSuccess := submitFromCommandLine(t, p, "--depends-on", first+","+second, "echo")
		always := submitFromCommandLine(t, p, "--depends-on", first+"\n"+second, "--run-if", "always", "echo")
		mustRun(t, p, "cancel", second)
		p.WaitForFailure(onSuccess, "skipped")
		p.WaitForBlockReason(always, "dependency")
		assertCommandFailed(t, p.Run("submit", "--depends-on", first+",", "echo"), "empty")
		assertCommandFailed(t, p.Run("submit", "--run-if", "always", "echo"), "--depends-on")
	})
	runSubtest("list applies each condition", func(t *testing.T, p *harness.Project) {
		queued := submitFromCommandLine(t, p, "--label", "test=list", "--partition", "eu", "echo")
		cancelled := submitFromCommandLine(t, p, "--label", "test=list", "--label", "b=2", "cat")
		mustRun(t, p, "cancel", cancelled)
		for flags, expected := range map[string][]string{
			"--since 2h": {cancelled, queued}, "--until 2h": nil, "--until 1970-01-01T00:00:00Z": nil, "--since 2999-01-01T00:00:00+02:00": nil,
			"--task echo": {queued}, "--status queue": {queued}, "--partition eu": {queued}, "--reason cancelled": {cancelled}, "--label b=2": {cancelled},
		} {
			assert.Equal(t, expected, listFilteredTickets(t, p, strings.Fields("--label test=list "+flags)...), flags)
		}
	})
	runSubtest("an invalid selection changes nothing", func(t *testing.T, p *harness.Project) {
		ticket := submitFromCommandLine(t, p, "--label", "test=invalid", "echo")
		for _, flag := range []string{"--task", "--status", "--reason", "--partition", "--label", "--since", "--until"} {
			assertCommandFailed(t, p.Run("delete", "--label", "test=invalid", flag, ""), flag)
		}
		assertCommandFailed(t, p.Run("delete", "--yes"), "takes TICKET")
		assertCommandFailed(t, p.Run("delete", "--task", "a", "--task", "b"), "only once")
		assertCommandFailed(t, p.Run("delete", "--dry-run", ticket), "cannot be combined")
		assertCommandFailed(t, p.Run("delete", "--task", "cat", ticket), "cannot be combined")
		assertCommandFailed(t, runWithStdin(p, ticket+"\n17\n", "delete", "-"), `"17" is not a ticket`)
		assert.Equal(t, harness.Result{}, runWithStdin(p, "", "delete", "-"))
		assert.Equal(t, "queue", p.GetStatus(ticket))
	})
	runSubtest("several tickets continue after an unknown one", func(t *testing.T, p *harness.Project) {
		first, second, unknown := p.Submit("echo"), p.Submit("echo"), uuid.NewString()
		result := p.Run("cancel", first, unknown, second, first)
		assertCommandFailed(t, result, "cannot cancel 1 of 3 tickets")
		assert.Contains(t, result.Stderr, unknown)
		assert.Equal(t, "Cancelled "+first+".\nCancelled "+second+".\n", result.Stdout)
		assert.JSONEq(t, `{"result": true, "count": 2}`, runWithStdin(p, first+"\r\n"+second, "retry", "--json", "-").Stdout)
		assert.Equal(t, "queue", p.GetStatus(second))
	})
	runSubtest("a terminal is asked for confirmation", func(t *testing.T, p *harness.Project) {
		ticket := submitFromCommandLine(t, p, "--label", "test=terminal", "echo")
		runOnTerminal := func(answer string, args ...string) harness.Result {
			ptyMaster, ptySlave, err := pty.Open()
			require.NoError(t, err)
			defer ptyMaster.Close()
			defer ptySlave.Close()
			_, err = ptyMaster.WriteString(answer)
			require.NoError(t, err)
			cmd := p.NewCommand(append(args, "--label", "test=terminal")...)
			cmd.Stdin = ptySlave
			process := p.Launch(cmd)
			return harness.Result{Code: process.Wait(), Stdout: process.Stdout(), Stderr: process.Stderr()}
		}
		assertCommandFailed(t, runOnTerminal("\n", "cancel"), "This will cancel 1 ticket.", "not confirmed")
		assert.Equal(t, "queue", p.GetStatus(ticket))
		assert.Equal(t, "Cancelled 1 ticket.\n", runOnTerminal("y\n", "cancel").Stdout)
		assert.Equal(t, harness.Result{Stdout: "Deleted 1 ticket.\n"}, runOnTerminal("", "delete", "--yes"))
	})
	runSubtest("a request whose response was lost is not repeated", func(t *testing.T, p *harness.Project) {
		ticket := submitFromCommandLine(t, p, "--label", "test=lost", "echo")
		proxy, address := startFrontProxy(t, p)
		proxy.DropReply("/work/cancel")
		assertCommandFailed(t, p.Run("cancel", "--url", address, "--label", "test=lost"), "may have started", "--dry-run")
		p.WaitForFailure(ticket, "cancelled")
	})
	runSubtest("conditions are completed", func(t *testing.T, p *harness.Project) {
		assert.Contains(t, mustRun(t, p, "__complete", "retry", "--reason", ""), "timeout\n")
		assert.Contains(t, mustRun(t, p, "__complete", "submit", "--run-if", ""), "always\n")
	})
}

func TestDocumentedOutageRecoveryWorks(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: readDocsExample(t, "bulk.md", "json")})
	p.StartUp()

	script := readDocsExample(t, "bulk.md", "sh")
	process := runDocsScript(t, p, "bulk.md")
	assert.Equal(t, 3, strings.Count(process.Stdout(), "failed\n"))
	for _, line := range []string{"Deleted 1 ticket.\n", "Would retry 2 tickets.\n", "Queued 2 tickets again.\n"} {
		assert.Contains(t, script, line)
		assert.Contains(t, process.Stdout(), line)
	}
	tickets := listFilteredTickets(t, p)
	require.Len(t, tickets, 2)
	for _, ticket := range tickets {
		p.WaitForSuccess(ticket)
	}
}
