package integration

import (
	"bufio"
	"crypto/rand"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

var runCommandSetup = harness.Setup{
	Config: harness.Config{"worker.number": 2},
	Worklist: `{
	  "cat":      {"execFile": "cat"},
	  "print-args":    {"execFile": "printf", "args": ["%s|"]},
	  "script":   {"execFile": "./script.sh"},
	  "short":    {"execFile": "./script.sh", "outputLimit": 1000},
	  "twice":    {"execFile": "./script.sh", "retryCount": 1, "retryDelaySeconds": 0.05},
	  "slow":     {"execFile": "sleep", "args": ["600"], "options": {"timeout": 100}},
	  "absent":   {"execFile": "no-such-program"},
	  "long grace": {"execFile": "./script.sh", "killGraceSeconds": 600}
	}`,
	Scripts: map[string]string{"script.sh": `
	  wait_for_file() { until [ -e "$1" ]; do sleep 0.05; done; }
	  eval "$1"`},
}

func TestRunCommandBehavesLikeLocalCommand(t *testing.T) {
	t.Parallel()
	p := harness.New(t, runCommandSetup)
	p.StartUp()

	t.Run("streams and exit code", func(t *testing.T) {
		assert.Equal(t, harness.Result{Code: 3, Stdout: "out", Stderr: "err"}, p.WithTest(t).Run("run", "script", "printf out; printf err >&2; exit 3"))
	})
	t.Run("arguments byte for byte", func(t *testing.T) {
		args := []string{"--help", "--url", "--", "", "a b\r\n", "\xff\xfe", "$HOME", "é"}
		assert.Equal(t, harness.Result{Stdout: strings.Join(args, "|") + "|"}, p.WithTest(t).Run(append([]string{"run", "print-args"}, args...)...))
	})
	t.Run("binary input", func(t *testing.T) {
		input := make([]byte, 300_000)
		_, _ = rand.Read(input)
		p.WriteFile("input.bin", string(input))
		assert.Equal(t, harness.Result{Stdout: string(input)}, p.WithTest(t).Run("run", "--input", "input.bin", "cat"))
		assert.Equal(t, harness.Result{Stdout: "piped\x00"}, runWithStdin(p.WithTest(t), "piped\x00", "run", "--input", "-", "cat"))
		assertCommandFailed(t, p.WithTest(t).Run("run", "--input", "/dev/zero", "cat"), "8 MiB")
	})
	t.Run("signal, timeout and spawn failure", func(t *testing.T) {
		p := p.WithTest(t)
		killed := p.Run("run", "script", "kill -KILL $$")
		assert.Equal(t, 137, killed.Code)
		assert.Contains(t, killed.Stderr, "SIGKILL")
		assertCommandFailed(t, p.Run("run", "slow"), "timeout")
		assertCommandFailed(t, p.Run("run", "absent"), "spawn", "no-such-program")
	})
	t.Run("truncated output", func(t *testing.T) {
		truncated := p.WithTest(t).Run("run", "short", "head -c 5000000 /dev/zero")
		assertCommandFailed(t, truncated, "outputLimit")
		assert.NotEmpty(t, truncated.Stdout)
		assert.Empty(t, strings.Trim(truncated.Stdout, "\x00"))
		truncatedStderr := p.WithTest(t).Run("run", "short", "head -c 5000000 /dev/zero >&2")
		assert.Zero(t, truncatedStderr.Code)
		assert.Contains(t, truncatedStderr.Stderr, "outputLimit")
	})
	t.Run("a retry leaves no marker in stdout", func(t *testing.T) {
		run := p.WithTest(t).Start("run", "twice", `printf "try$WORKAHOLIC_ATTEMPT"; printf "err$WORKAHOLIC_ATTEMPT" >&2; wait_for_file fail; [ $WORKAHOLIC_ATTEMPT = 2 ]`)
		run.WaitForOutput("try1err1")
		p.WriteFile("fail", "")
		assert.Zero(t, run.Wait())
		assert.Equal(t, "try1try2", run.Stdout())
		assert.Equal(t, "err1\nworkaholic: attempt 2 starts here\nerr2", run.Stderr())
	})
	t.Run("a closed pipe cancels", func(t *testing.T) {
		cmd := p.NewCommand("run", "script", `while echo $WORKAHOLIC_TICKET; do sleep 0.05; done`)
		var stderr strings.Builder
		cmd.Stderr = &stderr
		pipe, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		ticket, err := bufio.NewReader(pipe).ReadString('\n')
		require.NoError(t, err)
		require.NoError(t, pipe.Close())
		p.WithTest(t).WaitForFailure(strings.TrimSpace(ticket), "cancelled")
		assert.EqualError(t, cmd.Wait(), "exit status 141")
		assert.Empty(t, stderr.String())
	})
	t.Run("Ctrl-C cancels and waits, and a second Ctrl-C exits", func(t *testing.T) {
		p := p.WithTest(t)
		for _, interruptCount := range []int{1, 2} {
			release := "release" + strconv.Itoa(interruptCount)
			run := p.Start("run", "long grace", `trap 'echo stopping; trap "" TERM; wait_for_file `+release+`; echo stopped; exit' TERM; echo $WORKAHOLIC_TICKET; wait_for_file never`)
			run.WaitForOutput("\n")
			ticket := strings.TrimSpace(run.Stdout())
			run.InterruptGroup()
			run.WaitForOutput("stopping")
			if interruptCount == 2 {
				run.InterruptGroup()
				run.Wait()
				assert.Equal(t, "assigned", p.GetStatus(ticket))
			}
			p.WriteFile(release, "")
			assert.Equal(t, 130, run.Wait())
			assert.Equal(t, interruptCount == 1, strings.Contains(run.Stdout(), "stopped"))
			p.WaitForFailure(ticket, "cancelled")
		}
	})
	t.Run("a terminal shows why the job is waiting", func(t *testing.T) {
		p := p.WithTest(t)
		p.PostTaskAction("pause", "cat").RequireOK()
		cmd := p.NewCommand("run", "cat")
		readTerminal := startOnTerminal(t, cmd)
		harness.WaitUntil(t, "the terminal to show the pause", func() bool { return strings.Contains(readTerminal(), "paused") })
		p.PostTaskAction("resume", "cat").RequireOK()
		assert.NoError(t, cmd.Wait())
	})
}

func TestRunCommandSurvivesFrontRestart(t *testing.T) {
	t.Parallel()
	setup := runCommandSetup
	setup.Redis = harness.StartRedis(t)
	p := harness.New(t, setup)
	front := p.StartFront()
	p.StartBoss()

	run := p.Start("run", "script", "echo 1; echo a >&2; wait_for_file crashed; echo 2; wait_for_file stopped; echo 3; echo b >&2; exit 4")
	run.WaitForOutput("1\na\n")
	front.Crash()
	p.WriteFile("crashed", "")
	front = p.StartFront()
	run.WaitForOutput("2\n")
	front.Stop()
	p.WriteFile("stopped", "")
	p.StartFront()
	assert.Equal(t, harness.Result{Code: 4, Stdout: "1\n2\n3\n", Stderr: "a\nb\n"}, harness.Result{Code: run.Wait(), Stdout: run.Stdout(), Stderr: run.Stderr()})

	proxy, address := startFrontProxy(t, p)
	proxy.DropReply("/work/new")
	assert.Equal(t, harness.Result{Stdout: "once|"}, p.Run("run", "--url", address, "print-args", "once"))
	assert.Equal(t, 1, proxy.CountDroppedReplies())
	assert.Len(t, p.ListRecords("task=print-args"), 1)
}

func TestJSONInputReachesRemoteTaskAsObject(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{"greet": {"remote": true}}`})
	p.StartUp()
	p.WriteFile("name.json", "\uFEFF{\"name\": \"Bo\"}\r\n")
	mustRun(t, p, "submit", "--input", "name.json", "--input-is-json", "greet", "twice")
	assert.Contains(t, p.Get("/api/tasks/poll/greet").Body, `"inputData":{"argument":["twice"],"name":"Bo"}`)
	p.WriteFile("name.json", "Bo")
	assertCommandFailed(t, p.Run("submit", "--input", "name.json", "--input-is-json", "greet"), "not one JSON value")
}
