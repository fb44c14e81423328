package queue

import (
	"encoding/json/v2"
	"io"
	"slices"
	"strconv"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"workaholic/internal/protocol"
	"workaholic/internal/queue/queuetest"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

const (
	plainTask     = "a"
	coalescedTask = "b"
	workflowTask  = "c"
	successorTask = "d"

	defaultEventBudget = 100
	graphLeaseMinutes  = 3
)

// graphSimulation applies random actions to dependents and workflow runs, and observes the tickets after each call.
type graphSimulation struct {
	*simulation
	steps     []worklist.Step
	nodes     []*graphNode // of every ticket that ever existed
	nodesByID map[uuid.UUID]*graphNode
	runs      []protocol.Run // of every claim
}

// To try other sequences: go test ./internal/queue -run TestGraphs -rapid.seed=7 -rapid.checks=5000
func TestGraphsKeepTheirInvariants(t *testing.T) {
	setRapidDefaults(t)
	server := queuetest.StartRedis(t)
	rapid.Check(t, func(t *rapid.T) {
		definitions := drawGraphTasks(t)
		s := &graphSimulation{
			simulation: &simulation{
				queue: newFixture(t, server, definitions),
				model: newModel(map[string]*modelTask{plainTask: {}, coalescedTask: {}, workflowTask: {}}),
			},
			steps:     definitions[workflowTask].Steps,
			nodesByID: map[uuid.UUID]*graphNode{},
		}
		s.attachStore()
		s.setEventBudget(t)
		s.runTimerService(t)
		t.Repeat(map[string]func(*rapid.T){
			"claim": s.claimJob, "finish": s.finishRun,
			"claim and finish": s.claimAndFinish, "claim and finish 2": s.claimAndFinish,
			"submit":       s.submitGraph,
			"apply action": s.applyAction, "apply action 2": s.applyAction,
			"retry":        s.retryFinishedTicket,
			"bulk":         s.applyBulkAction,
			"event budget": s.setEventBudget,
			"timers":       s.runTimerService,
			"abandon run":  s.abandonWorkflowClaim,
			"advance time": s.advanceClock,
		})
		s.checkAllTicketsFinishAndExpire(t)
	})
}

func drawGraphTasks(t *rapid.T) map[string]*worklist.Definition {
	definitions := map[string]*worklist.Definition{}
	for _, name := range []string{plainTask, coalescedTask, successorTask} {
		definitions[name] = &worklist.Definition{
			RetryCount:             drawOneOf(t, "retryCount", 0, 0, 1),
			LostRetryCount:         drawOneOf(t, "lostRetryCount", 0, 1),
			ResponseTimeoutSeconds: graphLeaseMinutes * secondsPerMinute,
			Files:                  &worklist.Files{MaxBytes: maxFileBytes},
		}
	}
	definitions[plainTask].OnError = drawOneOf(t, "onError", "", "", successorTask)
	definitions[coalescedTask].Partition = &worklist.Partition{
		Limit: 1, OnConflict: drawOneOf(t, "onConflict", worklist.OnConflictCoalesce, worklist.OnConflictReplace),
	}
	workflow := &worklist.Definition{
		TimeoutSeconds:      drawOneOf(t, "timeout", 0.0, 0, 4*secondsPerMinute),
		ConcurrentExecLimit: drawOneOf(t, "concurrencyLimit", 0, 1),
		OnEnd:               drawOneOf(t, "onEnd", "", successorTask),
		Files:               &worklist.Files{MaxBytes: maxFileBytes},
	}
	for i := range drawOneOf(t, "stepCount", 3, 1, 4) {
		step := worklist.Step{Name: strconv.Itoa(i), TaskName: plainTask}
		for _, earlier := range workflow.Steps {
			if drawOneOf(t, "dependsOnStep", true, false) {
				step.DependsOn, step.RunIf = append(step.DependsOn, earlier.Name), drawOneOf(t, "runIf", ticket.RunIfValues...)
			}
		}
		workflow.Steps = append(workflow.Steps, step)
	}
	definitions[workflowTask] = workflow
	return definitions
}

func (s *graphSimulation) ensureNode(id uuid.UUID) *graphNode {
	if s.nodesByID[id] == nil {
		s.nodesByID[id] = &graphNode{id: id}
		s.nodes = append(s.nodes, s.nodesByID[id])
	}
	return s.nodesByID[id]
}

// observeTickets updates the model from the records. It must follow each call that changes a ticket.
func (s *graphSimulation) observeTickets(t *rapid.T) {
	records, _, err := s.queue.ListRecords(t.Context(), ListParams{Limit: 1000})
	require.NoError(t, err)
	slices.Reverse(records)
	isListed := map[uuid.UUID]bool{}
	for _, record := range records {
		isListed[record.Ticket] = true
		node := s.ensureNode(record.Ticket)
		if record.IsStep && node.record == nil {
			s.linkStep(t, node, *record.Parent)
		}
		if node.isNewGeneration(record) {
			node.beginGeneration()
		}
	}
	for _, record := range records {
		s.nodesByID[record.Ticket].observeRecord(record)
	}
	for _, node := range s.nodes {
		if !isListed[node.id] {
			node.observeDeletion()
		}
	}
	s.checkNodes(t)
}

// linkStep sets the dependencies and the condition of a new step.
func (s *graphSimulation) linkStep(t *rapid.T, node *graphNode, runID uuid.UUID) {
	steps := s.readSteps(t, runID)
	definition := s.steps[slices.IndexFunc(steps, func(step ticket.Step) bool { return step.Ticket == node.id })]
	node.runIf = definition.RunIf
	for _, step := range steps {
		if slices.Contains(definition.DependsOn, step.Name) {
			node.dependencies = append(node.dependencies, s.ensureNode(step.Ticket))
		}
	}
}

func (s *graphSimulation) readSteps(t *rapid.T, runID uuid.UUID) []ticket.Step {
	record, err := s.queue.GetRecord(t.Context(), runID)
	require.NoError(t, err)
	return record.Steps
}

func (s *graphSimulation) hasPendingEvents() bool {
	return s.queue.sendCommand("EXISTS", s.queue.keys.prefix+"graphEvents") == int64(1)
}

// checkNodes checks the workflow runs, and, if no event is pending, that each dependent's state matches its condition.
func (s *graphSimulation) checkNodes(t *rapid.T) {
	isSettled := !s.hasPendingEvents()
	for _, node := range s.nodes {
		if node.isDeleted {
			continue
		}
		reason := ticket.NilToZero(node.record.Reason)
		if node.record.TaskName == workflowTask && node.record.Status.IsFinished() {
			s.checkFinishedRun(t, node.id, reason)
		}
		if isSettled && node.isWaitingForDependencies() {
			require.Contains(t, node.listValidDecisions(node.listCurrentResults()), decisionWait, "%s is stranded", node.id)
		} else if isSettled && reason == ticket.ReasonSkipped && node.record.TaskName != coalescedTask { // a conflict keeps that one skipped
			require.Contains(t, node.listValidDecisions(node.listCurrentResults()), decisionSkip, "%s is skipped", node.id)
		}
	}
}

func (s *graphSimulation) checkFinishedRun(t *rapid.T, id uuid.UUID, reason ticket.Reason) {
	var expectedReason ticket.Reason
	steps := s.readSteps(t, id)
	for _, step := range steps {
		require.True(t, step.Status.IsFinished(), "the finished run %s has the step %+v", id, step)
		if ticket.NilToZero(step.Reason).IsFailure() {
			expectedReason = ticket.ReasonStep
		}
	}
	if !slices.Contains([]ticket.Reason{ticket.ReasonCancelled, ticket.ReasonTimeout, ticket.ReasonSkipped}, reason) {
		require.Equal(t, expectedReason, reason, "the reason of the run %s", id)
		require.Len(t, steps, len(s.steps))
	}
}

// checkDependencies checks that a claimed job reads real results that satisfy its runIf, and the same ones in every attempt.
func (s *graphSimulation) checkDependencies(t *rapid.T, job *protocol.Job) {
	node := s.nodesByID[job.Ticket]
	require.Len(t, node.dependencies, job.DependencyCount)
	delivered, err := s.queue.ReadDependencies(t.Context(), job.Run, 0)
	require.NoError(t, err)
	require.Len(t, delivered, job.DependencyCount)
	var results []*graphResult
	for i, dependency := range node.dependencies {
		require.Equal(t, dependency.id, delivered[i].Result.Ticket)
		result := s.readResult(t, job.Run, delivered[i])
		require.True(t, dependency.hasResult(result, node.minResultIndexes[i]),
			"%s read an outdated or unknown result of %s: reason %q, message %.20q, file %q", node.id, dependency.id, result.reason, result.message, result.fileName)
		results = append(results, &result)
	}
	require.Contains(t, node.listValidDecisions(results), decisionRelease, "%s has started", node.id)
	if node.deliveredResults != nil {
		require.Equal(t, node.deliveredResults, delivered)
	}
	node.deliveredResults = delivered
}

func (s *graphSimulation) readResult(t *rapid.T, run protocol.Run, dependency protocol.Dependency) graphResult {
	result := graphResult{reason: ticket.NilToZero(dependency.Result.Reason)}
	require.True(t, dependency.Result.Status.IsFinished())
	require.Equal(t, result.reason == "", dependency.Result.Status == ticket.Ended)
	if dependency.Result.Message != nil {
		require.NoError(t, json.Unmarshal(dependency.Result.Message, &result.message))
	}
	if dependency.Files != nil {
		result.fileName = s.readInputFile(t, run, *dependency.Files)
	}
	return result
}

// readInputFile returns the content of the only one of files, which is also its name.
func (s *graphSimulation) readInputFile(t *rapid.T, run protocol.Run, files protocol.InputFiles) string {
	reader, err := s.queue.OpenInput(t.Context(), run, ticket.BlobRange{BlobID: files.Manifest.BlobID, Length: files.Manifest.Offset})
	require.NoError(t, err)
	content, err := io.ReadAll(reader)
	require.NoError(t, err)
	return string(content)
}

// checkAllTicketsFinishAndExpire lets every job succeed. Timers alone must then delete all tickets, keys and blobs.
func (s *graphSimulation) checkAllTicketsFinishAndExpire(t *rapid.T) {
	const maxRoundCount = 100
	s.queue.sendCommand("SET", eventBudgetKey, defaultEventBudget)
	for round := 0; slices.ContainsFunc(s.nodes, func(node *graphNode) bool { return !node.isDeleted }) || s.hasPendingEvents(); round++ {
		require.Less(t, round, maxRoundCount, "some tickets never finish or never expire")
		s.runTimerService(t)
		job := s.tryClaim(t)
		if job == nil {
			s.moveClock(graphLeaseMinutes)
		}
		for ; job != nil; job = s.tryClaim(t) {
			s.sendReport(t, job.Run, succeededOutcome)
		}
	}
	s.checkAllKeysExpire(t)
}
