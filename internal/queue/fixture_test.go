package queue

import (
	"context"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"workaholic/internal/config"
	"workaholic/internal/protocol"
	"workaholic/internal/queue/queuetest"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// The tests run on a fake clock, which most of them set in whole minutes since epochSeconds.
const (
	epochSeconds     = 1_800_000_000
	secondsPerMinute = 60
	ticketTTLMinutes = 8
	clockKey         = "clock"
	eventBudgetKey   = "eventBudget"
)

// TestMain changes four things in the scripts: they read the time from clockKey, a chain of successors ends at
// maxSuccessorDepth, eventBudgetKey can override the budget of handleGraphEvents,
// and a slot reservation expires immediately, since it would otherwise last until the clock is moved.
func TestMain(m *testing.M) {
	replacer := strings.NewReplacer("call('TIME')", "{ call('GET', '"+clockKey+"'), 0 }", "now + RESERVATION_TTL", "now",
		"+ 1 >= (100)", "+ 1 >= "+strconv.Itoa(maxSuccessorDepth),
		"local budget = 100", "local budget = tonumber(call('GET', '"+eventBudgetKey+"')) or 100")
	for _, name := range listScriptNames() {
		scriptCache.Store(name, redis.NewScript(1, replacer.Replace(assembleScript(name).Source)))
	}
	os.Exit(m.Run())
}

func listScriptNames() []string {
	names, _ := fs.Glob(luaFiles, "lua/*.lua")
	for i, name := range names {
		names[i] = strings.TrimSuffix(path.Base(name), ".lua")
	}
	return names
}

// clockTime returns the time that setClock(minutes) sets.
func clockTime(minutes int) time.Time {
	return time.Unix(int64(epochSeconds+minutes*secondsPerMinute), 0)
}

// testingT is implemented by *testing.T and *rapid.T.
type testingT interface {
	require.TestingT
	Context() context.Context
	Cleanup(func())
}

// fixture is a queue on an empty Redis. Its helpers fail the test on any error.
type fixture struct {
	*Queue
	t testingT
}

func newFixture(t testingT, server config.Redis, tasks map[string]*worklist.Definition) fixture {
	server.TicketTTL = ticketTTLMinutes * time.Minute
	f := fixture{New(server, "test"), t}
	t.Cleanup(f.Close)
	f.sendCommand("FLUSHALL")
	f.setClock(0)
	f.publishTasks(tasks)
	return f
}

// newSingleTaskFixture starts a server with the task "a", which has the given policy.
func newSingleTaskFixture(t *testing.T, policy worklist.Policy) fixture {
	policy.ResponseTimeoutSeconds = 30
	return newFixture(t, queuetest.StartRedis(t), map[string]*worklist.Definition{"a": {Policy: policy}})
}

func (f fixture) sendCommand(name string, args ...any) any {
	reply, err := f.runCommand(f.t.Context(), name, args...)
	require.NoError(f.t, err)
	return reply
}

// setClock moves the clock. To process_timers.lua, the jump looks like an outage.
func (f fixture) setClock(minutes int) { f.sendCommand("SET", clockKey, clockTime(minutes).Unix()) }

// setClockWithoutOutage moves the clock as if ProcessTimers had been called on time meanwhile.
func (f fixture) setClockWithoutOutage(minutes int) {
	f.setClock(minutes)
	f.sendCommand("HSET", f.keys.metadataKey(), "wake", clockTime(minutes).UnixMilli())
}

func (f fixture) advanceClock(duration time.Duration) {
	f.sendCommand("INCRBYFLOAT", clockKey, duration.Seconds())
}

func (f fixture) runTimers() TimerResult {
	result, err := f.ProcessTimers(f.t.Context())
	require.NoError(f.t, err)
	return result
}

// enqueueScheduled handles a run of a task with one schedule, and reports whether its job was skipped.
func (f fixture) enqueueScheduled(run ScheduledRun, nextRunAt time.Time) bool {
	var dueIndexes []int
	if !run.At.IsZero() {
		dueIndexes = []int{0}
	}
	skippedCount, err := f.EnqueueScheduled(f.t.Context(), run, dueIndexes, nextRunAt)
	require.NoError(f.t, err)
	return skippedCount > 0
}

func (f fixture) publishTasks(tasks map[string]*worklist.Definition) {
	_, err := f.Publish(f.t.Context(), protocol.Registration{Source: "host", Tasks: tasks})
	require.NoError(f.t, err)
}

func (f fixture) submitJob(taskName string) uuid.UUID {
	id := uuid.New()
	require.NoError(f.t, f.Submit(f.t.Context(), []ticket.Submission{{ID: id, Task: taskName, KeepRecord: true}}))
	return id
}

// claimJob claims without waiting. taskNames are in order of priority.
func (f fixture) claimJob(token, domain string, taskNames ...string) *protocol.Job {
	job, err := f.TryClaim(f.t.Context(), *newClaimRequest(token, domain, taskNames...))
	require.NoError(f.t, err)
	return job
}

func (f fixture) finishJob(job *protocol.Job, outcome protocol.Outcome) {
	_, err := f.Finish(f.t.Context(), []protocol.Report{{Progress: newProgress(job.Run), Outcome: outcome}}, nil)
	require.NoError(f.t, err)
}

func (f fixture) getStats(taskName string) TaskStats {
	stats, err := f.GetTaskStats(f.t.Context(), []string{taskName})
	require.NoError(f.t, err)
	return stats[0]
}

// listPersistentKeys returns the keys that have no Redis expiry, without their prefix.
func (f fixture) listPersistentKeys() []string {
	const persistent = int64(-1)
	keys, err := redis.Strings(f.sendCommand("KEYS", f.keys.prefix+"*"), nil)
	require.NoError(f.t, err)
	var names []string
	for _, key := range keys {
		if f.sendCommand("PTTL", key) == persistent {
			names = append(names, strings.TrimPrefix(key, f.keys.prefix))
		}
	}
	return names
}

// newClaimRequest returns a request with one group for each task.
func newClaimRequest(token, domain string, taskNames ...string) *protocol.ClaimRequest {
	request := &protocol.ClaimRequest{Token: token, Worker: "worker"}
	for _, taskName := range taskNames {
		request.Groups = append(request.Groups, protocol.NewGroup([]string{taskName}, domain))
	}
	return request
}

func newProgress(run protocol.Run) protocol.Progress {
	return protocol.Progress{Run: run, OutputLimit: 8, Output: []protocol.Chunk{
		{Stream: ticket.Stdout, Bytes: []byte("out")},
		{Stream: ticket.Stderr, Bytes: []byte("err")},
	}}
}

var (
	failedOutcome    = protocol.Outcome{Disposition: protocol.Failed, Reason: ticket.ReasonExit, ExitCode: new(1)}
	succeededOutcome = protocol.Outcome{Disposition: protocol.Succeeded, ExitCode: new(0), Message: []byte("done")}
	lostOutcome      = protocol.Outcome{Disposition: protocol.Lost, Reason: ticket.ReasonLost}
	unstartedOutcome = protocol.Outcome{Disposition: protocol.Unstarted}
)
