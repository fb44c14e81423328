package integration

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const (
	largeResultBytes = 1_000_000
	holdLogMessage   = "holding the result"

	heldResultWorklist = `{
  "echo":     {"execFile": "echo"},
  "print":    {"execFile": "./print.sh", "responseTimeoutSeconds": 5},
  "dump":     {"execFile": "./print.sh", "outputLimit": 33554432},
  "message":  {"execFile": "./message.sh", "messageFile": true},
  "chain":    {"execFile": "./message.sh", "messageFile": true, "onEnd": "count"},
  "count":    {"execFile": "wc", "args": ["-c"]},
  "external": {"remote": true}
}`
)

// heldResultProject is a project whose jobs produce results of a given size.
type heldResultProject struct {
	*harness.Project
	t     *testing.T
	redis *harness.Redis
}

func newHeldResultProject(t *testing.T, workerCount int) heldResultProject {
	t.Helper()
	server := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{
		Redis: server, Worklist: heldResultWorklist, Config: harness.Config{"worker.number": workerCount},
		Scripts: map[string]string{
			"print.sh":   `head -c "$1" /dev/zero | tr '\0' x`,
			"message.sh": `printf '"%s"' "$(./print.sh "$1")" >"$WORKAHOLIC_MESSAGE_FILE"`,
		},
	})
	return heldResultProject{Project: p, t: t, redis: server}
}

func (p heldResultProject) submitLargeJob(task string) string {
	return p.Submit(task, strconv.Itoa(largeResultBytes))
}

// submitToFullRedis queues one large job for each of tasks, and starts them once Redis is full of one finished ticket.
func (p heldResultProject) submitToFullRedis(tasks ...string) (finishedTicket string, tickets []string) {
	finishedTicket = p.submitLargeJob("print")
	p.WaitForStatus(finishedTicket, "end")
	for _, task := range tasks {
		p.PostTaskAction("pause", task).RequireOK()
		tickets = append(tickets, p.submitLargeJob(task))
	}
	p.redis.Do("CONFIG", "SET", "maxmemory", "2mb")
	for _, task := range tasks {
		p.PostTaskAction("resume", task).RequireOK()
	}
	return finishedTicket, tickets
}

// getTicketMemory returns the memory of the keys of all tickets, in bytes.
func (p heldResultProject) getTicketMemory() (byteCount int) {
	for _, key := range p.redis.ListKeys() {
		keyBytes, _ := redis.Int(p.redis.Do("MEMORY", "USAGE", key), nil)
		byteCount += keyBytes
	}
	return byteCount
}

func (p heldResultProject) deleteTicket(ticket string) {
	p.PostAction("delete", ticket).RequireOK()
}

func (p heldResultProject) requireWholeOutput(ticket string) {
	p.t.Helper()
	record := p.WaitForSuccess(ticket)
	require.False(p.t, record.Truncated)
	require.Equal(p.t, largeResultBytes, strings.Count(record.Stdout, "x"))
	require.Empty(p.t, record.Attempts)
}

func TestFullRedisHoldsLargeResultUntilTicketIsDeleted(t *testing.T) {
	t.Parallel()
	for name, startWorkers := range map[string]func(heldResultProject) (boss *harness.Process, logMessage string){
		"local worker": func(p heldResultProject) (*harness.Process, string) { return p.StartUp(), holdLogMessage },
		"thin worker": func(p heldResultProject) (*harness.Process, string) {
			p.StartThinFront("*")
			return p.StartThinBoss(), holdLogMessage
		},
		"released thin worker": func(p heldResultProject) (*harness.Process, string) {
			p.StartThinFront("*")
			p.UseReleasedBinary()
			return p.StartThinBoss(), "no memory for this result"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newHeldResultProject(t, 2)
			boss, logMessage := startWorkers(p)
			finishedTicket, tickets := p.submitToFullRedis("print", "echo")

			assert.Equal(t, "1000000\n", p.WaitForSuccess(tickets[1]).Stdout, "a small result drains")
			boss.WaitForOutput(logMessage)
			assert.Equal(t, "assigned", p.GetStatus(tickets[0]))
			p.deleteTicket(finishedTicket)
			p.requireWholeOutput(tickets[0])
		})
	}
}

func TestBacklogOfLargeResultsStaysWithinMaxmemory(t *testing.T) {
	t.Parallel()
	const jobCount, maxBytes = 12, 8 << 20
	p := newHeldResultProject(t, 4)
	p.Configure(harness.Config{"redis.ticket_ttl": 1})
	up := p.StartUp()
	p.PostTaskAction("pause", "chain").RequireOK()
	for range jobCount {
		p.submitLargeJob("chain")
	}
	p.redis.Do("CONFIG", "SET", "maxmemory", maxBytes)
	p.PostTaskAction("resume", "chain").RequireOK()

	up.WaitUntil("every successor has run", func() bool {
		assert.Less(t, p.getTicketMemory(), maxBytes+2*largeResultBytes)
		return strings.Count(up.Output(), "job ended") == 2*jobCount
	})
	assert.Contains(t, up.Output(), holdLogMessage)
}

func TestHeldResultObeysCancel(t *testing.T) {
	t.Parallel()
	p := newHeldResultProject(t, 1)
	up := p.StartUp()
	_, tickets := p.submitToFullRedis("print")
	up.WaitForOutput(holdLogMessage)
	assert.Contains(t, up.Output(), tickets[0])

	p.PostAction("cancel", tickets[0]).RequireOK()
	record := p.WaitForFailure(tickets[0], "cancelled")
	assert.True(t, record.Truncated)
	assert.Equal(t, largeResultBytes, record.StdoutBytes)

	const cause = "Redis had no memory or disk space for them"
	expectedOutput := "[workaholic: 995904 bytes were cut here; " + cause + "]\n" + strings.Repeat("x", 4096)
	assert.Equal(t, expectedOutput, record.Stdout)
	assert.Equal(t, expectedOutput, p.Get("/work/output?ticket="+tickets[0]).Body)
	assert.Contains(t, p.Get("/work/output?passages=1&ticket="+tickets[0]).Body, `"cause":"redis_full"`)
	assert.Contains(t, p.Get("/ui/ticket?ticket="+tickets[0]).Body, "were removed: "+cause)
	assert.Contains(t, p.Run("logs", tickets[0]).Stderr, "995904 bytes were truncated from this output; "+cause)
}

func TestHeldResultObeysForcedStop(t *testing.T) {
	t.Parallel()
	p := newHeldResultProject(t, 1)
	p.StartFront()
	boss := p.StartBoss()
	_, tickets := p.submitToFullRedis("message")
	boss.WaitForOutput(holdLogMessage)

	require.Zero(t, p.Run("stop", "--force").Code)
	boss.Wait()
	if p.ProbeStatus("/healthz") == 0 {
		p.StartFront()
	}
	record := p.GetRecord(tickets[0])
	assert.Equal(t, "queue", record.Status)
	require.Len(t, record.Attempts, 1)
	assert.Contains(t, record.Attempts[0].Error, "forced stop")
}

func TestResultLargerThanMaxmemoryFails(t *testing.T) {
	t.Parallel()
	for name, isThin := range map[string]bool{"local worker": false, "thin worker": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newHeldResultProject(t, 1)
			p.redis.Do("CONFIG", "SET", "maxmemory", "8mb")
			if isThin {
				p.StartThinFront("*")
				p.StartThinBoss()
			} else {
				p.StartUp()
			}
			record := p.WaitForFailure(p.Submit("dump", "10000000"), "maxBuffer")
			assert.Contains(t, record.Error, "maxmemory of 8388608 bytes")
			assert.True(t, record.Truncated)
			assert.Equal(t, 10_000_000, record.StdoutBytes)
		})
	}
}

func TestFullRedisRejectsLargeRemoteResultAndKeepsItsRun(t *testing.T) {
	t.Parallel()
	p := newHeldResultProject(t, 1)
	p.StartUp()
	finishedTicket, tickets := p.submitToFullRedis("external")
	job := p.WaitForRemoteJob("external")
	outputData := `"outputData": {"text": "` + strings.Repeat("x", largeResultBytes) + `"}`
	for _, status := range []string{"IN_PROGRESS", "COMPLETED"} {
		p.Post("/api/tasks", job.FormatResult(status, outputData)).RequireError(http.StatusServiceUnavailable, "redis_full")
	}

	p.deleteTicket(finishedTicket)
	p.ReportResult(job, "COMPLETED", outputData)
	assert.Greater(t, len(p.WaitForSuccess(tickets[0]).Message), largeResultBytes)
}

func TestStoredValueCostsAboutItsSize(t *testing.T) {
	t.Parallel()
	p := newHeldResultProject(t, 1)
	p.StartUp()
	argument := []string{strconv.Itoa(largeResultBytes)}
	for name, job := range map[string]harness.Job{
		"output":  {Task: "print", Argument: argument},
		"message": {Task: "message", Argument: argument},
		"input":   {Task: "count", Input: strings.Repeat("x", largeResultBytes)},
	} {
		bytesBefore := p.getTicketMemory()
		p.WaitForSuccess(p.SubmitJob(job))
		assert.InEpsilon(t, largeResultBytes, p.getTicketMemory()-bytesBefore, 0.1, name)
	}
}

func TestUpgradeReadsOutputThatReleaseTruncatedOnFullRedis(t *testing.T) {
	t.Parallel()
	p := newHeldResultProject(t, 1)
	p.UseReleasedBinary()
	release := p.StartUp()
	_, tickets := p.submitToFullRedis("print")
	expected := addTruncationMarker(p.Project, p.WaitForSuccess(tickets[0]))
	require.True(t, expected.Truncated)
	expected.Stdout = strings.Replace(expected.Stdout, "see outputLimit", "Redis had no memory or disk space for them", 1)
	release.Stop()

	p.UseCurrentBinary()
	p.StartUp()
	assertRecordsUnchanged(t, p.Project, map[string]harness.Record{tickets[0]: expected})
}
