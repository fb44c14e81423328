package scenario

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"workaholic/integration/bench/testbed"
)

func init() {
	register(Scenario{
		Name: "map", Description: "`workaholic map` of 3,000 /bin/true against GNU parallel and xargs", Order: 19, MaxRounds: 3, PrivateRedis: true,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "`map` of 3,000 `/bin/true` on the private Redis (s)", LowerIsBetter: true},
			{Name: "`parallel -k -j4` of the same (s)", LowerIsBetter: true},
			{Name: "`xargs -P4` of the same (s)", LowerIsBetter: true},
			{Name: "rate of `map` over that of `parallel`", GoalValue: 5},
		},
		Measure: measureMap,
	})
}

func measureMap(tb *testbed.Testbed) ([]float64, error) {
	const warmUpCount = 10
	if err := startAndWarmUp(tb, warmUpCount); err != nil {
		return nil, err
	}
	lineCount := testbed.SelectSize(tb, 3000, 20)
	var lines strings.Builder
	for i := range lineCount {
		fmt.Fprintf(&lines, "photo-%04d.png\n", i)
	}
	slotCount := strconv.Itoa(testbed.DefaultWorkerCount)
	var seconds []float64
	for _, cmd := range []*exec.Cmd{
		tb.NewCommand("map", testbed.TrueTask),
		exec.CommandContext(tb.Context(), "parallel", "-k", "-j"+slotCount, testbed.TrueProgram),
		exec.CommandContext(tb.Context(), "xargs", "-n1", "-P"+slotCount, testbed.TrueProgram),
	} {
		cmd.Stdin = strings.NewReader(lines.String())
		start := time.Now()
		if output, err := cmd.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("cannot run `%s`: %w: %s", cmd, err, output)
		}
		seconds = append(seconds, time.Since(start).Seconds())
	}
	return append(seconds, seconds[1]/seconds[0]), tb.VerifyJobCount(testbed.StatusEnded, warmUpCount+lineCount)
}
