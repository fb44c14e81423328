package queue

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// The specification does not say where a new member joins a round-robin. So the model does not
// predict a claim: it validates the queue's choice, and then applies it.

// restrictedSuffix is appended to the domain of a restricted ready queue. A group serves it as another queue of the task.
const restrictedSuffix = "\r"

func (t *modelTicket) getQueueDomain() string {
	if t.isRestricted {
		return t.domain + restrictedSuffix
	}
	return t.domain
}

// rotationMember is a ready queue in the round-robin of a group, or a partition in that of a ready queue.
type rotationMember struct {
	groupID, taskName, domain, partition string // groupID is "" for a partition
	priority                             int
}

func (m *model) getBlockReason(taskName string) string {
	task := m.tasks[taskName]
	startCount := len(task.startTimes)
	switch {
	case task.paused:
		return "paused"
	case task.concurrencyLimit > 0 && int(m.countByStatus(taskName)[ticket.Assigned]) >= task.concurrencyLimit:
		return "concurrency_limit"
	case task.rateLimit > 0 && startCount >= task.rateLimit && m.now-task.startTimes[startCount-task.rateLimit] <= task.rateWindow:
		return "rate_limit"
	}
	return ""
}

func (m *model) isPartitionSaturated(t *modelTicket) bool {
	limit := m.tasks[t.taskName].partitionLimit
	return limit > 0 && len(filterTickets(m.listUnfinished(t.taskName, t.partition), (*modelTicket).isRunning)) >= limit
}

// getWaitingFor returns the expected code of Record.WaitingFor, or "" if the ticket is not queued.
func (m *model) getWaitingFor(t *modelTicket) string {
	if t.status != ticket.Queued {
		return ""
	}
	fallbackCode := ticket.WaitingForLiveWorker
	if m.isPartitionSaturated(t) {
		fallbackCode = ticket.WaitingForPartitionLimit
	}
	return cmp.Or(t.waitReason, m.getBlockReason(t.taskName), fallbackCode)
}

func (m *model) listDue(taskName, domain string) []*modelTicket {
	return filterTickets(m.tickets, func(t *modelTicket) bool { return t.taskName == taskName && t.getQueueDomain() == domain && t.isDue() })
}

// listCandidates returns the tickets that a claim from group may start: among those that no pause or
// limit blocks, the first of each task and partition at the highest priority.
func (m *model) listCandidates(group protocol.Group) []*modelTicket {
	var startable []*modelTicket
	for _, taskName := range group.Tasks {
		if m.getBlockReason(taskName) == "" {
			due := slices.Concat(m.listDue(taskName, group.Domain), m.listDue(taskName, group.Domain+restrictedSuffix))
			startable = append(startable, slices.DeleteFunc(due, m.isPartitionSaturated)...)
		}
	}
	return filterTickets(startable, func(t *modelTicket) bool {
		return !slices.ContainsFunc(startable, func(other *modelTicket) bool {
			sharesList := other.taskName == t.taskName && other.partition == t.partition && other.priority == t.priority && other.isRestricted == t.isRestricted
			return other.priority > t.priority || (sharesList && other.position < t.position)
		})
	})
}

// isEligible reports whether member has a ticket that can start. A task competes only at its highest due priority.
func (m *model) isEligible(member rotationMember) bool {
	highestPriority, hasStartable := math.MinInt, false
	for _, t := range m.listDue(member.taskName, member.domain) {
		highestPriority = max(highestPriority, t.priority)
		belongsToMember := t.priority == member.priority && (member.groupID != "" || t.partition == member.partition)
		hasStartable = hasStartable || (belongsToMember && !m.isPartitionSaturated(t))
	}
	return hasStartable && (member.groupID == "" || (highestPriority == member.priority && m.getBlockReason(member.taskName) == ""))
}

// pruneMissedTurns forgets the members that are no longer eligible, since they can rejoin at any index.
func (m *model) pruneMissedTurns() {
	maps.DeleteFunc(m.missedTurns, func(member rotationMember, _ []string) bool { return !m.isEligible(member) })
}

// recordTurn gives served a turn. It fails if that is its second while one of competitors has had none.
func (m *model) recordTurn(served rotationMember, competitors []rotationMember) error {
	servedName := served.taskName + "/" + served.domain + "/" + served.partition
	delete(m.missedTurns, served)
	for _, member := range competitors {
		if member == served || !m.isEligible(member) {
			continue
		}
		servedNames := m.missedTurns[member]
		if slices.Contains(servedNames, servedName) {
			return fmt.Errorf("round-robin violated: %+v has a second turn before %+v", served, member)
		}
		m.missedTurns[member] = append(servedNames, servedName)
	}
	return nil
}

func (m *model) recordTaskTurn(group protocol.Group, t *modelTicket) error {
	var members []rotationMember
	for _, taskName := range group.Tasks {
		for _, domain := range []string{t.domain, t.domain + restrictedSuffix} {
			members = append(members, rotationMember{groupID: group.ID, taskName: taskName, domain: domain, priority: t.priority})
		}
	}
	return m.recordTurn(rotationMember{groupID: group.ID, taskName: t.taskName, domain: t.getQueueDomain(), priority: t.priority}, members)
}

func (m *model) recordPartitionTurn(t *modelTicket) error {
	var members []rotationMember
	for _, partition := range allPartitions {
		members = append(members, rotationMember{taskName: t.taskName, domain: t.getQueueDomain(), partition: partition, priority: t.priority})
	}
	return m.recordTurn(members[slices.Index(allPartitions, t.partition)], members)
}

// applyClaim starts claimed, the tickets that the queue returned for request. It fails if they are not a valid result.
func (m *model) applyClaim(request *protocol.ClaimRequest, claimed []*modelTicket) error {
	if leased := m.listByToken(request.Token); len(leased) > 0 {
		if !slices.Equal(leased, claimed) {
			return fmt.Errorf("a repeated claim returned %v, expected %v", claimed, leased)
		}
		for _, t := range leased {
			m.extendLease(t)
		}
		return nil
	}
	m.pruneMissedTurns()
	for _, group := range request.Groups {
		candidates := m.listCandidates(group)
		if len(candidates) == 0 {
			continue
		}
		if len(claimed) == 0 || !slices.Contains(candidates, claimed[0]) {
			return fmt.Errorf("the claim returned %v, expected it to begin with one of %v", claimed, candidates)
		}
		if err := m.recordTaskTurn(group, claimed[0]); err != nil {
			return err
		}
		return m.applyReservation(request, claimed)
	}
	if len(claimed) > 0 {
		return fmt.Errorf("the claim returned %v, but no ticket can start", claimed)
	}
	return nil
}

// applyReservation validates and starts the tickets of one turn of a task.
func (m *model) applyReservation(request *protocol.ClaimRequest, claimed []*modelTicket) error {
	first := claimed[0]
	capacity := 1
	if request.SupportsPrefetch && !first.isClaimedAlone() {
		capacity = max(1, m.tasks[first.taskName].prefetch)
	}
	listNextCandidates := func() []*modelTicket {
		candidates := m.listCandidates(protocol.Group{Tasks: []string{first.taskName}, Domain: first.domain})
		return filterTickets(candidates, func(t *modelTicket) bool { return t.priority == first.priority && t.isRestricted == first.isRestricted })
	}
	for i, t := range claimed {
		if i >= capacity || (i > 0 && t.isClaimedAlone()) || !slices.Contains(listNextCandidates(), t) {
			return fmt.Errorf("index %d of the reservation %v is invalid: capacity %d, candidates %v", i, claimed, capacity, listNextCandidates())
		}
		if err := m.recordPartitionTurn(t); err != nil {
			return err
		}
		m.startRun(t, request.Token, i)
	}
	remaining := listNextCandidates()
	if len(claimed) < capacity && len(remaining) > 0 && !slices.ContainsFunc(remaining, (*modelTicket).isClaimedAlone) {
		return fmt.Errorf("the reservation %v has capacity %d, but omits %v", claimed, capacity, remaining)
	}
	return nil
}

func (m *model) startRun(t *modelTicket, token string, leaseIndex int) {
	task := m.tasks[t.taskName]
	if t.attempt == 0 && task.timeout > 0 {
		t.timeoutAt = m.now + task.timeout
	}
	t.status = ticket.Assigned
	t.token = token
	t.leaseIndex = leaseIndex
	t.startedAt = m.now
	t.attempt++
	t.result = modelResult{}
	task.startTimes = append(task.startTimes, m.now)
	m.extendLease(t)
	m.pruneMissedTurns()
}

// setRealStart records that a prefetched run starts now. The timeout counts from the start of the first attempt.
func (m *model) setRealStart(t *modelTicket) {
	if t.attempt == 1 {
		t.timeoutAt += m.now - t.startedAt
	}
	t.startedAt = m.now
}
