package scenario

import (
	"fmt"
	"strings"

	"workaholic/integration/bench/testbed"
)

func init() {
	var metrics []Metric
	for _, name := range []string{"status", "submit", "list", "tasks", "run"} {
		metrics = append(metrics, Metric{Name: "`workaholic " + name + "` (ms)", LowerIsBetter: true, GoalValue: 20})
	}
	register(Scenario{
		Name: "commands", Description: "client commands, from the start of the process to its exit", Order: 21,
		Targets: workaholicOnly,
		Metrics: metrics,
		Measure: measureCommands,
	})
}

func measureCommands(tb *testbed.Testbed) ([]float64, error) {
	if err := startAndWarmUp(tb, 100); err != nil {
		return nil, err
	}
	ticket, err := tb.RunCommand("submit", "--wait", testbed.TrueTask)
	if err != nil {
		return nil, err
	}
	expectOutput := func(expected string, args ...string) operation {
		return func(int) error {
			output, err := tb.RunCommand(args...)
			if err == nil && !strings.Contains(output, expected) {
				return fmt.Errorf("`workaholic %s` printed %q, expected it to contain %q", strings.Join(args, " "), output, expected)
			}
			return err
		}
	}
	return measureEachMedianMillis(testbed.SelectSize(tb, 50, 3),
		expectOutput(testbed.StatusEnded, "status", ticket),
		expectOutput("-", "submit", testbed.TrueTask), // a UUID contains hyphens
		expectOutput(testbed.TrueTask, "list"),
		expectOutput(testbed.TrueTask, "tasks"),
		expectOutput("", "run", testbed.TrueTask), // the exit code shows that the job succeeded
	)
}
