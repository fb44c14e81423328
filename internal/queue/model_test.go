package queue

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/google/uuid"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

const (
	noDeadline        = math.MaxInt32
	terminalExitCode  = 9
	maxSuccessorDepth = 2 // TestMain lowers the limit of the scripts to this
)

// model is a reference implementation of the scripts, with none of their indexes. Times are minutes.
type model struct {
	tasks         map[string]*modelTask
	tickets       []*modelTicket // oldest first
	now           int
	outageEndedAt int
	lastPosition  int // the highest position assigned in any ready queue

	idempotencyEntries map[modelIdempotencyKey]modelIdempotencyEntry
	missedTurns        map[rotationMember][]string // the others that were served while the member was eligible, since its last turn
}

func newModel(tasks map[string]*modelTask) *model {
	return &model{tasks: tasks, idempotencyEntries: map[modelIdempotencyKey]modelIdempotencyEntry{}, missedTurns: map[rotationMember][]string{}}
}

type modelTask struct {
	retryCount, retryDelay, maxRetryDelay, lostRetryCount int
	retryLogic                                            string
	leaseDuration, timeout, pollTimeout                   int
	concurrencyLimit, rateLimit, rateWindow               int
	priority, partitionLimit, prefetch                    int
	onConflict, onEnd, onError                            string

	paused         bool
	startTimes     []int
	finishedCounts [len(Outcomes)]int64
}

type modelTicket struct {
	id                          uuid.UUID // uuid.Nil for a ticket that the queue created, until it is observed
	taskName, domain, partition string
	priority                    int
	keepRecord                  bool
	successorDepth              int
	input                       modelInput
	generationState
}

// generationState is the part of a ticket that Queue.Retry resets.
type generationState struct {
	status                      ticket.Status
	reason, stopReason          ticket.Reason
	supersededBy                *modelTicket
	coalescedBy                 *modelTicket // the first ticket that arrived during its run
	waitReason, token           string
	position                    int // in its ready queue; the lowest is first
	leaseIndex                  int // among the tickets that were claimed with token
	dueAt, startedAt, timeoutAt int
	expiresAt                   int // of the lease, or of the TTL
	attempt, pastAttemptCount   int
	failureCount, lossCount     int
	isRestricted                bool // it is in the ready queue that only current workers serve
	deleteRequested             bool
	result                      modelResult
}

func (t *modelTicket) String() string {
	return fmt.Sprintf("{%s %s, domain %q, partition %q, priority %d}", t.id, t.taskName, t.domain, t.partition, t.priority)
}

func (t *modelTicket) isRunning() bool { return t.status == ticket.Assigned }

func (t *modelTicket) isDue() bool { return t.status == ticket.Queued && t.waitReason == "" }

func (t *modelTicket) isClaimedAlone() bool { return t.lossCount > 0 || t.input.isInBlob }

func filterTickets(tickets []*modelTicket, matches func(*modelTicket) bool) []*modelTicket {
	var matching []*modelTicket
	for _, t := range tickets {
		if matches(t) {
			matching = append(matching, t)
		}
	}
	return matching
}

func (m *model) findByID(id uuid.UUID) *modelTicket {
	if i := slices.IndexFunc(m.tickets, func(t *modelTicket) bool { return t.id == id }); i >= 0 {
		return m.tickets[i]
	}
	return nil
}

// listByToken returns the running tickets of a lease, in claim order.
func (m *model) listByToken(token string) []*modelTicket {
	leased := filterTickets(m.tickets, func(t *modelTicket) bool { return t.isRunning() && t.token == token })
	slices.SortFunc(leased, func(a, b *modelTicket) int { return a.leaseIndex - b.leaseIndex })
	return leased
}

// findByRun returns nil if the run's token is stale.
func (m *model) findByRun(run protocol.Run) *modelTicket {
	if t := m.findByID(run.Ticket); t != nil && t.isRunning() && t.token == run.Token {
		return t
	}
	return nil
}

func (m *model) countByStatus(taskName string) map[ticket.Status]int64 {
	counts := map[ticket.Status]int64{ticket.Queued: 0, ticket.Assigned: 0, ticket.Ended: 0, ticket.Errored: 0}
	for _, t := range m.tickets {
		if t.taskName == taskName {
			counts[t.status]++
		}
	}
	return counts
}

func (m *model) insertTicket(t *modelTicket, delay int) {
	t.generationState = generationState{timeoutAt: noDeadline}
	m.tickets = append(m.tickets, t)
	m.pushBack(t, ticket.WaitingForDelay, delay)
}

func (m *model) deleteTicket(t *modelTicket) {
	m.removeFromList(t)
	maps.DeleteFunc(m.idempotencyEntries, func(_ modelIdempotencyKey, entry modelIdempotencyEntry) bool { return entry.ticket == t })
}

func (m *model) removeFromList(t *modelTicket) {
	m.tickets = slices.DeleteFunc(m.tickets, func(other *modelTicket) bool { return other == t })
}

func (m *model) pushBack(t *modelTicket, waitReason string, delay int) {
	if delay == 0 {
		waitReason = ""
	}
	m.lastPosition++
	t.position = m.lastPosition
	t.status = ticket.Queued
	t.reason = ""
	t.waitReason = waitReason
	t.dueAt = m.now + delay
}

func (m *model) returnToPosition(t *modelTicket) {
	position := t.position
	m.pushBack(t, "", 0)
	t.position = position
}

func (m *model) extendLease(t *modelTicket) { t.expiresAt = m.now + m.tasks[t.taskName].leaseDuration }

// suspendTimeout excludes the time since the last extension of the lease from the ticket's timeout.
func (m *model) suspendTimeout(t *modelTicket) {
	extendedAt := t.expiresAt - m.tasks[t.taskName].leaseDuration
	t.timeoutAt += max(0, m.now-extendedAt)
}

// applyReports ends the runs whose token is valid, and returns whether there were any. Successors of one
// call have equal due times, so their order is unspecified; this follows that of finish.lua.
func (m *model) applyReports(reports []protocol.Report) (isApplied bool) {
	applyIf := func(report protocol.Report, matches func(*modelTicket) bool) {
		if t := m.findByRun(report.Run); t != nil && matches(t) {
			m.endRun(t, report.Outcome)
			isApplied = true
		}
	}
	for _, report := range reports {
		applyIf(report, func(t *modelTicket) bool { return report.Disposition == protocol.Succeeded && t.stopReason == "" })
	}
	for _, report := range slices.Backward(reports) {
		applyIf(report, func(*modelTicket) bool { return report.Disposition != protocol.Failed })
	}
	for _, report := range reports {
		applyIf(report, func(*modelTicket) bool { return true })
	}
	return isApplied
}

func (m *model) endRun(t *modelTicket, outcome protocol.Outcome) {
	task := m.tasks[t.taskName]
	shouldRetry := false
	switch outcome.Disposition {
	case protocol.Failed:
		t.failureCount++
		shouldRetry = t.failureCount <= task.retryCount && ticket.NilToZero(outcome.ExitCode) != terminalExitCode
	case protocol.Lost:
		t.lossCount++
		shouldRetry = t.lossCount <= task.lostRetryCount
	case protocol.Interrupted:
		shouldRetry = task.lostRetryCount > 0
	}
	switch {
	case t.stopReason != "":
		m.finalizeTicket(t, t.stopReason)
	case outcome.Disposition == protocol.Unstarted, outcome.Disposition == protocol.Deferred, outcome.Disposition == protocol.Unsupported:
		t.isRestricted = t.isRestricted || outcome.Disposition == protocol.Unsupported
		t.attempt--
		t.result = modelResult{}
		if t.attempt == 0 {
			t.timeoutAt = noDeadline
		}
		dueAt := t.dueAt
		m.returnToPosition(t)
		t.dueAt = dueAt
		if outcome.Disposition == protocol.Deferred {
			m.pushBack(t, ticket.WaitingForStorage, 1)
		}
	case !shouldRetry || m.now >= t.timeoutAt:
		m.finalizeTicket(t, outcome.Reason)
	case outcome.Disposition == protocol.Failed:
		t.pastAttemptCount++
		m.pushBack(t, ticket.WaitingForRetry, task.getRetryDelay(t.failureCount))
	default:
		t.pastAttemptCount++
		m.returnToPosition(t)
	}
	if t.status == ticket.Queued && t.coalescedBy != nil {
		t.supersededBy = t.coalescedBy
		m.finalizeTicket(t, ticket.ReasonSuperseded)
	}
}

func (t *modelTask) getRetryDelay(failureCount int) int {
	factors := map[string]int{worklist.RetryFixed: 1, worklist.RetryLinearBackoff: failureCount, worklist.RetryExponentialBackoff: 1 << (failureCount - 1)}
	return min(t.retryDelay*factors[t.retryLogic], cmp.Or(t.maxRetryDelay, noDeadline))
}

func (m *model) finalizeTicket(t *modelTicket, reason ticket.Reason) {
	m.finishTicket(t, reason, reason == ticket.ReasonSuperseded)
}

func (m *model) finishTicket(t *modelTicket, reason ticket.Reason, skipSuccessor bool) {
	task := m.tasks[t.taskName]
	task.finishedCounts[slices.Index(Outcomes[:], reason)]++
	t.reason = reason
	t.expiresAt = m.now + ticketTTLMinutes
	t.status = ticket.Errored
	successor := task.onError
	if reason == "" {
		t.status = ticket.Ended
		successor = task.onEnd
	}
	m.pruneMissedTurns()
	if successor != "" && !skipSuccessor {
		next := &modelTicket{taskName: successor, priority: t.priority, partition: t.partition, keepRecord: true, successorDepth: t.successorDepth + 1}
		next.input.isInBlob = t.result != modelResult{}
		m.insertTicket(next, 0)
		if next.successorDepth >= maxSuccessorDepth {
			m.finishTicket(next, ticket.ReasonSpawn, true)
		}
	}
	if t.deleteRequested || (t.status == ticket.Ended && !t.keepRecord) {
		m.deleteTicket(t)
	}
}

// getNextDeadline returns the time at which a timer changes the ticket.
func (m *model) getNextDeadline(t *modelTicket) int {
	switch {
	case t.status != ticket.Queued:
		return t.expiresAt
	case t.waitReason != "":
		return min(t.timeoutAt, t.dueAt)
	}
	return min(t.timeoutAt, t.dueAt+cmp.Or(m.tasks[t.taskName].pollTimeout, noDeadline))
}

func (m *model) isTimerExpired(t *modelTicket) bool { return m.getNextDeadline(t) <= m.now }

func (m *model) hasExpiredTimer() bool { return slices.ContainsFunc(m.tickets, m.isTimerExpired) }

func (m *model) processTimers() {
	due := filterTickets(m.tickets, m.isTimerExpired)
	slices.SortStableFunc(due, func(a, b *modelTicket) int { return m.getDeadlineSeconds(a) - m.getDeadlineSeconds(b) })
	for _, t := range due {
		gracePeriodEnd := m.outageEndedAt + m.tasks[t.taskName].leaseDuration
		switch {
		case !m.isTimerExpired(t): // it was lost with an earlier ticket of its lease
		case t.status.IsFinished():
			m.deleteTicket(t)
		case t.status == ticket.Assigned && gracePeriodEnd > m.now:
			t.expiresAt = gracePeriodEnd
		case t.status == ticket.Assigned:
			for _, lost := range slices.Backward(filterTickets(m.listByToken(t.token), m.isTimerExpired)) {
				m.endRun(lost, lostOutcome)
			}
		case m.now >= t.timeoutAt:
			m.finalizeTicket(t, ticket.ReasonTimeout)
		case t.waitReason == "":
			m.finalizeTicket(t, ticket.ReasonExpired)
		default:
			m.pushBack(t, "", 0)
		}
	}
}
