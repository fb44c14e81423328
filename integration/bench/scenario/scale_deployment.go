package scenario

import (
	"fmt"
	"net/http"

	"workaholic/integration/bench/testbed"
)

// probeSeconds is the duration of a probe that uses wrk.
const probeSeconds = 1

// A deployment is a running Workaholic whose rates can be measured repeatedly.
type deployment struct {
	*testbed.Testbed
	jobs          []testbed.Job // the jobs that the probes submit
	statusTickets []string      // tickets that stay queued, for status requests
	backlog       []string      // the claimable tickets in queue order; testbed.TrueTask is paused between probes
}

// startDeployment starts the front and the boss on tb, after calling configure unless it is nil.
func startDeployment(tb *testbed.Testbed, configure func(*deployment)) (*deployment, error) {
	d := &deployment{Testbed: tb, jobs: []testbed.Job{testbed.NewJob(testbed.TrueTask)}}
	if configure != nil {
		configure(d)
	}
	if err := tb.Start(testbed.Front, testbed.Boss); err != nil {
		return nil, err
	}
	if err := waitForIdleWorkers(tb); err != nil {
		return nil, err
	}
	if err := pauseTask(tb, testbed.TrueTask); err != nil {
		return nil, err
	}
	tickets, err := tb.SubmitBatches(testbed.SelectSize(tb, 1000, 100), makeUnclaimable(d.jobs...)...)
	if err != nil {
		return nil, err
	}
	d.statusTickets = tickets
	return d, nil
}

func (d *deployment) measureStatusRate() (float64, error) {
	return measureStatusRate(d.Testbed, probeSeconds, d.statusTickets)
}

func (d *deployment) measureSubmitRate() (float64, error) {
	return measureSubmitRate(d.Testbed, probeSeconds, makeUnclaimable(d.jobs...)...)
}

// measureJobRate appends jobs to the backlog and runs as many from its head, so that its size stays constant.
func (d *deployment) measureJobRate() (float64, error) {
	jobCount := testbed.SelectSize(d.Testbed, 2000, 40)
	// The warm-up also absorbs the extra jobs that the previous probe ran before its pause took effect.
	warmUpCount := jobCount / 4
	added, err := d.SubmitBatches(warmUpCount+jobCount, d.jobs...)
	if err != nil {
		return 0, err
	}
	d.backlog = append(d.backlog, added...)
	head := d.backlog[:len(added)]
	d.backlog = d.backlog[len(added):]

	if err := d.PostField("/tasks/resume", "taskName", testbed.TrueTask); err != nil {
		return 0, err
	}
	rate, err := measureRateBetweenMarkers(d.Testbed, jobCount, head)
	if err != nil {
		return 0, err
	}
	if err := pauseTask(d.Testbed, testbed.TrueTask); err != nil {
		return 0, err
	}
	return rate, d.WaitForAll(head)
}

// measureListRate returns the pages per second of /work/list. It follows the cursor, and restarts after the last page.
func (d *deployment) measureListRate() (float64, error) {
	const pageSize = 50
	cursor := ""
	medianMillis, err := measureMedianMillis(testbed.SelectSize(d.Testbed, 200, 5), func(int) error {
		var page struct {
			Items  []struct{}
			Cursor string
		}
		if err := d.Call(http.MethodGet, "/work/list?cursor="+cursor, "", &page); err != nil {
			return err
		}
		if len(page.Items) != pageSize {
			return fmt.Errorf("a page has %d items, expected %d", len(page.Items), pageSize)
		}
		cursor = page.Cursor
		return nil
	})
	return 1000 / medianMillis, err
}
