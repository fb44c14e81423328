package queue

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"workaholic/internal/protocol"
	"workaholic/internal/queue/queuetest"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// Jobs are submitted for the tasks a and b. The task c is their successor and its own, and also has a schedule.
var allTaskNames = []string{"a", "b", "c"}

// The partitions are sorted. One is a prefix of another, and contains bytes that could be mistaken for separators.
var allPartitions = []string{"", "p", "p\x00\nq"}

const scheduleIntervalMinutes = 5

// simulation applies the same actions to a queue and to its model.
type simulation struct {
	queue fixture
	model *model
	store *memoryStore

	verifiedResults map[resultState]bool // those that were read since the last cleanup of blobs

	ticketIDs           []uuid.UUID         // of every ticket that ever existed
	leases              [][]protocol.Run    // the runs of every claim
	keyedJobs           []ticket.Submission // every request that had an idempotency key
	tokenCount          int
	lastScheduledTicket *modelTicket
	nextRunAt           int
}

// setRapidDefaults sets the flags of rapid that the command line has not set.
func setRapidDefaults(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "35", "rapid.steps": "75", "rapid.nofailfile": "true"} {
		if option := flag.Lookup(name); option.Value.String() == option.DefValue {
			require.NoError(t, option.Value.Set(value))
		}
	}
}

// To try other sequences: go test ./internal/queue -rapid.seed=7 -rapid.checks=5000
func TestQueueMatchesModel(t *testing.T) {
	setRapidDefaults(t)
	server := queuetest.StartRedis(t)
	rapid.Check(t, func(t *rapid.T) {
		tasks := drawTasks(t)
		s := &simulation{queue: newFixture(t, server, buildDefinitions(tasks)), model: newModel(tasks)}
		s.attachStore()
		s.processTimers(t)
		t.Repeat(map[string]func(*rapid.T){
			"": func(t *rapid.T) {
				s.checkInvariants(t)
				s.checkScheduleState(t)
			},

			// These have double weight, so that tickets make progress before another action ends them.
			"claim": s.claimJobs, "claim 2": s.claimJobs,
			"finish": s.finishRuns, "finish 2": s.finishRuns,

			"submit":         s.submitJobs,
			"submit backlog": s.submitBacklog,
			"repeat submit":  s.repeatKeyedJob,
			"edit policy":    s.editPolicy,
			"repeat claim":   s.repeatClaim,
			"renew":          s.renewLease,
			"hold":           s.holdResult,
			"recover":        s.recoverRuns,
			"cancel":         s.cancelTicket,
			"retry":          s.retryTicket,
			"pause":          s.setPaused,
			"trigger":        s.triggerSchedule,
			"advance time":   s.advanceTime,
			"outage":         s.simulateOutage,

			"submit blobs":  s.submitBlobJobs,
			"report large":  s.reportLargeResult,
			"store files":   s.storeOutputFiles,
			"defer":         s.repeatClaimDuringStoreOutage,
			"process blobs": s.processBlobs,
		})
		s.checkListsByStatus(t)
		s.checkAllKeysExpire(t)
	})
}

func drawOneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

func drawTasks(t *rapid.T) map[string]*modelTask {
	tasks := map[string]*modelTask{}
	for _, name := range allTaskNames {
		task := &modelTask{
			retryCount:       drawOneOf(t, "retryCount", 3, 1, 0),
			retryDelay:       drawOneOf(t, "retryDelay", 1, 0),
			maxRetryDelay:    drawOneOf(t, "maxRetryDelay", 0, 3),
			retryLogic:       drawOneOf(t, "retryLogic", worklist.RetryExponentialBackoff, worklist.RetryLinearBackoff, worklist.RetryFixed),
			lostRetryCount:   drawOneOf(t, "lostRetryCount", 2, 1, 0),
			leaseDuration:    drawOneOf(t, "leaseDuration", 3, 1),
			timeout:          drawOneOf(t, "timeout", 0, 0, 4),
			pollTimeout:      drawOneOf(t, "pollTimeout", 0, 0, 3),
			concurrencyLimit: drawOneOf(t, "concurrencyLimit", 0, 0, 0, 1, 2),
			rateLimit:        drawOneOf(t, "rateLimit", 0, 0, 0, 0, 2),
			rateWindow:       2,
		}
		task.onEnd = drawOneOf(t, "onEnd", "", "c")
		task.onError = drawOneOf(t, "onError", "", "c")
		drawClaimPolicy(t, task)
		tasks[name] = task
	}
	return tasks
}

// drawClaimPolicy sets priority, and either prefetch or partition, since a worklist rejects them together.
func drawClaimPolicy(t *rapid.T, task *modelTask) {
	task.priority = drawOneOf(t, "priority", 0, 0, 0, 1)
	task.prefetch, task.partitionLimit, task.onConflict = 0, 0, worklist.OnConflictQueue
	allowsPrefetch := task.lostRetryCount > 0 && task.concurrencyLimit == 0 && task.rateLimit == 0
	if allowsPrefetch && drawOneOf(t, "hasPrefetch", true, true, false) {
		task.prefetch = drawOneOf(t, "prefetch", 3, 2, worklist.MaxPrefetch)
		return
	}
	task.partitionLimit = drawOneOf(t, "partitionLimit", 1, 0, 2)
	task.onConflict = drawOneOf(t, "onConflict",
		worklist.OnConflictQueue, worklist.OnConflictQueue, worklist.OnConflictSkip, worklist.OnConflictCoalesce, worklist.OnConflictReplace)
}

func buildDefinitions(tasks map[string]*modelTask) map[string]*worklist.Definition {
	definitions := map[string]*worklist.Definition{}
	for name, task := range tasks {
		definitions[name] = task.buildDefinition()
	}
	definitions["c"].Schedule = worklist.Schedules{{Cron: fmt.Sprintf("@every %dm", scheduleIntervalMinutes)}}
	return definitions
}

func (t *modelTask) buildDefinition() *worklist.Definition {
	toSeconds := func(minutes int) float64 { return float64(minutes * secondsPerMinute) }
	return &worklist.Definition{
		RetryCount:                  t.retryCount,
		RetryDelaySeconds:           toSeconds(t.retryDelay),
		MaxRetryDelaySeconds:        toSeconds(t.maxRetryDelay),
		RetryLogic:                  t.retryLogic,
		TerminalExitCodes:           []int{terminalExitCode},
		LostRetryCount:              t.lostRetryCount,
		ResponseTimeoutSeconds:      toSeconds(t.leaseDuration),
		TimeoutSeconds:              toSeconds(t.timeout),
		PollTimeoutSeconds:          toSeconds(t.pollTimeout),
		ConcurrentExecLimit:         t.concurrencyLimit,
		RateLimitPerFrequency:       t.rateLimit,
		RateLimitFrequencyInSeconds: toSeconds(t.rateWindow),
		OnEnd:                       t.onEnd,
		OnError:                     t.onError,
		Priority:                    t.priority,
		Prefetch:                    t.prefetch,
		Files:                       &worklist.Files{MaxBytes: maxFileBytes},
		Partition:                   &worklist.Partition{Limit: t.partitionLimit, OnConflict: t.onConflict},
	}
}

// listAllRecords returns the records of all pages, oldest first.
func (s *simulation) listAllRecords(t *rapid.T, status ticket.Status) []*ticket.Record {
	var records []*ticket.Record
	params := ListParams{Status: status, Limit: 10}
	for {
		page, nextCursor, err := s.queue.ListRecords(t.Context(), params)
		require.NoError(t, err)
		records = append(records, page...)
		if nextCursor == 0 {
			slices.Reverse(records)
			return records
		}
		params.Cursor = nextCursor
	}
}

func (s *simulation) checkInvariants(t *rapid.T) {
	s.model.pruneMissedTurns()
	s.checkTickets(t)
	s.checkTasks(t)
	s.checkWakeups(t)
}

// identifyTickets records the IDs of new tickets. It returns the record of each ticket of the model, in its order.
func (s *simulation) identifyTickets(t *rapid.T) []*ticket.Record {
	records := s.listAllRecords(t, "")
	require.Len(t, records, len(s.model.tickets))
	for i, expected := range s.model.tickets {
		expected.id = cmp.Or(expected.id, records[i].Ticket)
		if !slices.Contains(s.ticketIDs, expected.id) {
			s.ticketIDs = append(s.ticketIDs, expected.id)
		}
	}
	return records
}

// checkTickets checks that each ticket is listed once, in the model's state.
func (s *simulation) checkTickets(t *rapid.T) {
	const stateFormat = "%s %s %s %s, priority %d, partition %q, attempt %d, %d past attempts, waiting for %q"
	for i, actual := range s.identifyTickets(t) {
		expected := s.model.tickets[i]
		require.Equal(t,
			fmt.Sprintf(stateFormat, expected.id, expected.taskName, expected.status, expected.reason, expected.priority, expected.partition,
				expected.attempt, expected.pastAttemptCount, s.model.getWaitingFor(expected)),
			fmt.Sprintf(stateFormat, actual.Ticket, actual.TaskName, actual.Status, ticket.NilToZero(actual.Reason), actual.Priority, ticket.NilToZero(actual.Partition),
				actual.Number, len(actual.Attempts), ticket.NilToZero(actual.WaitingFor).Code))
		s.checkResultBlobs(t, expected, actual)
		if expected.status.IsFinished() {
			require.Equal(t, ticket.NilToZero(expected.supersededBy).id, ticket.NilToZero(actual.SupersededBy), "supersededBy of %v", expected)
		}
	}
}

// checkTasks checks the counts of tickets, partitions and leases.
func (s *simulation) checkTasks(t *rapid.T) {
	states, err := s.queue.GetTaskStates(t.Context(), allTaskNames)
	require.NoError(t, err)
	stats, err := s.queue.GetTaskStats(t.Context(), allTaskNames)
	require.NoError(t, err)
	for i, name := range allTaskNames {
		require.Equal(t, s.model.countByStatus(name), states[i].Counts, name)
		require.Equal(t, s.model.tasks[name].finishedCounts, stats[i].Finished, name)
		require.EqualValues(t, len(filterTickets(s.model.tickets, func(t *modelTicket) bool { return t.taskName == name && t.isDue() })), stats[i].Due, "due tickets of %s", name)
		partitions, err := s.queue.ListPartitions(t.Context(), name)
		require.NoError(t, err)
		require.Equal(t, s.model.listPartitions(name), partitions, name)
	}
	tokens := map[string]bool{}
	for _, running := range filterTickets(s.model.tickets, (*modelTicket).isRunning) {
		tokens[running.token] = true
	}
	require.EqualValues(t, len(tokens), s.queue.sendCommand("HLEN", s.queue.keys.prefix+"leases"))
}

// checkWakeups checks that each registered group with a ticket that can start has a wakeup.
func (s *simulation) checkWakeups(t *rapid.T) {
	for _, group := range slices.Concat(allPools...) {
		if len(s.model.listCandidates(group)) > 0 && s.queue.sendCommand("EXISTS", s.queue.keys.wakeupListKey(group.ID)) == int64(0) {
			require.False(t, s.isGroupRegistered(group.ID), "the group %+v has no wakeup", group)
		}
	}
}

func (s *simulation) checkListsByStatus(t *rapid.T) {
	for _, status := range ticket.Statuses {
		var expectedCount int64
		for _, name := range allTaskNames {
			expectedCount += s.model.countByStatus(name)[status]
		}
		require.Len(t, s.listAllRecords(t, status), int(expectedCount), status)
	}
}

// checkAllKeysExpire unregisters and resumes the tasks, and cancels every ticket. Timers alone must then delete all other keys.
func (s *simulation) checkAllKeysExpire(t *rapid.T) {
	const (
		stepMinutes    = 61 // longer than the TTL of a source
		timeoutMinutes = 1000
	)
	s.queue.publishTasks(map[string]*worklist.Definition{})
	for _, taskName := range allTaskNames { // a paused task is kept
		if s.model.tasks[taskName].paused {
			require.NoError(t, s.queue.SetPaused(t.Context(), taskName, false))
		}
	}
	for elapsed := stepMinutes; ; elapsed += stepMinutes {
		require.Less(t, elapsed, timeoutMinutes, "some tickets are never deleted")
		for _, record := range s.listAllRecords(t, "") {
			if !record.Status.IsFinished() {
				require.NoError(t, s.queue.Cancel(t.Context(), record.Ticket))
			}
		}
		s.queue.setClockWithoutOutage(s.model.now + elapsed)
		s.queue.runTimers()
		if elapsed > stepMinutes && len(s.listAllRecords(t, "")) == 0 { // the first step only stops the source
			s.checkAllBlobsAreDeleted(t, s.model.now+elapsed)
			break
		}
	}
	require.ElementsMatch(t, append([]string{"format", "metadata"}, format1FenceKeys...), s.queue.listPersistentKeys())
}
