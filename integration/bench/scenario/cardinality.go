package scenario

import (
	"strconv"

	"workaholic/integration/bench/testbed"
)

// A cardinalityTest compares the job rate of a backlog in which a field has many distinct values with
// that of a backlog in which it has few.
type cardinalityTest struct {
	name                   string
	sizeLabel              string
	smallCount, largeCount int          // the number of distinct values
	policy                 testbed.Task // the task, without its command
	// setField gives job the value number index.
	setField func(job *testbed.Job, index int)
	// isUnclaimable means that no worker serves the values, so the timed jobs are additional ones without the field.
	isUnclaimable bool
}

func init() {
	tests := []cardinalityTest{
		{
			name: "many-partitions", sizeLabel: "100,000 partitions and a `limit`", smallCount: 10, largeCount: 100_000,
			policy:   testbed.Task{Partition: &testbed.Partition{Limit: 1}},
			setField: func(job *testbed.Job, index int) { job.Partition = "partition-" + strconv.Itoa(index) },
		},
		{
			name: "many-domains", sizeLabel: "50,000 domains", smallCount: 1, largeCount: 50_000,
			// Under a limit, each finish must find the domains that it may unblock.
			policy:        testbed.Task{ConcurrencyLimit: testbed.DefaultWorkerCount},
			setField:      func(job *testbed.Job, index int) { job.Domain = "domain-" + strconv.Itoa(index) },
			isUnclaimable: true,
		},
		{
			name: "many-priorities", sizeLabel: "200 priorities", smallCount: 1, largeCount: 200,
			setField: func(job *testbed.Job, index int) { job.Priority = index - 100 },
		},
	}
	for _, test := range tests {
		register(Scenario{
			Name: test.name, Description: "jobs/s with " + test.sizeLabel + ", against the same when small", Order: 199, MaxRounds: 3,
			Targets: workaholicOnly,
			Metrics: []Metric{{Name: "jobs/s with " + test.sizeLabel + ", % of that when small", GoalValue: 80}},
			Measure: test.measure,
		})
	}
}

func (test cardinalityTest) measure(tb *testbed.Testbed) ([]float64, error) {
	smallRate, err := testbed.RunTrial(tb.Context(), tb.Options, tb.Target, func(smallTestbed *testbed.Testbed) (float64, error) {
		return test.measureJobRate(smallTestbed, test.smallCount)
	})
	if err != nil {
		return nil, err
	}
	largeRate, err := test.measureJobRate(tb, testbed.SelectSize(tb, test.largeCount, 200))
	return wrapSingleValue(100*largeRate/smallRate, err)
}

// measureJobRate enqueues a backlog with valueCount distinct values, and returns the jobs per second at which it drains.
func (test cardinalityTest) measureJobRate(tb *testbed.Testbed, valueCount int) (float64, error) {
	task := test.policy
	task.ExecFile, task.Args = testbed.TrueProgram, testbed.TrueArgs
	tb.Worklist[testbed.TrueTask] = task
	if err := tb.Start(testbed.Front); err != nil {
		return 0, err
	}

	jobCount := testbed.SelectSize(tb, 1500, 100)
	backlogSize := 2 * jobCount // the workers stay busy until the clock stops
	jobs := make([]testbed.Job, valueCount)
	for i := range jobs {
		jobs[i] = testbed.NewJob(testbed.TrueTask)
		test.setField(&jobs[i], i)
	}
	if test.isUnclaimable {
		if err := tb.EnqueueJobs(valueCount, jobs...); err != nil {
			return 0, err
		}
		jobs = []testbed.Job{testbed.NewJob(testbed.TrueTask)}
	}
	if err := tb.EnqueueJobs(max(backlogSize, len(jobs)), jobs...); err != nil {
		return 0, err
	}
	if err := tb.Start(testbed.Boss); err != nil {
		return 0, err
	}
	// Markers are unsuitable, because the jobs do not start in the order of their submission.
	warmUpCount := getWarmUpCount(jobCount)
	return measureSuccessRate(tb,
		func() error { return tb.WaitForSuccessCount(warmUpCount) },
		func() error { return tb.WaitForSuccessCount(warmUpCount + jobCount) })
}
