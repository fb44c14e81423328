package scenario

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"

	"workaholic/integration/bench/testbed"
)

const noOpTask = "no-op"

//go:embed thumbnail.py
var pythonScript []byte

func init() {
	registerWithPrivateVariant(Scenario{
		Name: "resident", Description: "a resident no-op, against a no-op within each peer's process", Order: 3,
		Targets: testbed.DistinctSystems,
		Metrics: []Metric{{Name: "resident no-op jobs/s", GoalRatio: 1.2, GoalPeer: testbed.AsynqFastPoll.Name}},
		Measure: measureNoOpRate,
	})
	register(Scenario{
		Name: "python", Description: "a small Python script, resident, against peers that start it for each job", Order: 4,
		Targets: testbed.DistinctSystems,
		Metrics: []Metric{{Name: "Python jobs/s", GoalRatio: 20}},
		Measure: measurePythonRate,
	})
}

// newNoOpTask returns a task that does nothing: resident for Workaholic, and in-process for a peer.
func newNoOpTask(tb *testbed.Testbed) testbed.Task {
	if !tb.Target.IsWorkaholic() {
		return testbed.Task{}
	}
	// cat is a valid resident program: the echoed job contains the ticket, the only required field of a reply.
	return testbed.Task{ExecFile: "/bin/cat", Resident: true}
}

func measureNoOpRate(tb *testbed.Testbed) ([]float64, error) {
	jobCount := selectVariantSize(tb, 8000, 1500, 50)
	if tb.Target.IsWorkaholic() {
		jobCount = selectVariantSize(tb, 16_000, 3000, 50)
	} else if tb.Target == testbed.River { // it fetches at most once per millisecond, and only for free slots
		jobCount = selectVariantSize(tb, 2000, 1000, 50)
	}
	tb.Worklist[noOpTask] = newNoOpTask(tb)
	return wrapSingleValue(measureDrainRate(tb, noOpTask, jobCount))
}

func measurePythonRate(tb *testbed.Testbed) ([]float64, error) {
	// The python3 on PATH may be a version manager's shim, which would slow down each start.
	interpreterPath, err := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		return nil, fmt.Errorf("cannot find Python: %w", err)
	}
	scriptPath := tb.Path("thumbnail.py")
	if err := os.WriteFile(scriptPath, pythonScript, 0o600); err != nil {
		return nil, err
	}
	// -I and -S make the start-up time independent of the installed packages.
	task := testbed.Task{ExecFile: string(interpreterPath), Args: []string{"-I", "-S", scriptPath}}
	jobCount := testbed.SelectSize(tb, 120, 10)
	if tb.Target.IsWorkaholic() {
		task.Resident = true
		jobCount = testbed.SelectSize(tb, 12_000, 50)
	}
	tb.Worklist["python"] = task
	return wrapSingleValue(measureDrainRate(tb, "python", jobCount))
}
