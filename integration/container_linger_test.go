package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestDescendantsLingerInContainer(t *testing.T) {
	t.Parallel()
	// A lingerSeconds of 600 outlasts the harness's timeout, so such a job ends only if its wait ends early.
	h := newContainerHost(t, harness.Setup{
		Config: harness.Config{"worker.number": 3},
		Worklist: `{
		  "output":  {"execFile": "sh", "args": ["-c", "(sleep 0.2; echo hello) &"], "options": {"uid": 1234}, "container": {IMAGE}},
		  "expire":  {"execFile": "sh", "args": ["-c", "trap '' TERM; sleep 600 & sleep 600 & exit 3"],
		              "lingerSeconds": 0.1, "killGraceSeconds": 0.1, "container": {IMAGE}},
		  "signal":  {"execFile": "sh", "args": ["-c", "kill -USR1 $$"], "lingerSeconds": 600, "container": {IMAGE}},
		  "timeout": {"execFile": "sh", "args": ["-c", "sleep 600 &"], "lingerSeconds": 600, "options": {"timeout": 5000}, "container": {IMAGE}},
		  "cancel":  {"execFile": "/shared/orphan.sh", "lingerSeconds": 600, "container": {IMAGE, "mounts": ["shared:/shared"]}}
		}`,
		Scripts: map[string]string{"shared/orphan.sh": `
		  mkfifo /tmp/fifo
		  (trap 'echo terminated; exit' TERM; while [ -e /proc/$$ ]; do :; done; echo 1 >/shared/ready; read line <>/tmp/fifo) &`},
	})
	h.StartUp()
	timeoutTicket, cancelTicket := h.Submit("timeout"), h.Submit("cancel")

	record := h.RunJob("output")
	assert.Equal(t, "hello\n", record.Stdout)
	assert.Empty(t, record.Stderr)
	assert.Zero(t, record.TerminatedChildren)

	record = h.WaitForFailure(h.Submit("expire"), "exit")
	assert.Equal(t, new(3), record.ExitCode)
	assert.Equal(t, 2, record.TerminatedChildren)

	assert.Equal(t, "killed by SIGUSR1", h.WaitForFailure(h.Submit("signal"), "signal").Error)

	h.WaitForPID("shared/ready")
	h.PostAction("cancel", cancelTicket).RequireOK()
	record = h.WaitForFailure(cancelTicket, "cancelled")
	assert.Equal(t, "terminated\n", record.Stdout)
	assert.Equal(t, 1, record.TerminatedChildren)

	assert.Equal(t, 1, h.WaitForSuccess(timeoutTicket).TerminatedChildren, "a timeout must keep the main process's result")
	h.assertCleanedUp()
}

func TestDescendantsLingerIfEngineCannotMountInit(t *testing.T) {
	t.Parallel()
	podmanPath, err := exec.LookPath("podman")
	require.NoError(t, err)
	// Each command alters the init process's directory before podman mounts it, and restores it before a copy.
	for name, command := range map[string]string{
		"absent on the engine's host": `case "$*" in create*/init:*) mv "$init" "$init.absent";; cp*) mv "$init.absent" "$init";; esac`,
		"not executable":              `case "$*" in create*/init:*) chmod a-x "$init"/*;; cp*"$(cat "$0.foreign")"*) ;; cp*) chmod a+x "$init"/*;; esac`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newContainerHost(t, harness.Setup{
				Config:  harness.Config{"worker.number": 1},
				Scripts: map[string]string{"bin/podman": `init=$(echo "$TMPDIR"/workaholic-*)/init; ` + command + `; exec ` + podmanPath + ` "$@"`},
				Worklist: `{
				  "linger":    {"execFile": "sh", "args": ["-c", "tee -a /shared/runs; (sleep 0.2; printf late >&2) & exit 3"],
				                "options": {"uid": 1234}, "container": {IMAGE, "mounts": ["shared:/shared"]}},
				  "no-linger": {"execFile": "echo", "args": ["hello"], "lingerSeconds": 0, "container": {IMAGE}}
				}`,
			})
			h.WriteFile("shared/runs", "")
			require.NoError(t, os.Chmod(filepath.Join(h.Dir, "shared/runs"), 0o666))
			h.WriteFile("bin/podman.foreign", "no ticket")
			h.Env = append(h.Env, "PATH="+filepath.Join(h.Dir, "bin")+":"+os.Getenv("PATH"))
			h.StartUp()

			record := h.WaitForFailure(h.SubmitJob(harness.Job{Task: "linger", Input: "hello\n"}), "exit")
			assert.Equal(t, new(3), record.ExitCode)
			assert.Equal(t, "hello\n", record.Stdout)
			assert.Equal(t, "late", record.Stderr)
			assert.Equal(t, "hello\n", h.ReadFile("shared/runs"), "the job must run once")
			assert.Equal(t, "hello\n", h.RunJob("no-linger").Stdout)
			if name == "not executable" {
				h.WriteFile("bin/podman.foreign", "") // the copy cannot run either, as on a host of another architecture
				assert.Contains(t, h.WaitForFailure(h.Submit("linger"), "spawn").Error, `set "lingerSeconds": 0`)
			}
			h.assertCleanedUp()
		})
	}
}

func TestRelayedOutputIsWholeIfJobLeavesStdinUnread(t *testing.T) {
	t.Parallel()
	podmanPath, err := exec.LookPath("podman")
	require.NoError(t, err)
	h := newContainerHost(t, harness.Setup{
		// Without its passthrough driver, podman relays the streams, as a remote engine does.
		Scripts: map[string]string{"bin/podman": `
		  for argument; do shift; [ "$argument" = --log-driver=passthrough ] && argument=--log-driver=none; set -- "$@" "$argument"; done
		  exec ` + podmanPath + ` "$@"`},
		Worklist: `{"job": {"execFile": "head", "args": ["-c", "200000", "/dev/zero"], "container": {IMAGE}}}`,
	})
	h.Env = append(h.Env, "PATH="+filepath.Join(h.Dir, "bin")+":"+os.Getenv("PATH"))
	h.StartUp()

	record := h.WaitForSuccess(h.SubmitJob(harness.Job{Task: "job", Input: strings.Repeat("x", 1<<20)}))
	assert.Equal(t, 200_000, record.StdoutBytes)
	assert.Empty(t, record.Stderr)
}
