package queue

import (
	"slices"

	"github.com/google/uuid"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// The model of TestGraphsKeepTheirInvariants. Graph events are handled with an arbitrary delay, so it does not predict
// transitions. It records the observed results of each ticket, and derives from them what its dependents may do.

// graphResult is the result of one generation of a ticket.
type graphResult struct {
	reason    ticket.Reason // "" for success
	message   string
	fileName  string
	isUnknown bool // a step finished and was deleted in one call
}

type graphNode struct {
	id           uuid.UUID
	record       *ticket.Record // the last one observed; nil before the first
	dependencies []*graphNode
	runIf        ticket.RunIf

	isDeleteRequested, isDeleted bool
	reported                     graphResult   // by the worker, in the last attempt
	results                      []graphResult // oldest first
	hasCurrentResult             bool          // the last of results belongs to the current generation

	isReleased       bool
	minResultIndexes []int                 // for each dependency, its first result that was not outdated when this generation began
	deliveredResults []protocol.Dependency // as the first attempt after the release read them
}

type decision string

const (
	decisionRelease decision = "release"
	decisionSkip    decision = "skip"
	decisionWait    decision = "wait"
)

func (n *graphNode) isWaitingForDependencies() bool {
	return ticket.NilToZero(n.record.WaitingFor).Code == "dependency"
}

// beginGeneration must precede the observation of the dependencies' changes in the same call.
func (n *graphNode) beginGeneration() {
	if n.record != nil && n.record.IsStep {
		n.isReleased, n.deliveredResults = false, nil
	}
	if n.isReleased {
		return
	}
	n.minResultIndexes = nil
	for _, dependency := range n.dependencies {
		index := len(dependency.results)
		if dependency.hasCurrentResult {
			index--
		}
		n.minResultIndexes = append(n.minResultIndexes, index)
	}
}

func (n *graphNode) isNewGeneration(record *ticket.Record) bool {
	return n.record == nil || n.record.Sequence != record.Sequence
}

func (n *graphNode) observeRecord(record *ticket.Record) {
	n.hasCurrentResult = n.hasCurrentResult && !n.isNewGeneration(record)
	n.record = record
	if record.Status.IsFinished() {
		n.addResult(ticket.NilToZero(record.Reason), false)
	} else if !n.isWaitingForDependencies() {
		n.isReleased = true
	}
}

// observeDeletion infers the result of a ticket that was deleted when it finished.
func (n *graphNode) observeDeletion() {
	n.isDeleted = true
	if n.isDeleteRequested {
		n.addResult(ticket.ReasonCancelled, false)
	} else {
		n.addResult("", n.record.IsStep)
	}
}

func (n *graphNode) addResult(reason ticket.Reason, isUnknown bool) {
	if !n.hasCurrentResult {
		n.results = append(n.results, graphResult{reason, n.reported.message, n.reported.fileName, isUnknown})
		n.hasCurrentResult = true
	}
}

// canEndNeutrally reports whether the ticket can have an error that runIf "failure" ignores.
func (n *graphNode) canEndNeutrally() bool {
	return n.record.TaskName == coalescedTask || n.runIf == ticket.RunIfFailure || slices.ContainsFunc(n.dependencies, (*graphNode).canEndNeutrally)
}

// classifyFailure reports whether runIf "failure" must, and whether it may, count the ticket's reason as a failure.
// A skip depends on which dependencies had finished at that time.
func (n *graphNode) classifyFailure(reason ticket.Reason) (isCertain, isPossible bool) {
	if reason == ticket.ReasonSkipped {
		return !n.canEndNeutrally(), n.runIf != ticket.RunIfFailure
	}
	return reason.IsFailure(), reason.IsFailure()
}

// listValidDecisions evaluates runIf. results has one element for each dependency, which is nil if that is unfinished.
func (n *graphNode) listValidDecisions(results []*graphResult) []decision {
	var hasError, hasCertainFailure, hasPossibleFailure bool
	for i, result := range results {
		if result == nil {
			continue
		}
		if result.isUnknown {
			return []decision{decisionRelease, decisionSkip, decisionWait}
		}
		isCertain, isPossible := n.dependencies[i].classifyFailure(result.reason)
		hasError = hasError || result.reason != ""
		hasCertainFailure, hasPossibleFailure = hasCertainFailure || isCertain, hasPossibleFailure || isPossible
	}
	switch {
	case n.runIf == ticket.RunIfSuccess && hasError:
		return []decision{decisionSkip}
	case slices.Contains(results, nil):
		return []decision{decisionWait}
	case n.runIf != ticket.RunIfFailure || hasCertainFailure:
		return []decision{decisionRelease}
	case hasPossibleFailure:
		return []decision{decisionRelease, decisionSkip}
	}
	return []decision{decisionSkip}
}

// listCurrentResults returns the argument of listValidDecisions for the present state.
func (n *graphNode) listCurrentResults() []*graphResult {
	results := make([]*graphResult, len(n.dependencies))
	for i, dependency := range n.dependencies {
		if dependency.hasCurrentResult {
			results[i] = &dependency.results[len(dependency.results)-1]
		}
	}
	return results
}

// hasResult reports whether actual is one of the ticket's results from minIndex on.
func (n *graphNode) hasResult(actual graphResult, minIndex int) bool {
	if actual.reason == ticket.ReasonSkipped { // one call can skip a ticket and queue it again
		return len(n.dependencies) > 0
	}
	isReported := actual.reason == "" || actual.reason == ticket.ReasonExit
	return slices.ContainsFunc(n.results[minIndex:], func(result graphResult) bool {
		return result.isUnknown || result == actual || (!isReported && result.reason == actual.reason)
	})
}
