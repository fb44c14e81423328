package queue

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

type modelIdempotencyKey struct{ taskName, key string }

// modelDigest has the fields of a request that must be equal when its idempotency key is reused.
type modelDigest struct {
	domain, partition string
	delay             time.Duration
	priority          int
	hasPriority       bool
}

type modelIdempotencyEntry struct {
	ticket    *modelTicket
	digest    modelDigest
	isSkipped bool
}

func newModelDigest(job ticket.Submission) modelDigest {
	return modelDigest{job.Domain, job.Partition, job.Delay, ticket.NilToZero(job.Priority), job.Priority != nil}
}

// hasKeyConflict reports whether one of jobs has the idempotency key of a different request.
func (m *model) hasKeyConflict(jobs []ticket.Submission) bool {
	entries := maps.Clone(m.idempotencyEntries)
	for _, job := range jobs {
		key, digest := modelIdempotencyKey{job.Task, job.IdempotencyKey}, newModelDigest(job)
		if entry, exists := entries[key]; exists && job.IdempotencyKey != "" && entry.digest != digest {
			return true
		}
		entries[key] = modelIdempotencyEntry{digest: digest}
	}
	return false
}

// submitJob returns the ticket that serves job, and whether onConflict skipped the job or the request that it repeats.
func (m *model) submitJob(job ticket.Submission) (t *modelTicket, isSkipped bool) {
	key := modelIdempotencyKey{job.Task, job.IdempotencyKey}
	if entry, exists := m.idempotencyEntries[key]; exists {
		return entry.ticket, entry.isSkipped
	}
	t, isSkipped = m.insertWithConflicts(&modelTicket{
		id: job.ID, taskName: job.Task, domain: job.Domain, partition: job.Partition,
		priority: *cmp.Or(job.Priority, &m.tasks[job.Task].priority), input: newModelInput(job),
	}, int(job.Delay.Minutes()))
	t.keepRecord = t.keepRecord || job.KeepRecord
	if job.IdempotencyKey != "" {
		m.idempotencyEntries[key] = modelIdempotencyEntry{t, newModelDigest(job), isSkipped}
	}
	return t, isSkipped
}

// insertWithConflicts inserts t under its task's onConflict. If t is skipped, it returns the oldest unfinished ticket instead.
func (m *model) insertWithConflicts(t *modelTicket, delay int) (result *modelTicket, isSkipped bool) {
	onConflict := m.tasks[t.taskName].onConflict
	olderTickets := m.listUnfinished(t.taskName, t.partition)
	if onConflict == worklist.OnConflictSkip && len(olderTickets) > 0 {
		return olderTickets[0], true
	}
	m.insertTicket(t, delay)
	if onConflict != worklist.OnConflictCoalesce && onConflict != worklist.OnConflictReplace {
		return t, false
	}
	for _, older := range olderTickets {
		switch {
		case !older.isRunning():
			older.supersededBy = t
			m.finalizeTicket(older, ticket.ReasonSuperseded)
		case onConflict == worklist.OnConflictReplace && older.stopReason == "":
			older.supersededBy = t
			older.stopReason = ticket.ReasonSuperseded
		default:
			older.coalescedBy = cmp.Or(older.coalescedBy, t)
		}
	}
	return t, false
}

// listUnfinished returns the partition's queued and running tickets in all domains, oldest first.
func (m *model) listUnfinished(taskName, partition string) []*modelTicket {
	return filterTickets(m.tickets, func(t *modelTicket) bool {
		return t.taskName == taskName && t.partition == partition && !t.status.IsFinished()
	})
}

// listPartitions returns the expected result of Queue.ListPartitions.
func (m *model) listPartitions(taskName string) []PartitionCounts {
	var partitions []PartitionCounts
	for _, partition := range allPartitions {
		if unfinished := m.listUnfinished(taskName, partition); len(unfinished) > 0 {
			runningCount := len(filterTickets(unfinished, (*modelTicket).isRunning))
			partitions = append(partitions, PartitionCounts{partition, int64(len(unfinished) - runningCount), int64(runningCount)})
		}
	}
	slices.SortStableFunc(partitions, func(a, b PartitionCounts) int { return cmp.Compare(b.Queued, a.Queued) })
	return partitions
}
