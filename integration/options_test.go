package integration

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestWorkerAppliesNodeExecOptions(t *testing.T) {
	t.Parallel()
	shared := harness.New(t, harness.Setup{
		Worklist: `{
		  "default cwd":  {"execFile": "pwd"},
		  "cwd":          {"execFile": "./print-cwd.sh", "options": {"cwd": "sub"}},
		  "no shebang":   {"execFile": "./plain"},
		  "ignored":      {"execFile": "echo", "options": {"encoding": "hex", "windowsHide": true, "windowsVerbatimArguments": true}},
		  "timeout":      {"execFile": "sleep", "args": ["600"], "options": {"timeout": 100}},
		  "killSignal":   {"execFile": "sleep", "args": ["600"], "options": {"timeout": 100, "killSignal": "SIGUSR2"}},
		  "maxBuffer":    {"execFile": "yes", "options": {"maxBuffer": 1000}},
		  "within limits":       {"execFile": "printf", "args": ["12345"], "options": {"maxBuffer": 5, "timeout": 600000}},
		  "another user": {"execFile": "sh", "args": ["-c", "id -u; id -G"], "options": {"uid": 65534, "gid": 65533}}
		}`,
		Scripts: map[string]string{"sub/print-cwd.sh": "pwd"},
	})
	shared.WriteExecutable("plain", `echo "plain $1"`)
	// Start in another directory: paths are relative to the configuration files, not to the working directory.
	up := shared.NewCommand("up", "--config", "../config.json")
	up.Dir = shared.Path("sub")
	shared.WaitForReady(shared.Launch(up))

	for task, expected := range map[string]string{
		"default cwd":   shared.Dir + "\n",
		"cwd":           shared.Path("sub") + "\n",
		"no shebang":    "plain \n",
		"ignored":       "\n",
		"within limits": "12345",
	} {
		t.Run(task, func(t *testing.T) { assert.Equal(t, expected, shared.WithTest(t).RunJob(task).Stdout) })
	}
	for task, signal := range map[string]string{"timeout": "SIGTERM", "killSignal": "SIGUSR2"} {
		t.Run(task, func(t *testing.T) {
			p := shared.WithTest(t)
			assert.Equal(t, signal, p.WaitForFailure(p.Submit(task), "timeout").Signal)
		})
	}
	t.Run("maxBuffer", func(t *testing.T) {
		p := shared.WithTest(t)
		assert.Contains(t, p.WaitForFailure(p.Submit("maxBuffer"), "maxBuffer").Error, "maxBuffer")
	})
	t.Run("uid and gid", func(t *testing.T) {
		p := shared.WithTest(t)
		ticket := p.Submit("another user")
		if os.Geteuid() == 0 {
			assert.Equal(t, "65534\n65533\n", p.WaitForSuccess(ticket).Stdout, "the job must not inherit root's groups")
		} else {
			p.WaitForFailure(ticket, "spawn")
		}
	})
}
