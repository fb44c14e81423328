package integration

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const (
	prefetchWorklist = `{
  "resident": {EVAL, "resident": true, "prefetch": 64, "lostRetryCount": 1},
  "process":  {"execFile": "./eval-once.sh", "prefetch": 64},
  "keep":     {"execFile": "./eval-once.sh", "prefetch": 64, "keepChildren": true},
  "replace":  {"execFile": "./hold.sh", "partition": {"onConflict": "replace"}}
}`
	// blockingCode is shell code that runs until the file "released" exists.
	blockingCode = `echo >blocked; until [ -e released ]; do sleep 0.02; done`
)

// prefetchProject is a running project with one worker and the tasks of prefetchWorklist.
type prefetchProject struct {
	*harness.Project
	redis *harness.Redis
	boss  *harness.Process
}

// runWithEachWorkerKind runs test in parallel with a direct worker and with a thin worker.
func runWithEachWorkerKind(t *testing.T, test func(*testing.T, prefetchProject)) {
	t.Parallel()
	for _, kind := range []string{"direct", "thin"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := prefetchProject{Project: newResidentProject(t, prefetchWorklist), redis: harness.StartRedis(t)}
			p.Configure(harness.Config{"worker.number": 1, "redis.host": "127.0.0.1", "redis.port": p.redis.Port()})
			if kind == "thin" {
				p.StartThinFront("*")
				p.boss = p.StartThinBoss()
			} else {
				p.StartFront()
				p.boss = p.StartBoss()
			}
			test(t, p)
		})
	}
}

// buildCodeJobs returns one job of task for each of codes.
func buildCodeJobs(task string, codes ...string) (jobs []harness.Job) {
	for _, code := range codes {
		jobs = append(jobs, harness.Job{Task: task, Argument: []string{code}})
	}
	return jobs
}

// submitCodes queues the jobs atomically, so that one claim reserves them all.
func (p prefetchProject) submitCodes(task string, codes ...string) []string {
	return p.SubmitBatch(buildCodeJobs(task, codes...))
}

// requireFirstAttemptSuccess waits until each ticket has succeeded, and requires that it had no other attempt.
func requireFirstAttemptSuccess(t *testing.T, p *harness.Project, tickets ...string) (records []harness.Record) {
	t.Helper()
	for _, ticket := range tickets {
		record := p.WaitForSuccess(ticket)
		require.Equal(t, 1, record.Number)
		require.Empty(t, record.Attempts)
		records = append(records, record)
	}
	return records
}

// waitForReturn waits until each ticket is queued again, and requires that it has no attempt.
func waitForReturn(t *testing.T, p *harness.Project, tickets ...string) {
	t.Helper()
	for _, ticket := range tickets {
		p.WaitForStatus(ticket, "queue")
		require.Zero(t, p.GetRecord(ticket).Number)
	}
}

func waitForBlockingCode(t *testing.T, p *harness.Project) {
	t.Helper()
	harness.WaitUntil(t, "blockingCode to start", func() bool { return p.ReadFile("blocked") != "" })
}

func TestPrefetchedJobsRunInClaimOrderWithOwnResults(t *testing.T) {
	runWithEachWorkerKind(t, func(t *testing.T, p prefetchProject) {
		const jobCount, failingIndex = 100, 10
		var codes []string
		var expectedOrder strings.Builder
		for index := range jobCount {
			codes = append(codes, fmt.Sprintf("echo out%[1]d; echo err%[1]d >&2; echo %[1]d >>order", index))
			fmt.Fprintln(&expectedOrder, index)
		}
		codes[failingIndex] += "; exit 3"
		for index, ticket := range p.submitCodes("resident", codes...) {
			record := p.WaitForResult(ticket)
			assert.Equal(t, fmt.Sprintf("out%d\n", index), record.Stdout)
			assert.Equal(t, fmt.Sprintf("err%d\n", index), record.Stderr)
			assert.Equal(t, index == failingIndex, record.Status == "error", "job %d: %s", index, record.Error)
		}
		assert.Equal(t, expectedOrder.String(), p.ReadFile("order"))
		harness.WaitForValue(t, "jobsDone", jobCount, func() int { return p.ListWorkers()[0].JobsDone })
	})
}

func TestSlowPrefetchedJobDelaysNoOther(t *testing.T) {
	runWithEachWorkerKind(t, func(t *testing.T, p prefetchProject) {
		p.RunJob("resident", ":")
		tickets := p.submitCodes("resident", ":", blockingCode, "echo 1 >>order", "echo 2 >>order")
		laterTicket := p.Submit("resident", "echo 3 >>order")
		waitForBlockingCode(t, p.Project)
		requireFirstAttemptSuccess(t, p.Project, tickets[0])
		waitForReturn(t, p.Project, tickets[2:]...)
		assert.Equal(t, "assigned", p.GetStatus(tickets[1]))

		p.WriteFile("released", "")
		requireFirstAttemptSuccess(t, p.Project, append(tickets, laterTicket)...)
		assert.Equal(t, "1\n2\n3\n", p.ReadFile("order"))
	})
}

func TestSlowBundleDownloadDelaysNoOtherPrefetchedJob(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	store.Put("job_1.zip", buildZip(t, newRunScriptEntry("true")))
	store.Stalling.Store(true)
	worklist := strings.Replace(anyVersionWorklist, `"execFile"`, `"prefetch": 8, "execFile"`, 1)
	p := harness.New(t, harness.Setup{Worklist: worklist, Config: store.Config(harness.Config{"worker.number": 1})})
	p.StartUp()
	tickets := p.SubmitBatch([]harness.Job{{Task: "job"}, {Task: "job"}, {Task: "job"}})
	harness.WaitForValue(t, "downloads", 1, store.Downloads.Load)
	waitForReturn(t, p, tickets[1:]...)

	store.Stalling.Store(false)
	p.PostAction("cancel", tickets[0]).RequireOK()
	requireFirstAttemptSuccess(t, p, tickets[1:]...)
}

func TestPrefetchedJobRecordsRealTimes(t *testing.T) {
	runWithEachWorkerKind(t, func(t *testing.T, p prefetchProject) {
		const code = "sleep 0.005"
		p.RunJob("resident", ":")
		var previousEnd time.Time
		for _, record := range requireFirstAttemptSuccess(t, p.Project, p.submitCodes("resident", code, code, code, code)...) {
			assert.False(t, record.StartedAt.Before(previousEnd), "startedAt %v precedes the previous finishedAt %v", record.StartedAt, previousEnd)
			assert.True(t, record.FinishedAt.After(record.StartedAt))
			previousEnd = record.FinishedAt
		}
	})
}

func TestDeadWorkerCostsEachReservedTicketOneAttempt(t *testing.T) {
	runWithEachWorkerKind(t, func(t *testing.T, p prefetchProject) {
		// On a loaded host, the worker may return the reservation before the signal arrives.
		harness.WaitUntil(t, "the worker to die with a reservation", func() bool {
			p.RunJob("resident", ":")
			tickets := p.submitCodes("resident", ":", "kill -9 $PPID; sleep 60", ":")
			assert.Len(t, p.WaitForFailure(tickets[1], "lost").Attempts, 1)
			finished, unstarted := p.WaitForSuccess(tickets[0]), p.WaitForSuccess(tickets[2])
			require.LessOrEqual(t, max(len(finished.Attempts), len(unstarted.Attempts)), 1)
			return len(finished.Attempts) == 1 && len(unstarted.Attempts) == 1 && unstarted.Attempts[0].Reason == "lost"
		})
	})
}

func TestStoppingWorkerReturnsReservedTickets(t *testing.T) {
	runWithEachWorkerKind(t, func(t *testing.T, p prefetchProject) {
		p.RunJob("resident", ":")
		requireFirstAttemptSuccess(t, p.Project, p.submitCodes("resident", "kill $PPID; sleep 0.01", ":", ":")...)

		tickets := p.submitCodes("resident", blockingCode, ":", ":")
		waitForBlockingCode(t, p.Project)
		p.boss.Signal(syscall.SIGTERM)
		p.boss.WaitForOutput("signal again")
		p.boss.Stop()
		assert.Equal(t, "queue", p.GetStatus(tickets[0]))
		waitForReturn(t, p.Project, tickets[1:]...)
	})
}

func TestReservedTicketsRunWithEditedTask(t *testing.T) {
	runWithEachWorkerKind(t, func(t *testing.T, p prefetchProject) {
		tickets := p.submitCodes("process", blockingCode, "echo old", "echo old")
		waitForBlockingCode(t, p.Project)
		p.PostTaskAction("pause", "process").RequireOK()
		p.ReplaceFile("worklist.json", `{"process": {"execFile": "echo", "args": ["new"], "prefetch": 64}, "added": {"execFile": "true"}}`)
		harness.WaitUntil(t, "the task added", func() bool { return strings.Contains(p.Get("/tasks").Body, `"added"`) })
		p.WriteFile("released", "") // only now, since a reserved job may start before the edit is loaded
		p.RunJob("added")
		p.PostTaskAction("resume", "process").RequireOK()
		for _, record := range requireFirstAttemptSuccess(t, p.Project, tickets...)[1:] {
			assert.Equal(t, "new echo old\n", record.Stdout)
		}
	})
}

func TestWorkerWithKeptChildrenReturnsReservedTickets(t *testing.T) {
	runWithEachWorkerKind(t, func(t *testing.T, p prefetchProject) {
		tickets := p.submitCodes("keep", "("+blockingCode+") & echo $PPID", "echo $PPID")
		records := requireFirstAttemptSuccess(t, p.Project, tickets...)
		assert.NotEqual(t, records[0].Stdout, records[1].Stdout, "the PID of the worker")
		p.WriteFile("released", "")
	})
}

func TestHeldResultDelaysNoOtherPrefetchedJob(t *testing.T) {
	runWithEachWorkerKind(t, func(t *testing.T, p prefetchProject) {
		finishedTicket := p.RunJob("process", "head -c 1000000 /dev/zero").Ticket
		p.PostTaskAction("pause", "resident").RequireOK()
		tickets := p.submitCodes("resident", ":", "head -c 1000000 /dev/zero", "sleep 0.05", ":")
		p.redis.Do("CONFIG", "SET", "maxmemory", "2mb")
		p.PostTaskAction("resume", "resident").RequireOK()
		p.boss.WaitForOutput(holdLogMessage)
		requireFirstAttemptSuccess(t, p.Project, tickets[0])
		waitForReturn(t, p.Project, tickets[3])
		assert.Equal(t, "assigned", p.GetStatus(tickets[1]))

		p.redis.Do("CONFIG", "SET", "maxmemory", "0")
		p.PostAction("delete", finishedTicket).RequireOK()
		record := requireFirstAttemptSuccess(t, p.Project, tickets...)[1]
		assert.Len(t, record.Stdout, largeResultBytes)
	})
}

func TestWorkerStopsSupersededJob(t *testing.T) {
	runWithEachWorkerKind(t, func(t *testing.T, p prefetchProject) {
		older := p.StartBlockedJob("replace")
		newer := p.StartBlockedJob("replace")
		assert.Equal(t, newer.Ticket, p.WaitForFailure(older.Ticket, "superseded").SupersededBy)
		assert.False(t, harness.IsAlive(older.WaitForRun(1).Child))
		p.boss.WaitForOutput("superseded by a newer ticket")
		newer.ReleaseAndRequireRuns(1)
	})
}
