package scenario

import (
	"slices"
	"strconv"

	"workaholic/integration/bench/testbed"
)

func init() {
	register(Scenario{
		Name: "fairness", Description: "the wait of a new partition's job, behind 100,000 of another", Order: 14, MaxRounds: 3,
		Targets: workaholicOnly,
		Metrics: []Metric{{Name: "wait of a new partition's job behind 100,000, over one job's duration", LowerIsBetter: true, GoalValue: 2}},
		Measure: measureNewPartitionWait,
	})
}

// measureNewPartitionWait returns the longest wait of jobs in new partitions, divided by their median duration.
func measureNewPartitionWait(tb *testbed.Testbed) ([]float64, error) {
	const task = "sleep"
	tb.Worklist[task] = testbed.Task{ExecFile: "/bin/sleep"}
	job := testbed.Job{Task: task, Argument: []string{"0.05"}, Partition: "backlog"}
	if err := tb.Start(testbed.Front); err != nil {
		return nil, err
	}
	backlog, err := tb.SubmitBatches(testbed.SelectSize(tb, 100_000, 5000), job)
	if err != nil {
		return nil, err
	}
	if err := tb.Start(testbed.Boss); err != nil {
		return nil, err
	}
	if err := tb.WaitForSuccessCount(2 * tb.Config.Worker.Number); err != nil { // every worker is now busy
		return nil, err
	}

	var waits, durations []float64
	for i := range testbed.SelectSize(tb, 10, 2) {
		job.Partition = "new-" + strconv.Itoa(i)
		result, err := runJob(tb, job)
		if err != nil {
			return nil, err
		}
		waits = append(waits, toMillis(result.StartedAt.Sub(result.CreatedAt)))
		durations = append(durations, toMillis(result.FinishedAt.Sub(result.StartedAt)))
	}
	return wrapSingleValue(slices.Max(waits)/Median(durations), tb.VerifyQueued(backlog[len(backlog)-1:]))
}
