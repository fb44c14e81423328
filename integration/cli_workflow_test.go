package integration

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const stepOutputWorklist = `{
	"shell": {"execFile": "./shell.sh", "files": true},
	"chain": {"steps": [
		{"name": "dump", "taskName": "shell", "argument": ["echo one; printf warning >&2; echo a > ${WORKAHOLIC_OUTPUT_DIR:?}/data"]},
		{"name": "verify", "taskName": "shell", "argument": ["printf two; echo b > ${WORKAHOLIC_OUTPUT_DIR:?}/data"], "dependsOn": ["dump"]}]},
	"broken": {"steps": [
		{"name": "dump", "taskName": "shell", "argument": ["echo partial; exit 3"]},
		{"name": "upload", "taskName": "shell", "argument": ["echo never"], "dependsOn": ["dump"]}]},
	"concurrent": {"steps": [
		{"name": "slow", "taskName": "shell", "argument": ["echo ready; printf left; until [ -e gate ]; do sleep 0.01; done; echo right"]},
		{"name": "fast", "taskName": "shell", "argument": ["until [ -e fast-gate ]; do sleep 0.01; done; echo whole"]}]},
	"long-lines": {"steps": [
		{"name": "a", "taskName": "shell", "argument": ["head -c 600000 /dev/zero | tr '\\0' a; echo"]},
		{"name": "b", "taskName": "shell", "argument": ["head -c 600000 /dev/zero | tr '\\0' b; echo"]}]},
	"endless": {"steps": [{"name": "wait", "taskName": "shell", "argument": ["echo started; exec sleep 600"]}]}
}`

func TestCommandsShowStepsOfWorkflowRun(t *testing.T) {
	t.Parallel()
	project := harness.New(t, harness.Setup{Worklist: stepOutputWorklist, Config: harness.Config{"worker.number": 2}})
	project.WriteScript("shell.sh", `eval "$1"`)
	project.StartUp()

	t.Run("output and files", func(t *testing.T) {
		p := project.WithTest(t)
		expected := harness.Result{Stdout: "one\ntwo", Stderr: "workaholic: step dump:\nwarning\nworkaholic: step verify:\n"}
		assert.Equal(t, expected, p.Run("run", "--output-dir", "results", "chain"))
		ticket := p.ListRecords("task=chain")[0].Ticket
		assert.Equal(t, expected, p.Run("logs", ticket))
		assert.Equal(t, expected, p.Run("logs", "--follow", ticket))
		assert.Equal(t, "warning", p.Run("logs", "--stream", "stderr", ticket).Stdout)
		assert.Contains(t, p.Run("result", ticket).Stdout, `"name": "verify"`)
		assert.Equal(t, "saved/dump/data\nsaved/verify/data\n", p.Run("download", ticket, "saved").Stdout)
		for _, directory := range []string{"results", "saved"} {
			assert.Equal(t, "a\nb\n", p.ReadFile(directory+"/dump/data")+p.ReadFile(directory+"/verify/data"))
		}
	})
	t.Run("failure", func(t *testing.T) {
		result := project.WithTest(t).Run("run", "broken")
		assert.Equal(t, 1, result.Code)
		assert.Equal(t, "partial\n", result.Stdout)
		assert.Contains(t, result.Stderr, "step dump failed (exit: ")
		assert.Contains(t, result.Stderr, "step upload was skipped (not run: its dependency dump did not succeed)")
	})
	t.Run("incomplete line", func(t *testing.T) {
		p := project.WithTest(t)
		run := p.Start("run", "concurrent")
		run.WaitForOutput("ready\n")
		p.WriteFile("fast-gate", "")
		run.WaitForOutput("whole\n")
		p.WriteFile("gate", "")
		assert.Zero(t, run.Wait())
		assert.Equal(t, "ready\nwhole\nleftright\n", run.Stdout())
	})
	t.Run("lines longer than the buffer", func(t *testing.T) {
		lines := strings.Fields(project.WithTest(t).Run("run", "long-lines").Stdout)
		require.Len(t, lines, 2)
		for _, line := range lines {
			assert.Equal(t, 600_000, strings.Count(line, line[:1]))
		}
	})
	t.Run("interrupt", func(t *testing.T) {
		p := project.WithTest(t)
		run := p.Start("run", "endless")
		run.WaitForOutput("started\n")
		run.Signal(syscall.SIGINT)
		assert.Equal(t, 130, run.Wait())
		assert.Contains(t, run.Stderr(), "step wait was cancelled")
		assert.Equal(t, "cancelled", p.ListRecords("task=endless")[0].Reason)
	})
	t.Run("skipped job", func(t *testing.T) {
		p := project.WithTest(t)
		dependency := p.Submit("shell", "exit 1")
		run := p.Start("run", "--depends-on", dependency, "shell", "true")
		assert.Equal(t, 1, run.Wait())
		assert.Regexp(t, `^workaholic: the job was skipped \(not run: .*dependency.* did not succeed\)\n$`, run.Stderr())
	})
}

func TestInterruptedUploadIsNotReportedAsUnreachableFront(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	p.WriteFile("data", "content")
	front := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		assert.NoError(t, os.WriteFile(p.Path("received"), nil, 0o600))
		<-request.Context().Done()
	}))
	defer front.Close()

	run := p.Start("run", "--url", front.URL, "--file", "data", "echo")
	run.WaitUntil("the upload to arrive", func() bool {
		_, err := os.Stat(p.Path("received"))
		return err == nil
	})
	run.Signal(syscall.SIGINT)
	assert.Equal(t, 130, run.Wait())
	assert.Contains(t, run.Stderr(), "the request was interrupted")
	assert.NotContains(t, run.Stderr(), "cannot reach")
}
