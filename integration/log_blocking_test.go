package integration

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// verboseResidentProgram prints 4 MB after each reply, which its worker logs, and then creates the file that its argument names.
const verboseResidentProgram = `#!/usr/bin/env python3
import json, sys
for line in sys.stdin:
    job = json.loads(line)
    print(json.dumps({"ticket": job["ticket"], "exitCode": 0}), flush=True)
    for _ in range(400):
        print("x" * 10000, flush=True)
    open(job["argument"][0], "w").close()
`

func newVerboseProject(t *testing.T, redis harness.Endpoint) *harness.Project {
	p := harness.New(t, harness.Setup{
		Redis:    redis,
		Config:   harness.Config{"worker.number": 1},
		Worklist: `{"echo": {"execFile": "echo"}, "verbose": {"execFile": "./verbose.py", "resident": true}}`,
	})
	p.WriteExecutable("verbose.py", verboseResidentProgram)
	return p
}

// overflowLog makes the worker log more than its queue holds, and requires that it still runs a job.
func overflowLog(t *testing.T, p *harness.Project) {
	assert.Equal(t, 1, p.RunJob("verbose", p.Path("printed")).Number)
	harness.WaitUntil(t, "the worker to read the program's output", func() bool {
		_, err := os.Stat(p.Path("printed"))
		return err == nil
	})
	assert.Equal(t, 1, p.RunJob("echo", "hello").Number)
}

func startWithOutput(p *harness.Project, stdout, stderr *os.File, args ...string) *harness.Process {
	command := p.NewCommand(args...)
	command.Stdout = stdout
	if stderr != nil {
		command.Stderr = stderr
	}
	return p.Launch(command)
}

func TestStalledLogReaderBlocksNoJobAndGetsDropCount(t *testing.T) {
	t.Parallel()
	p := newVerboseProject(t, nil)
	pipe := p.NewLogPipe("log.pipe")
	pipe.Stall()
	p.WaitForReady(startWithOutput(p, pipe.OpenWriter(), nil, "up"))
	overflowLog(t, p)
	pipe.Resume()
	harness.WaitUntil(t, "the count of dropped lines", func() bool { return strings.Contains(pipe.ReadText(), "dropped_lines=") })
}

func TestStalledStdoutAndStderrBlockNoReloadOrStop(t *testing.T) {
	t.Parallel()
	for _, role := range []string{"up", "boss", "worker", "front"} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t)})
			pipe := p.NewLogPipe("log.pipe")
			pipe.Stall()
			process := startWithOutput(p, pipe.OpenWriter(), pipe.OpenWriter(), role)
			process.WaitUntil("the role to be healthy", func() bool { return p.Run("health").Code == 0 })
			mustRun(t, p, "reload")
			if role == "front" { // which `stop` does not act on
				process.Signal(syscall.SIGTERM)
			} else {
				mustRun(t, p, "stop", "--force")
			}
			assert.Zero(t, process.Wait())
		})
	}
}

func TestBlockedLogFileBlocksNoJob(t *testing.T) {
	t.Parallel()
	p := newVerboseProject(t, nil)
	require.NoError(t, os.MkdirAll(p.Path(".workaholic/logs"), 0o700))
	require.NoError(t, syscall.Mkfifo(p.Path(".workaholic/logs/default-1.log"), 0o600))
	require.NoError(t, syscall.Mkfifo(p.Path("no-reader.pipe"), 0o600))
	up := p.StartUp("--stdout", p.Path("no-reader.pipe"))
	overflowLog(t, p)
	mustRun(t, p, "reload")
	up.Stop()
	assert.Contains(t, up.Stderr(), "dropped_lines=")
}

func TestSuspendedBossBlocksNoJob(t *testing.T) {
	t.Parallel()
	p := newVerboseProject(t, harness.StartRedis(t))
	up := p.StartUp()
	p.RunJob("echo", "hello")
	up.Signal(syscall.SIGSTOP)
	overflowLog(t, p)
	up.Signal(syscall.SIGCONT)
	up.WaitForOutput("dropped_lines=")
}

func TestClosedLogPipeTerminatesNoRole(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t)})
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, reader.Close())
	front := p.WaitForReady(startWithOutput(p, writer, nil, "front"))
	boss := startWithOutput(p, writer, nil, "boss")
	p.RunJob("echo", "hello")
	for _, process := range []*harness.Process{boss, front} {
		process.Stop()
		assert.Contains(t, process.Stderr(), "dropped_lines=")
	}
}
