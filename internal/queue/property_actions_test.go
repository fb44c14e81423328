package queue

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// Each action makes one call to the queue and to the model, and compares their results.
// Tickets and runs are drawn from all that ever existed, so many calls are stale or repeated.

// drawRecent draws from values with a bias toward the last ones. It skips the action if there are none.
func drawRecent[T any](t *rapid.T, label string, values []T) T {
	if len(values) == 0 {
		t.Skip("there is no " + label + " yet")
	}
	lastIndex := len(values) - 1
	return values[lastIndex-rapid.IntRange(0, lastIndex).Draw(t, label)]
}

func drawSubmission(t *rapid.T) ticket.Submission {
	return ticket.Submission{
		ID:             uuid.New(),
		Task:           drawOneOf(t, "task", "a", "b"),
		Domain:         drawOneOf(t, "domain", "", "", "eu"),
		Input:          []byte("input"),
		IdempotencyKey: drawOneOf(t, "idempotencyKey", "", "", "", "", "k", "l"),
		KeepRecord:     drawOneOf(t, "keepRecord", true, false),
		Delay:          drawOneOf(t, "delay", 0, 0, 0, 2*time.Minute),
		Priority:       drawOneOf(t, "priority", nil, nil, nil, new(0), new(worklist.MaxPriority), new(worklist.MinPriority)),
		Partition:      drawOneOf(t, "partition", allPartitions...),
	}
}

func (s *simulation) submitJobs(t *rapid.T) {
	s.sendJobs(t, rapid.SliceOfN(rapid.Custom(drawSubmission), 1, 3).Draw(t, "jobs"))
}

// submitBacklog submits jobs that compete in one round-robin, and can fill a reservation.
func (s *simulation) submitBacklog(t *rapid.T) {
	jobs := slices.Repeat([]ticket.Submission{drawSubmission(t)}, 4)
	for i := range jobs {
		jobs[i].ID, jobs[i].IdempotencyKey = uuid.New(), ""
		jobs[i].Partition = drawOneOf(t, "partition", allPartitions...)
	}
	s.sendJobs(t, jobs)
}

// repeatKeyedJob submits an earlier request that has an idempotency key again.
func (s *simulation) repeatKeyedJob(t *rapid.T) {
	job := drawRecent(t, "keyed job", s.keyedJobs)
	job.ID = uuid.New()
	s.sendJobs(t, []ticket.Submission{job})
}

func (s *simulation) sendJobs(t *rapid.T, jobs []ticket.Submission) {
	expectedJobs := slices.Clone(jobs)
	expectConflict := s.model.hasKeyConflict(jobs)
	for i, job := range jobs {
		if job.IdempotencyKey != "" {
			s.keyedJobs = append(s.keyedJobs, job)
		}
		if !expectConflict {
			stored, isSkipped := s.model.submitJob(job)
			expectedJobs[i].ID, expectedJobs[i].Skipped = stored.id, isSkipped
			expectedJobs[i].Repeated = !isSkipped && stored.id != job.ID
		}
	}
	for repetition := range drawOneOf(t, "sendCount", 1, 2) {
		s.queue.enqueueClients[0].callCount -= int64(repetition) // reuse the call number, as after a lost reply
		sent := slices.Clone(jobs)
		err := s.queue.Submit(t.Context(), sent)
		if expectConflict {
			require.ErrorIs(t, err, apierror.Conflict)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, expectedJobs, sent)
	}
}

func (s *simulation) cancelTicket(t *rapid.T) {
	id := drawRecent(t, "ticket", s.ticketIDs)
	shouldDelete := drawOneOf(t, "delete", false, true)
	var expectedErr error
	switch stored := s.model.findByID(id); {
	case stored == nil:
		expectedErr = apierror.UnknownTicket
	case stored.status == ticket.Assigned:
		stored.stopReason, stored.supersededBy = ticket.ReasonCancelled, nil
		stored.deleteRequested = stored.deleteRequested || shouldDelete
	case stored.status == ticket.Queued:
		stored.deleteRequested = shouldDelete
		s.model.finalizeTicket(stored, ticket.ReasonCancelled)
	case shouldDelete:
		s.model.deleteTicket(stored)
	case stored.reason != ticket.ReasonCancelled:
		expectedErr = apierror.Conflict
	}
	if shouldDelete {
		cancelledCtx, cancel := context.WithCancel(t.Context()) // so that Delete does not wait for a running ticket
		cancel()
		require.ErrorIs(t, s.queue.Delete(cancelledCtx, id), expectedErr)
	} else {
		require.ErrorIs(t, s.queue.Cancel(t.Context(), id), expectedErr)
	}
}

func (s *simulation) retryTicket(t *rapid.T) {
	id := drawRecent(t, "ticket", s.ticketIDs)
	var expectedErr error
	switch stored := s.model.findByID(id); {
	case stored == nil:
		expectedErr = apierror.UnknownTicket
	case !stored.status.IsFinished():
		expectedErr = apierror.ErrTicketUnfinished
	case s.model.tasks[stored.taskName].onConflict != worklist.OnConflictQueue && len(s.model.listUnfinished(stored.taskName, stored.partition)) > 0:
		expectedErr = apierror.ErrPartitionBusy
	default:
		stored.keepRecord = true
		s.model.removeFromList(stored)
		s.model.insertTicket(stored, 0)
	}
	require.ErrorIs(t, s.queue.Retry(t.Context(), id), expectedErr)
}

func (s *simulation) setPaused(t *rapid.T) {
	taskName := drawOneOf(t, "task", allTaskNames...)
	paused := drawOneOf(t, "paused", false, false, true)
	s.model.tasks[taskName].paused = paused
	require.NoError(t, s.queue.SetPaused(t.Context(), taskName, paused))
}

// editPolicy changes a task's priority, partition and prefetch while it has tickets.
func (s *simulation) editPolicy(t *rapid.T) {
	drawClaimPolicy(t, s.model.tasks[drawOneOf(t, "task", allTaskNames...)])
	s.queue.publishTasks(buildDefinitions(s.model.tasks))
	s.model.pruneMissedTurns()
	s.processTimers(t) // applies the edit to existing tickets
}

func (s *simulation) advanceTime(t *rapid.T) {
	s.model.now += drawOneOf(t, "minutes", 1, 1, 2)
	s.queue.setClockWithoutOutage(s.model.now)
	s.queue.publishTasks(nil)
	s.processTimers(t)
}

func (s *simulation) simulateOutage(t *rapid.T) {
	s.model.now += drawOneOf(t, "minutes", 1, 4)
	s.model.outageEndedAt = s.model.now
	s.queue.setClock(s.model.now)
	s.queue.publishTasks(nil)
	s.processTimers(t)
}

// processExpiredTimers ends the tickets that were returned to the queue after their deadline.
func (s *simulation) processExpiredTimers(t *rapid.T) {
	if s.model.hasExpiredTimer() {
		s.processTimers(t)
	}
}

func (s *simulation) processTimers(t *rapid.T) {
	s.model.processTimers()
	dueRuns := s.queue.runTimers().ScheduledRuns
	s.forgetExpiredGroups()
	require.Equal(t, s.model.now >= s.nextRunAt, len(dueRuns) == 1, "whether a scheduled run is due")
	if len(dueRuns) == 0 {
		return
	}
	previous := s.lastScheduledTicket
	supersedes := slices.Contains([]string{worklist.OnConflictCoalesce, worklist.OnConflictReplace}, s.model.tasks["c"].onConflict)
	shouldSkip := !supersedes && previous != nil && !previous.status.IsFinished()
	if !shouldSkip && s.model.now > 0 {
		scheduled := &modelTicket{taskName: "c", priority: s.model.tasks["c"].priority, keepRecord: true}
		if _, shouldSkip = s.model.insertWithConflicts(scheduled, 0); !shouldSkip {
			s.lastScheduledTicket = scheduled
		}
	}
	s.nextRunAt = s.model.now + scheduleIntervalMinutes
	for _, expectedSkipped := range []bool{shouldSkip, false} { // the second call is another host that read the same run
		require.Equal(t, expectedSkipped, s.queue.enqueueScheduled(dueRuns[0], clockTime(s.nextRunAt)))
	}
}
