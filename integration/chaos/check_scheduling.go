package chaos

import (
	"slices"

	"github.com/google/uuid"

	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// limitScope identifies the jobs that share a limit. partition is "" for concurrentExecLimit.
type limitScope struct{ task, partition string }

// limitGetter returns the scope and the value of one of a job's limits. The value 0 is no limit.
type limitGetter func(*jobTrace) (scope limitScope, limit int)

func getTaskLimit(trace *jobTrace) (limitScope, int) {
	return limitScope{task: trace.submitResult.Task}, trace.policy.ConcurrencyLimit
}

func getPartitionLimit(trace *jobTrace) (limitScope, int) {
	return limitScope{task: trace.submitResult.Task, partition: trace.submitResult.Partition}, trace.policy.Partition.Limit
}

// findJobsOverLimit returns the jobs that started while their scope was at its limit.
// Only successful attempts count: a lost one may overlap with others if its worker was suspended.
func findJobsOverLimit(events []Event, traces map[string]*jobTrace, getLimit limitGetter) (jobs []string) {
	runningCounts := map[limitScope]int{}
	for _, event := range events {
		trace := traces[event.Job]
		scope, limit := getLimit(trace)
		if limit == 0 || !trace.succeededInAttempt(event.Attempt) {
			continue
		}
		if event.Kind != EventStarted {
			runningCounts[scope]--
			continue
		}
		runningCounts[scope]++
		if runningCounts[scope] > limit {
			jobs = append(jobs, event.Job)
		}
	}
	return jobs
}

// findPriorityInversions returns the jobs that first started while one of a higher priority waited for its first start.
// Only scopes with the limit 1 count: elsewhere, a job may be overtaken between its claim and its return as unstarted.
func findPriorityInversions(traces map[string]*jobTrace) (jobs []string) {
	getFirstStart := func(record *ticket.Record) ticket.Time { return ticket.NilToZero(listAttempts(record)[0].StartedAt) }
	recordsByScope := map[limitScope][]*ticket.Record{}
	for _, trace := range traces {
		for _, getLimit := range []limitGetter{getTaskLimit, getPartitionLimit} {
			if scope, limit := getLimit(trace); limit == 1 {
				recordsByScope[scope] = append(recordsByScope[scope], trace.records...)
				break
			}
		}
	}
	for _, records := range recordsByScope {
		for _, record := range records {
			startedAt := getFirstStart(record)
			if slices.ContainsFunc(records, func(other *ticket.Record) bool {
				return other.Priority > record.Priority && other.CreatedAt < startedAt && startedAt < getFirstStart(other)
			}) {
				jobs = append(jobs, record.Argument[0])
			}
		}
	}
	return jobs
}

// findFalseSupersessions returns the superseded jobs whose task is not coalesced, or whose supersededBy is not
// a newer ticket of their partition. The jobs of a coalesced task must be ticketed, so that each has a record.
func findFalseSupersessions(traces map[string]*jobTrace) (jobs []string) {
	recordsByTicket := map[uuid.UUID]*ticket.Record{}
	for _, trace := range traces {
		for _, record := range trace.records {
			recordsByTicket[record.Ticket] = record
		}
	}
	for _, record := range recordsByTicket {
		if ticket.NilToZero(record.Reason) != ticket.ReasonSuperseded {
			continue
		}
		job := record.Argument[0]
		newer := recordsByTicket[ticket.NilToZero(record.SupersededBy)]
		isValid := traces[job].isCoalesced() && newer != nil && newer != record && newer.CreatedAt >= record.CreatedAt &&
			newer.TaskName == record.TaskName && ticket.NilToZero(newer.Partition) == ticket.NilToZero(record.Partition)
		if !isValid {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

func (trace *jobTrace) isCoalesced() bool {
	return trace.policy.Partition.OnConflict == worklist.OnConflictCoalesce
}
