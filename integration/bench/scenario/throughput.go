package scenario

import (
	"time"

	"workaholic/integration/bench/testbed"
)

// Starting the clock late would inflate a rate, so the start marker is polled more often.
const (
	startMarkerPollInterval = time.Millisecond
	endMarkerPollInterval   = 10 * time.Millisecond
)

// getWarmUpCount returns the number of untimed jobs that precede jobCount timed ones.
func getWarmUpCount(jobCount int) int { return jobCount / 10 }

// getBacklogSize returns the number of jobs that measureDrainRate runs to time jobCount of them: also a warm-up,
// the start marker, and as many trailing jobs as the warm-up has. The trailing jobs keep the workers busy
// until the clock stops.
func getBacklogSize(jobCount int) int { return 2*getWarmUpCount(jobCount) + 1 + jobCount }

// measureDrainRate enqueues a backlog of task, starts the boss, and returns its jobs per second over jobCount jobs.
// It verifies that the whole backlog succeeded.
func measureDrainRate(tb *testbed.Testbed, task string, jobCount int) (float64, error) {
	if err := tb.Start(testbed.Front); err != nil {
		return 0, err
	}
	startMarker, err := enqueueJobsAndMarker(tb, task, getWarmUpCount(jobCount))
	if err != nil {
		return 0, err
	}
	endMarker, err := enqueueJobsAndMarker(tb, task, jobCount-1)
	if err != nil {
		return 0, err
	}
	if err := tb.EnqueueJobs(getWarmUpCount(jobCount), testbed.NewJob(task)); err != nil {
		return 0, err
	}
	if err := tb.Start(testbed.Boss); err != nil {
		return 0, err
	}
	// The markers only say when to count. A target that reports in batches has then also finished jobs after them.
	rate, err := measureSuccessRate(tb,
		func() error { return tb.WaitForSuccess(startMarker, startMarkerPollInterval) },
		func() error { return tb.WaitForSuccess(endMarker, endMarkerPollInterval) })
	if err != nil {
		return 0, err
	}
	return rate, tb.WaitForSuccessCount(getBacklogSize(jobCount))
}

// measureSuccessRate counts the succeeded jobs when waitForStart returns and when waitForEnd returns,
// and returns the increase per second.
func measureSuccessRate(tb *testbed.Testbed, waitForStart, waitForEnd func() error) (float64, error) {
	var times [2]time.Time
	var successCounts [2]int
	for i, wait := range []func() error{waitForStart, waitForEnd} {
		if err := wait(); err != nil {
			return 0, err
		}
		times[i] = time.Now()
		counts, err := tb.CountJobs()
		if err != nil {
			return 0, err
		}
		successCounts[i] = counts[testbed.StatusEnded]
	}
	// Under --tiny the whole backlog can end before the first count, and a rate of 0 cannot be a divisor.
	increase := max(1, successCounts[1]-successCounts[0])
	return float64(increase) / times[1].Sub(times[0]).Seconds(), nil
}

// enqueueJobsAndMarker enqueues jobCount jobs of task and then one more, whose ticket it returns.
func enqueueJobsAndMarker(tb *testbed.Testbed, task string, jobCount int) (string, error) {
	if err := tb.EnqueueJobs(jobCount, testbed.NewJob(task)); err != nil {
		return "", err
	}
	return tb.SubmitJob(task)
}

// measureRunningRate submits a warm-up and jobCount jobs of task to running workers, and returns their jobs per second.
func measureRunningRate(tb *testbed.Testbed, task string, jobCount int) (float64, error) {
	tickets, err := tb.SubmitBatches(getWarmUpCount(jobCount)+jobCount, testbed.NewJob(task))
	if err != nil {
		return 0, err
	}
	rate, err := measureRateBetweenMarkers(tb, jobCount, tickets)
	if err != nil {
		return 0, err
	}
	return rate, tb.WaitForAll(tickets)
}

// measureRateBetweenMarkers returns the jobs per second of the last jobCount tickets. It times the interval between
// the completion of two markers: the ticket before them, and the last ticket. That excludes start-up, and polls
// only one ticket at a time. It relies on jobs starting in FIFO order.
func measureRateBetweenMarkers(tb *testbed.Testbed, jobCount int, tickets []string) (float64, error) {
	startMarker := tickets[len(tickets)-1-jobCount]
	endMarker := tickets[len(tickets)-1]
	if err := tb.WaitForSuccess(startMarker, startMarkerPollInterval); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := tb.WaitForSuccess(endMarker, endMarkerPollInterval); err != nil {
		return 0, err
	}
	return float64(jobCount) / time.Since(start).Seconds(), nil
}
