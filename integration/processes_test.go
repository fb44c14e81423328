package integration

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// spawnOrphanScript starts a child in the mode $1, and exits once the child has written its PID to the file $1.
const spawnOrphanScript = `case $1 in
  background) sh -c 'echo $$ >$0; exec sleep 600' "$1" & ;;
  session)    setsid sh -c 'echo $$ >$0; exec sleep 600' "$1" & ;;
  ignoreterm)   sh -c 'trap "" TERM; echo $$ >$0; exec sleep 600' "$1" & ;;
  daemon)     (setsid env -i sh -c 'trap "" TERM; echo $$ >$0; exec sleep 600' "$1" <&- >&- 2>&- &) ;;
esac
until [ -s "$1" ]; do sleep 0.01; done`

var orphanModes = []string{"background", "session", "ignoreterm", "daemon"}

func TestWorkerKillsOrphansOfFinishedJob(t *testing.T) {
	t.Parallel()
	shared := harness.New(t, harness.Setup{
		Worklist: `{"spawn-orphan": {"execFile": "./spawn-orphan.sh", "lingerSeconds": 0, "killGraceSeconds": 0.1}}`,
		Scripts:  map[string]string{"spawn-orphan.sh": spawnOrphanScript},
	})
	worker := shared.StartUp().WaitForWorkers(1)[0]
	for _, mode := range orphanModes {
		t.Run(mode, func(t *testing.T) {
			p := shared.WithTest(t)
			p.RunJob("spawn-orphan", mode)
			harness.WaitForExit(t, p.WaitForPID(mode))
			harness.WaitForValue(t, "the number of the worker's children, including zombies,", 0, func() int { return len(harness.ListChildren(worker)) })
		})
	}
}

func TestTimeoutKillsWholeProcessTree(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Worklist: `{"hang": {"execFile": "./hang.sh", "options": {"timeout": 2000}, "killGraceSeconds": 0.5}}`,
		Scripts: map[string]string{
			"spawn-orphan.sh": spawnOrphanScript,
			"hang.sh":         `trap 'echo received SIGTERM; exit 0' TERM; for mode; do ./spawn-orphan.sh "$mode" & done; sleep 600 & wait`,
		},
	})
	p.StartUp()
	record := p.WaitForFailure(p.Submit("hang", orphanModes...), "timeout")
	assert.Equal(t, "received SIGTERM\n", record.Stdout, "exit code 0 after the timeout is still a failure")
	assert.GreaterOrEqual(t, record.FinishedAt.Sub(record.StartedAt), 2490*time.Millisecond, "options.timeout plus killGraceSeconds")
	for _, mode := range orphanModes {
		assert.False(t, harness.IsAlive(p.WaitForPID(mode)), mode)
	}
}

func TestKeepChildrenLeavesChildrenRunningAndLogsTheirOutput(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Worklist: `{"deploy": {"execFile": "./deploy.sh", "keepChildren": true, "lingerSeconds": 0}, "hold": {"execFile": "./hold.sh"}}`,
		Scripts: map[string]string{
			"deploy.sh": `./server.sh & echo $! >server.pid; echo deployed`,
			"server.sh": `until [ -e stop ]; do [ -e message ] && cat message && rm message && echo $$ >>printed; sleep 0.05; done`,
		},
	})
	up := p.StartUp()
	assert.Equal(t, "deployed\n", p.RunJob("deploy").Stdout)
	server := p.WaitForPID("server.pid")
	printFromServer := func(text string) {
		printedBefore := p.ReadFile("printed")
		p.ReplaceFile("message", text+"\n")
		harness.WaitUntil(t, "the server to print", func() bool { return p.ReadFile("printed") != printedBefore })
	}

	p.StartBlockedJob("hold").ReleaseAndRequireRuns(1) // the cleanup after a later job must not kill the server
	printFromServer("still serving")
	harness.WaitUntil(t, "the server's output in the log", func() bool { return strings.Contains(p.ReadLogs(), "still serving") })

	up.Stop()
	printFromServer("after the boss")
	p.StartUp().Stop()
	printFromServer("after another boss")
	assert.True(t, harness.IsAlive(server))

	p.WriteFile("stop", "")
	p.WaitForNoProcesses()
}

func TestBossAsPID1ReapsOrphansAndStopsOnSIGTERM(t *testing.T) {
	t.Parallel()
	const jobCount = 1000
	p := harness.New(t, harness.Setup{
		Redis:    harness.StartRedis(t),
		Config:   harness.Config{"worker.number": 2},
		Worklist: `{"orphan": {"execFile": "sh", "args": ["-c", "sleep 600 & echo >>ran"], "lingerSeconds": 0}}`,
	})
	cmd := p.NewCommand("up")
	container := exec.Command("unshare", append([]string{"--map-root-user", "--pid", "--fork", "--mount-proc"}, cmd.Args...)...)
	container.Dir = cmd.Dir
	container.Env = cmd.Env
	unshare := p.WaitForReady(p.Launch(container))
	require.Len(t, harness.ListChildren(unshare.PID), 1)
	boss := harness.ListChildren(unshare.PID)[0]

	p.EnableKeepAlive()
	for submitted := 1; submitted <= jobCount; submitted++ {
		p.Submit("orphan")
		if submitted%100 == 0 { // wait in batches, so that no single wait times out on a loaded machine
			harness.WaitForValue(t, "the number of finished jobs", submitted, func() int { return len(p.ReadFile("ran")) })
		}
	}
	const expectedDescendants = 3 // the front and two workers
	harness.WaitForValue(t, "the number of the boss's descendants, including zombies,", expectedDescendants, func() int {
		return len(harness.ListDescendants(boss))
	})

	harness.Kill(t, boss, syscall.SIGTERM)
	assert.Zero(t, unshare.Wait())
}
