package chaos

import (
	"slices"

	"workaholic/internal/ticket"
)

// workflowTask is the only task with steps. Its runs log no events, and their steps are jobs of their own.
const workflowTask = "workflow"

// findEarlyStarts returns the jobs that started before the last attempt of a dependency had logged its end.
// A dependency that was lost or skipped logs none.
func findEarlyStarts(events []Event, traces map[string]*jobTrace) (jobs []string) {
	isLogged, isReported := map[Event]bool{}, map[string]bool{}
	isUnfinished := func(dependency string) bool {
		record := getOnlyRecord(traces[dependency])
		if record == nil || !record.Status.IsFinished() {
			return true
		}
		kind, hasEvent := map[ticket.Reason]EventKind{"": EventSucceeded, ticket.ReasonExit: EventFailed}[ticket.NilToZero(record.Reason)]
		return hasEvent && !isLogged[Event{Kind: kind, Job: dependency, Attempt: record.Number}]
	}
	for _, event := range events {
		isLogged[event] = true
		if !isReported[event.Job] && slices.ContainsFunc(traces[event.Job].submitResult.DependsOn, isUnfinished) {
			isReported[event.Job] = true
			jobs = append(jobs, event.Job)
		}
	}
	return jobs
}

// findWrongDecisions returns the jobs that were skipped although their runIf holds, or not skipped although it does not.
// No job with runIf "failure" may be a dependency, since its skip is no failure.
func findWrongDecisions(traces map[string]*jobTrace) (jobs []string) {
	for job, trace := range traces {
		record := getOnlyRecord(trace)
		if record == nil {
			continue
		}
		hasError := slices.ContainsFunc(trace.submitResult.DependsOn, func(dependency string) bool {
			return ticket.NilToZero(getOnlyRecord(traces[dependency])).Status == ticket.Errored
		})
		runIf := trace.submitResult.RunIf
		shouldRun := runIf == ticket.RunIfAlways || hasError == (runIf == ticket.RunIfFailure)
		if isSkipped := ticket.NilToZero(record.Reason) == ticket.ReasonSkipped; isSkipped == shouldRun || (isSkipped && len(trace.events) > 0) {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// findWrongRunStatuses returns the workflow runs whose reason does not follow from the records of their steps.
func findWrongRunStatuses(traces map[string]*jobTrace) (jobs []string) {
	for job, trace := range traces {
		record := getOnlyRecord(trace)
		if record == nil || trace.submitResult.Task != workflowTask {
			continue
		}
		var expectedReason ticket.Reason
		hasUnfinishedStep := false
		for _, step := range trace.submitResult.Steps {
			stepRecord := ticket.NilToZero(getOnlyRecord(traces[step]))
			hasUnfinishedStep = hasUnfinishedStep || !stepRecord.Status.IsFinished()
			if ticket.NilToZero(stepRecord.Reason).IsFailure() {
				expectedReason = ticket.ReasonStep
			}
		}
		if record.Status.IsFinished() && (hasUnfinishedStep || ticket.NilToZero(record.Reason) != expectedReason) {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// getOnlyRecord returns nil unless trace has exactly one record.
func getOnlyRecord(trace *jobTrace) *ticket.Record {
	if trace == nil || len(trace.records) != 1 {
		return nil
	}
	return trace.records[0]
}
