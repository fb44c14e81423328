package integration

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// startTwoHosts starts two projects, each with a boss and a front, on one Redis.
func startTwoHosts(t *testing.T, setup harness.Setup) (first, second *harness.Project) {
	t.Helper()
	setup.Redis = harness.StartRedis(t)
	first, second = harness.New(t, setup), harness.New(t, setup)
	first.StartUp()
	second.StartUp()
	return first, second
}

// submitPausedBatches pauses the task of job and submits batchSize copies to each front, so that
// all become ready together on resume.
func submitPausedBatches(first, second *harness.Project, job harness.Job, batchSize int) []string {
	first.PostTaskAction("pause", job.Task).RequireOK()
	jobs := slices.Repeat([]harness.Job{job}, batchSize)
	return append(first.SubmitBatch(jobs), second.SubmitBatch(jobs)...)
}

func TestConcurrencyLimitAppliesAcrossHosts(t *testing.T) {
	t.Parallel()
	first, second := startTwoHosts(t, harness.Setup{
		Config:   harness.Config{"worker.number": 2},
		Worklist: `{"record": {"execFile": "./record.sh", "concurrentExecLimit": 3}, "echo": {"execFile": "echo"}}`,
		Scripts: map[string]string{"record.sh": `echo 1 >>"$1"
until [ -e "$1.go" ]; do sleep 0.05; done
sleep 0.05; echo -1 >>"$1"`},
	})
	tickets := submitPausedBatches(first, second, harness.Job{Task: "record", Argument: []string{first.Path("deltas")}}, 12)
	second.PostTaskAction("resume", "record").RequireOK()

	harness.WaitForValue(t, "the recorded starts", "1\n1\n1\n", func() string { return first.ReadFile("deltas") }) // more than one host can run
	second.WaitForBlockReason(tickets[3], "concurrency_limit")
	second.RunJob("echo") // the fourth worker is free
	first.WriteFile("deltas.go", "")
	for _, ticket := range tickets {
		first.WaitForSuccess(ticket)
	}
	deltas := strings.Fields(first.ReadFile("deltas"))
	running := 0
	assert.Len(t, deltas, 2*len(tickets))
	for _, delta := range deltas {
		running += map[string]int{"1": 1, "-1": -1}[delta]
		require.LessOrEqual(t, running, 3, deltas)
	}
}

func TestDomainsShareAConcurrencyLimit(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Config:   newPoolsConfig(harness.Config{"default": harness.Config{}, "eu": harness.Config{"domain": "eu"}}),
		Worklist: `{"record": {"execFile": "./record.sh", "concurrentExecLimit": 1}, "unlimited": {"execFile": "./record.sh"}}`,
		Scripts:  map[string]string{"record.sh": `until [ -e "$1" ]; do sleep 0.05; done; echo "$2" >>"$1"`},
	})
	p.StartUp()
	// The first job occupies the slot until file exists. The third job submitted has no domain.
	recordDomainOrder := func(file string) []string {
		jobs := slices.Repeat([]harness.Job{{Task: "record", Domain: "eu", Argument: []string{file, "eu"}}}, 15)
		jobs[1] = harness.Job{Task: "record", Argument: []string{file, "none"}}
		p.WaitForStatus(p.SubmitJob(jobs[0]), "assigned")
		tickets := p.SubmitBatch(jobs)
		p.WriteFile(file, "")
		p.WaitForSuccess(tickets[14])
		return strings.Fields(p.ReadFile(file))[:15]
	}
	p.RunJob("unlimited", "/dev/null")
	assert.Contains(t, recordDomainOrder("first"), "none", "the backlog of one domain must not delay an older ticket of another")

	p.WaitForStatus(p.Submit("unlimited", "release"), "assigned")
	assert.NotContains(t, recordDomainOrder("second"), "none", "a domain whose workers are busy must not delay another")
	p.WriteFile("release", "")
}

func TestRateLimitAppliesAcrossHosts(t *testing.T) {
	t.Parallel()
	const rate, window = 3, 400 * time.Millisecond
	first, second := startTwoHosts(t, harness.Setup{
		Worklist: `{"record": {"execFile": "date", "args": ["+%s%3N"], "rateLimitPerFrequency": 3, "rateLimitFrequencyInSeconds": 0.4}}`,
	})
	tickets := submitPausedBatches(first, second, harness.Job{Task: "record"}, 8)
	resumedAt := time.Now().Truncate(time.Millisecond)
	second.PostTaskAction("resume", "record").RequireOK()

	// A job reads the clock after a variable delay, which could compress the intervals between
	// timestamps. So each is compared with the start of the job that had to leave the window first.
	var starts []time.Time
	for i, ticket := range tickets {
		record := first.WaitForSuccess(ticket)
		millis, err := strconv.ParseInt(strings.TrimSpace(record.Stdout), 10, 64)
		require.NoError(t, err)
		timestamp := time.UnixMilli(millis)
		assert.GreaterOrEqual(t, timestamp.Sub(resumedAt), time.Duration(i/rate)*window, "job %d", i)
		starts = append(starts, record.StartedAt)
		if i >= rate {
			assert.Greater(t, timestamp.Sub(starts[i-rate]), window, "job %d", i)
		}
	}
}

func TestConcurrencySlotOfDeadHostIsReleasedOnLeaseExpiry(t *testing.T) {
	t.Parallel()
	setup := harness.Setup{
		Redis:    harness.StartRedis(t),
		Worklist: `{"hold": {"execFile": "./hold.sh", "concurrentExecLimit": 1, "responseTimeoutSeconds": 3, "lostRetryCount": 0}}`,
	}
	crashed, survivor := harness.New(t, setup), harness.New(t, setup)
	crashed.StartUp()
	running := crashed.StartBlockedJob("hold")
	survivor.StartUp()
	queued := survivor.SubmitBlockedJob("hold")
	survivor.WaitForBlockReason(queued.Ticket, "concurrency_limit")

	crashed.KillAllProcesses()
	lost := survivor.WaitForFailure(running.Ticket, "lost")
	assert.False(t, queued.ReleaseAndRequireRuns(1).StartedAt.Before(lost.FinishedAt))
}

// Measures cost as the number of Redis commands, which is independent of the machine's load.
func TestBlockedBacklogAddsNoCostToOtherTasks(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t, "--appendonly", "no")
	p := harness.New(t, harness.Setup{Redis: redis, Config: harness.Config{"worker.number": 2}, Worklist: `{
	  "paused": {"execFile": "true"},
	  "rate-limited":  {"execFile": "true", "rateLimitPerFrequency": 1, "rateLimitFrequencyInSeconds": 600},
	  "hold":   {"execFile": "./hold.sh", "concurrentExecLimit": 1},
	  "unblocked":   {"execFile": "true"}
	}`})
	p.StartUp()
	p.PostTaskAction("pause", "paused").RequireOK()
	p.RunJob("rate-limited")
	p.StartBlockedJob("hold")
	countRedisCommands := func() int {
		before := redis.GetInfo("total_commands_processed")
		p.WaitForSuccess(p.SubmitBatch(slices.Repeat([]harness.Job{{Task: "unblocked"}}, 100))[99])
		return redis.GetInfo("total_commands_processed") - before
	}
	baseline := countRedisCommands()

	for task, batches := range map[string]int{"paused": 4, "rate-limited": 3, "hold": 3} {
		body := `{"data": [` + strings.Repeat(`{"taskName": "`+task+`"},`, 9999) + `{"taskName": "` + task + `"}]}`
		for range batches {
			p.Post("/work/batch", body).RequireOK()
		}
		assert.Equal(t, batches*10_000, p.GetTask(task).Counts["queue"])
	}
	assert.Less(t, countRedisCommands(), 2*baseline)
}

func TestQueuedTicketReportsBlockReason(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Worklist: `{
	  "hold":  {"execFile": "./hold.sh"},
	  "echo":  {"execFile": "echo"},
	  "gpu":   {"execFile": "echo", "runtime": "gpu"},
	  "rate-limited": {"execFile": "echo", "rateLimitPerFrequency": 1, "rateLimitFrequencyInSeconds": 600}
	}`})
	p.StartFront()
	early := p.Submit("rate-limited")
	p.WaitForBlockReason(early, "no_worker")
	boss := p.StartBoss()
	assert.Empty(t, p.WaitForSuccess(early).WaitingFor)
	p.WaitForBlockReason(p.Submit("rate-limited"), "rate_limit")
	p.WaitForBlockReason(p.Submit("gpu"), "no_worker")
	p.WaitForBlockReason(p.SubmitJob(harness.Job{Task: "echo", Domain: "eu"}), "no_worker")
	p.WaitForBlockReason(p.SubmitJob(harness.Job{Task: "echo", DelaySeconds: 600}), "delay")

	blocked := p.StartBlockedJob("hold")
	ticket := p.Submit("echo")
	p.WaitForBlockReason(ticket, "worker")
	p.PostTaskAction("pause", "echo").RequireOK()
	p.WaitForBlockReason(ticket, "paused")
	blocked.ReleaseAndRequireRuns(1)
	boss.Stop()
	p.PostTaskAction("resume", "echo").RequireOK()
	p.WaitForBlockReason(ticket, "no_worker")
}
