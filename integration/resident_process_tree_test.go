package integration

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

// spawnOrphans runs a job that leaves three orphans, and returns their PIDs: one in the job's process group, one
// in a new session, and one in a new session with an empty environment.
func spawnOrphans(p *harness.Project, task string) (pids []int) {
	const orphan = `(%s sh -c 'echo $$ >%s; exec sleep 600' &); until [ -s %[2]s ]; do sleep 0.01; done; `
	var code strings.Builder
	files := []string{task + ".group", task + ".session", task + ".bare"}
	for i, launcher := range []string{"", "setsid", "env -i setsid"} {
		p.WriteFile(files[i], "")
		fmt.Fprintf(&code, orphan, launcher, files[i])
	}
	p.RunJob(task, code.String())
	for _, file := range files {
		pids = append(pids, p.WaitForPID(file))
	}
	return pids
}

// assertLiveness asserts that harness.IsAlive returns expected for each of pids.
func assertLiveness(t *testing.T, expected bool, pids ...int) {
	t.Helper()
	for i, pid := range pids {
		assert.Equal(t, expected, harness.IsAlive(pid), "whether process %d of %v is alive", i, pids)
	}
}

const processTreesWorklist = `{"a": {EVAL, "resident": true}, "b": {EVAL, "resident": true},
  "plain": {"execFile": "./eval-once.sh", "lingerSeconds": 0}, "keep": {"execFile": "./eval-once.sh", "lingerSeconds": 0, "keepChildren": true}}`

func TestProcessTreesOnOneWorkerAreIsolated(t *testing.T) {
	t.Parallel()
	p := newResidentProject(t, processTreesWorklist)
	p.StartUp()
	programs := []int{getResidentPID(t, p, "a"), getResidentPID(t, p, "b")}
	a, b := spawnOrphans(p, "a"), spawnOrphans(p, "b")
	assertLiveness(t, false, spawnOrphans(p, "plain")...)
	assertLiveness(t, true, append(a, b...)...)

	p.RunJob("a", `(until [ -e now ]; do sleep 0.01; done; (setsid sh -c 'echo $$ >pid; exec sleep 600' &); until [ -s pid ]; do sleep 0.01; done; cp pid late) &`)
	p.RunJob("plain", "touch now; until [ -s late ]; do sleep 0.01; done")
	a = append(a, p.WaitForPID("late"))
	assertLiveness(t, true, append(a, programs...)...)

	p.WaitForFailure(p.Submit("a", "exit 1"), "exit")
	assertLiveness(t, false, a...)
	assertLiveness(t, true, b...)
	assert.Equal(t, programs[1], getResidentPID(t, p, "b"))

	kept := spawnOrphans(p, "keep")
	harness.WaitForExit(t, append(b, programs[1])...) // the worker detaches and stops its resident programs
	p.RunJob("b", ":")
	assertLiveness(t, true, kept...)
}

func TestResidentProcessTreeExitsWithBossOrWorker(t *testing.T) {
	t.Parallel()
	for name, terminate := range map[string]func(*testing.T, *harness.Process){
		"stop":          func(_ *testing.T, boss *harness.Process) { boss.Stop() },
		"killed boss":   func(_ *testing.T, boss *harness.Process) { boss.Crash() },
		"killed worker": func(t *testing.T, boss *harness.Process) { harness.Kill(t, boss.ListWorkerPIDs()[0], syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newResidentProject(t, processTreesWorklist)
			boss := p.StartUp()
			tree := append(spawnOrphans(p, "a"), getResidentPID(t, p, "a"), getResidentPID(t, p, "b"))
			p.RunJob("b", "trap 'sleep 600' EXIT") // the program must not exit on EOF alone
			terminate(t, boss)
			harness.WaitForExit(t, tree...)
			if name == "stop" {
				p.WaitForNoProcesses()
			}
		})
	}
}
