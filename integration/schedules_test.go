package integration

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

const scheduleInterval = 300 * time.Millisecond

const scheduledWorklist = `{
  "scheduled": {"execFile": "echo", "schedule": {"cron": "@every 300ms", "argument": ["periodic"]}},
  "echo": {"execFile": "echo"}
}`

// waitForScheduledTickets waits until the task "scheduled" has at least count tickets.
func waitForScheduledTickets(t *testing.T, p *harness.Project, count int) {
	t.Helper()
	harness.WaitUntil(t, "scheduled tickets", func() bool { return len(p.ListRecords("task=scheduled")) >= count })
}

// countScheduledRuns includes skipped runs, because a run that is enqueued twice would usually be skipped.
func countScheduledRuns(p *harness.Project) int {
	task := p.GetTask("scheduled")
	return task.SkippedRuns + task.Counts["queue"] + task.Counts["assigned"] + task.Counts["end"]
}

// getMaxScheduledRunsSince returns an upper bound of the runs due since start, allowing for one that was already
// due.
func getMaxScheduledRunsSince(start time.Time) int {
	return int(time.Since(start)/scheduleInterval) + 2
}

func TestScheduleEnqueuesOncePerIntervalAcrossHosts(t *testing.T) {
	t.Parallel()
	first, second := startTwoHosts(t, harness.Setup{Worklist: scheduledWorklist})
	start := time.Now()
	runsBefore := countScheduledRuns(first)
	waitForScheduledTickets(t, first, len(first.ListRecords("task=scheduled"))+10)
	assert.LessOrEqual(t, countScheduledRuns(second)-runsBefore, getMaxScheduledRunsSince(start))
	assert.Equal(t, "periodic\n", second.WaitForSuccess(first.ListRecords("task=scheduled")[0].Ticket).Stdout)

	first.PostTaskAction("pause", "scheduled").RequireOK()
	harness.WaitForValue(t, "the number of queued runs", 1, func() int { return first.GetTask("scheduled").Counts["queue"] })
	before := len(first.ListRecords("task=scheduled"))
	skipped := first.GetTask("scheduled").SkippedRuns
	harness.WaitUntil(t, "skipped runs", func() bool { return second.GetTask("scheduled").SkippedRuns >= skipped+2 })
	assert.Len(t, first.ListRecords("task=scheduled"), before)
	assert.Contains(t, first.ReadLogs()+second.ReadLogs(), "skipped a scheduled run")
	second.PostTaskAction("resume", "scheduled").RequireOK()
	waitForScheduledTickets(t, first, before+1)
}

func TestScheduleCatchesUpOnceAfterDowntime(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Worklist: scheduledWorklist})
	front := p.StartFront()
	waitForScheduledTickets(t, p, 1) // without a worker the ticket stays queued, so later runs are skipped
	stopping := time.Now()
	runsBefore := countScheduledRuns(p)
	front.Stop()
	runsBefore += getMaxScheduledRunsSince(stopping)
	time.Sleep(10 * scheduleInterval) // downtime

	restarted := time.Now()
	p.StartUp()
	waitForScheduledTickets(t, p, 3)
	assert.LessOrEqual(t, countScheduledRuns(p)-runsBefore, getMaxScheduledRunsSince(restarted))
}

func TestCheckReportsLineAndHintForInvalidPolicyOrCron(t *testing.T) {
	t.Parallel()
	for keys, hint := range map[string]string{
		`"schedule": {"cron": "61 * * * *"}`: `as in "0 3 * * *"`,
		`"retryLogic": "LINEAR_BACKOF"`:      `did you mean "LINEAR_BACKOFF"`,
		`"concurrentExecLimit": -1`:          "must be from 0",
	} {
		result := harness.New(t, harness.Setup{Worklist: "{\"a\": {\n\"execFile\": \"true\",\n" + keys + "}}"}).Run("check")
		assert.Equal(t, 1, result.Code)
		assert.Contains(t, result.Stderr, "worklist.json:3:")
		assert.Contains(t, result.Stderr, hint)
	}
}
