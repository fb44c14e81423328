// Package chaos runs a cluster under load and injected faults, and checks its reliability
// guarantees. See docs/reliability.md.
package chaos

import (
	"fmt"
	"slices"
	"strings"

	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// Policy holds the worklist settings of a task that the checker depends on.
type Policy struct {
	RetryCount       int `json:"retryCount"`
	LostRetryCount   int `json:"lostRetryCount"`
	ConcurrencyLimit int `json:"concurrentExecLimit,omitzero"`
	Prefetch         int `json:"prefetch,omitzero"`

	Partition worklist.Partition `json:"partition,omitzero"`
}

// SubmitResult is the outcome of a job's submission, as its client observed it.
type SubmitResult struct {
	Task        string
	OutputLines int           // see formatExpectedOutput
	Accepted    bool          // if false, the request failed or got no response, and the job may or may not be queued
	Ticket      string        // empty without ticketing
	Status      ticket.Status // set if the client waited for the result

	Priority        int
	Partition       string
	HasNewerInBatch bool // a later job of its request has the same task and partition

	DependsOn []string // jobs
	RunIf     ticket.RunIf
	Steps     []string // the jobs of a workflow run
}

// EventKind is the first field of a line in the event log.
type EventKind string

// The kinds of event that a job logs.
const (
	EventStarted   EventKind = "S"
	EventSucceeded EventKind = "E"
	EventFailed    EventKind = "F"
)

// Event is a line that a job appended to the event log.
type Event struct {
	Kind    EventKind
	Job     string
	Attempt int // 0 from a resident program, which does not receive the attempt number
}

// Observations holds the data collected in a chaos run. A job is identified by its first argument.
type Observations struct {
	Policies      map[string]Policy       // by task
	SubmitResults map[string]SubmitResult // by job
	Events        []Event                 // in the order written
	Records       []*ticket.Record        // read after the queue has drained
	FileDigests   map[string]FileDigests  // by job, of the output files as downloaded
}

// Rule names a kind of violation of the reliability guarantees.
type Rule string

// The violations that FindViolations detects.
const (
	LostJob         Rule = "lost job"
	FalseSuccess    Rule = "end without a finished run"
	FalseFailure    Rule = "error without a cause"
	UnexplainedRun  Rule = "unexplained run"
	StartedTwice    Rule = "started twice with lostRetryCount 0"
	QueuedTwice     Rule = "queued twice"
	ChangedResponse Rule = "changed response"
	WrongOutput     Rule = "wrong output"
	WrongFiles      Rule = "wrong files"
	OverLimit       Rule = "over concurrentExecLimit"

	OverPartitionLimit Rule = "over partition.limit"
	ChangedScheduling  Rule = "changed priority or partition"
	PriorityInversion  Rule = "started before a higher priority"
	FalseSupersession  Rule = "superseded without a newer ticket of its partition"
	MissedSupersession Rule = "started although superseded"

	EarlyStart     Rule = "started before a dependency ended"
	WrongDecision  Rule = "started or skipped against runIf"
	WrongRunStatus Rule = "workflow status differs from its steps"
)

// FindViolations returns, for each violated rule, a sorted description of the jobs that violate it.
func FindViolations(observations Observations) map[Rule][]string {
	traces := buildTraces(observations)
	violations := map[Rule][]string{}
	for job, trace := range traces {
		if rule := trace.findViolation(); rule != "" {
			violations[rule] = append(violations[rule], job+" "+trace.String())
		}
	}
	for rule, jobs := range map[Rule][]string{
		OverLimit:          findJobsOverLimit(observations.Events, traces, getTaskLimit),
		OverPartitionLimit: findJobsOverLimit(observations.Events, traces, getPartitionLimit),
		PriorityInversion:  findPriorityInversions(traces),
		FalseSupersession:  findFalseSupersessions(traces),
		WrongFiles:         findWrongFiles(observations),
		EarlyStart:         findEarlyStarts(observations.Events, traces),
		WrongDecision:      findWrongDecisions(traces),
		WrongRunStatus:     findWrongRunStatuses(traces),
	} {
		for _, job := range jobs {
			violations[rule] = append(violations[rule], job+" "+traces[job].String())
		}
	}
	for _, jobs := range violations {
		slices.Sort(jobs)
	}
	return violations
}

// buildTraces groups observations by job.
func buildTraces(observations Observations) map[string]*jobTrace {
	traces := map[string]*jobTrace{}
	for job, result := range observations.SubmitResults {
		traces[job] = &jobTrace{submitResult: result, policy: observations.Policies[result.Task]}
	}
	ensureTrace := func(job string) *jobTrace {
		if traces[job] == nil {
			traces[job] = &jobTrace{}
		}
		return traces[job]
	}
	for _, event := range observations.Events {
		trace := ensureTrace(event.Job)
		trace.events = append(trace.events, event)
	}
	for _, record := range observations.Records {
		trace := ensureTrace(record.Argument[0])
		trace.records = append(trace.records, record)
	}
	return traces
}

// jobTrace holds the observations of one job.
type jobTrace struct {
	submitResult SubmitResult
	policy       Policy
	events       []Event
	records      []*ticket.Record
}

// findViolation returns the first rule that the job violates, or "".
func (trace *jobTrace) findViolation() Rule {
	startCount := trace.countEvents(EventStarted)
	requiresRecord := trace.submitResult.Ticket != ""
	wasEnqueued := trace.submitResult.Accepted || startCount > 0
	switch {
	case trace.submitResult.Task == "":
		return UnexplainedRun
	case len(trace.records) > 1:
		return QueuedTwice
	case trace.isCoalesced() && trace.submitResult.HasNewerInBatch && startCount > 0:
		return MissedSupersession
	case trace.policy.LostRetryCount == 0 && startCount > 1+min(trace.countEvents(EventFailed), trace.policy.RetryCount):
		return StartedTwice
	case len(trace.records) == 1:
		return trace.findRecordViolation(trace.records[0])
	case requiresRecord, wasEnqueued && trace.countEvents(EventSucceeded) == 0:
		return LostJob
	case startCount > 1+trace.policy.LostRetryCount+trace.policy.RetryCount:
		// An unticketed success has no record, so only the policy bounds its runs.
		return UnexplainedRun
	}
	return ""
}

// findRecordViolation returns the first rule that the job's only record violates, or "".
func (trace *jobTrace) findRecordViolation(record *ticket.Record) Rule {
	attempts := listAttempts(record)
	lostCount := countAttemptsWithReason(attempts, ticket.ReasonLost)
	failedCount := countAttemptsWithReason(attempts, ticket.ReasonExit)
	isJustified := map[ticket.Reason]bool{
		ticket.ReasonLost: lostCount > trace.policy.LostRetryCount,
		ticket.ReasonExit: failedCount > trace.policy.RetryCount,

		ticket.ReasonSuperseded: true, // see findFalseSupersessions
		ticket.ReasonSkipped:    true, // see findWrongDecisions
	}
	submitted := trace.submitResult
	ticketChanged := submitted.Ticket != "" && submitted.Ticket != record.Ticket.String()
	statusChanged := submitted.Status.IsFinished() && submitted.Status != record.Status
	loggedSuccess := slices.ContainsFunc(trace.events, func(event Event) bool {
		return event.Kind == EventSucceeded && (event.Attempt == 0 || event.Attempt == record.Number)
	})
	switch {
	case !record.Status.IsFinished():
		return LostJob
	case ticketChanged, statusChanged:
		return ChangedResponse
	case record.Priority != submitted.Priority, ticket.NilToZero(record.Partition) != submitted.Partition:
		return ChangedScheduling
	case submitted.Task == workflowTask: // see findWrongRunStatuses
		return ""
	case record.Status == ticket.Ended && !loggedSuccess:
		return FalseSuccess
	case failedCount > trace.countEvents(EventFailed), record.Status == ticket.Errored && !isJustified[ticket.NilToZero(record.Reason)]:
		return FalseFailure
	case trace.countEvents(EventStarted) > record.Number, trace.countEvents(EventSucceeded) > lostCount+1:
		return UnexplainedRun
	case !hasExpectedOutput(record, submitted.OutputLines):
		return WrongOutput
	}
	// Every attempt except the last must have been lost or failed, within the policy's limits.
	past := attempts[:len(attempts)-1]
	lostCount = countAttemptsWithReason(past, ticket.ReasonLost)
	failedCount = countAttemptsWithReason(past, ticket.ReasonExit)
	if lostCount+failedCount != len(past) || lostCount > trace.policy.LostRetryCount || failedCount > trace.policy.RetryCount {
		return UnexplainedRun
	}
	return ""
}

// hasExpectedOutput reports whether record has the whole output of its last attempt. A lost, superseded or skipped ticket may have any output.
func hasExpectedOutput(record *ticket.Record, lineCount int) bool {
	return !hasCompleteResult(record) || (!record.Truncated && ticket.NilToZero(record.Stdout) == formatExpectedOutput(record.Argument[0], lineCount))
}

func hasCompleteResult(record *ticket.Record) bool {
	reason := ticket.NilToZero(record.Reason)
	return reason != ticket.ReasonLost && reason != ticket.ReasonSuperseded && reason != ticket.ReasonSkipped
}

// formatExpectedOutput returns the stdout of a job: lineCount lines, each with its name and the line number.
func formatExpectedOutput(job string, lineCount int) string {
	var output strings.Builder
	for i := range lineCount {
		fmt.Fprintf(&output, "%s %d\n", job, i+1)
	}
	return output.String()
}

func (trace *jobTrace) countEvents(kind EventKind) (count int) {
	for _, event := range trace.events {
		if event.Kind == kind {
			count++
		}
	}
	return count
}

func (trace *jobTrace) succeededInAttempt(attempt int) bool {
	return len(trace.records) == 1 && trace.records[0].Status == ticket.Ended && trace.records[0].Number == attempt
}

func (trace *jobTrace) String() string {
	text := fmt.Appendf(nil, "submit result %+v, events %v", trace.submitResult, trace.events)
	for _, record := range trace.records {
		text = fmt.Appendf(text, ", recorded as %s with %d bytes of stdout", record.Status, len(ticket.NilToZero(record.Stdout)))
		for _, attempt := range listAttempts(record) {
			text = fmt.Appendf(text, " [%d %s %q]", attempt.Number, ticket.NilToZero(attempt.Worker), ticket.NilToZero(attempt.Error))
		}
	}
	return string(text)
}

// listAttempts returns the past attempts of record, followed by its current one.
func listAttempts(record *ticket.Record) (attempts []ticket.Attempt) {
	for _, past := range record.Attempts {
		attempts = append(attempts, past.Attempt)
	}
	return append(attempts, record.Attempt)
}

func countAttemptsWithReason(attempts []ticket.Attempt, reason ticket.Reason) (count int) {
	for _, attempt := range attempts {
		if ticket.NilToZero(attempt.Reason) == reason {
			count++
		}
	}
	return count
}
