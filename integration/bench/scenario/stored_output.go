package scenario

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"workaholic/integration/bench/testbed"
)

func init() {
	register(Scenario{
		Name: "stored-output", Description: "2,000 jobs that print 1 MB, on a private Redis of 64 MiB", Order: 14,
		MaxRounds: 1, PrivateRedis: true,
		Targets: workaholicOnly,
		Metrics: []Metric{{Name: "Redis bytes per finished job that printed 1 MB", LowerIsBetter: true, GoalValue: 4096}},
		Measure: measureBytesPerLargeOutput,
	})
}

func measureBytesPerLargeOutput(tb *testbed.Testbed) ([]float64, error) {
	tb.Worklist["print"] = printTask
	tb.Env = append(tb.Env, "WORKAHOLIC_REDIS_MAX_MEMORY=64mb")
	if err := tb.Start(testbed.Front, testbed.Boss); err != nil {
		return nil, err
	}
	tickets := make([]string, testbed.SelectSize(tb, 2000, 10))
	err := tb.RunConcurrently(len(tickets), func(index int) error {
		result, err := runJob(tb, testbed.Job{Task: "print", Argument: []string{strconv.Itoa(megabyte)}})
		tickets[index] = result.Ticket
		return err
	})
	if err != nil {
		return nil, err
	}
	expected := strings.Repeat(printedLine+"\n", megabyte/len(printedLine))[:megabyte]
	for _, ticket := range tickets {
		var output []byte
		if err := tb.Call(http.MethodGet, "/work/output?ticket="+ticket, "", &output); err != nil {
			return nil, err
		}
		if string(output) != expected {
			return nil, fmt.Errorf("the %d bytes of stdout of the ticket %s differ from the %d that its job printed", len(output), ticket, megabyte)
		}
	}
	keyBytes, err := tb.MeasureKeyBytes()
	return []float64{float64(keyBytes) / float64(len(tickets))}, err
}
