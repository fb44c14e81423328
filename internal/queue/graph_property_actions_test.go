package queue

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"workaholic/internal/apierror"
	"workaholic/internal/blobstore"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// The actions of TestGraphsKeepTheirInvariants.

// setEventBudget limits the events that one call handles. With 0 they accumulate.
func (s *graphSimulation) setEventBudget(t *rapid.T) {
	s.queue.sendCommand("SET", eventBudgetKey, drawOneOf(t, "eventBudget", 0, 1, 2, defaultEventBudget))
}

func (s *graphSimulation) listNodes(isIncluded func(*graphNode) bool) []*graphNode {
	return slices.DeleteFunc(slices.Clone(s.nodes), func(node *graphNode) bool { return node.isDeleted || !isIncluded(node) })
}

// submitGraph submits a batch whose jobs depend on existing tickets and on earlier jobs of the batch.
func (s *graphSimulation) submitGraph(t *rapid.T) {
	upload, files := s.uploadFile(t)
	defer upload.Close()
	candidates := s.listNodes(func(*graphNode) bool { return true })
	var jobs []ticket.Submission
	for range drawOneOf(t, "jobCount", 2, 1, 3) {
		job := ticket.Submission{
			ID:    uuid.New(),
			Task:  drawOneOf(t, "task", plainTask, plainTask, workflowTask, coalescedTask),
			Delay: drawOneOf(t, "delay", 0, 0, 0, time.Minute),
			Input: drawOneOf(t, "input", nil, []byte("input"), largeInput),
			Files: drawOneOf(t, "files", nil, files),
		}
		node := s.ensureNode(job.ID)
		s.drawDependencies(t, &job, node, candidates)
		job.KeepRecord = job.Task == workflowTask || job.DependsOn != nil || drawOneOf(t, "keepRecord", true, false)
		jobs, candidates = append(jobs, job), append(candidates, node)
	}
	for repetition := range drawOneOf(t, "sendCount", 1, 2) {
		s.queue.enqueueClients[0].callCount -= int64(repetition) // reuse the call number, as after a lost reply
		require.NoError(t, s.queue.Submit(t.Context(), slices.Clone(jobs)))
	}
	s.observeTickets(t)
}

func (s *graphSimulation) drawDependencies(t *rapid.T, job *ticket.Submission, node *graphNode, candidates []*graphNode) {
	for i := range min(drawOneOf(t, "dependencyCount", 1, 0, 2, 3), len(candidates)) {
		dependency := drawRecent(t, "dependency", candidates)
		if slices.Contains(node.dependencies, dependency) {
			continue
		}
		name := ""
		if dependency.record == nil {
			name = strconv.Itoa(i)
		}
		node.dependencies = append(node.dependencies, dependency)
		job.DependsOn = append(job.DependsOn, ticket.Dependency{ID: dependency.id, Name: name})
		job.RunIf = drawOneOf(t, "runIf", ticket.RunIfValues...)
	}
	node.runIf = job.RunIf
}

// tryClaim claims a job and checks what it reads. It returns nil if there is none.
func (s *graphSimulation) tryClaim(t *rapid.T) *protocol.Job {
	job := s.queue.claimJob(s.newToken(), "", coalescedTask, plainTask, successorTask)
	if job == nil {
		return nil
	}
	s.observeTickets(t)
	s.runs = append(s.runs, job.Run)
	s.nodesByID[job.Ticket].reported = graphResult{}
	s.checkDependencies(t, job)
	for _, files := range job.InputFiles {
		require.NotEmpty(t, s.readInputFile(t, job.Run, files))
	}
	require.Empty(t, s.store.missingBlobIDs)
	return job
}

func (s *graphSimulation) claimJob(t *rapid.T) { s.tryClaim(t) }

func (s *graphSimulation) claimAndFinish(t *rapid.T) {
	if job := s.tryClaim(t); job != nil {
		s.reportRandomResult(t, job.Run)
	}
}

// finishRun reports any earlier run, so many of its calls are stale or repeated.
func (s *graphSimulation) finishRun(t *rapid.T) {
	s.reportRandomResult(t, drawRecent(t, "run", s.runs))
}

func (s *graphSimulation) reportRandomResult(t *rapid.T, run protocol.Run) {
	if drawOneOf(t, "hasFile", false, true) {
		name := s.newToken()
		err := s.queue.StoreFiles(t.Context(), run, maxFileBytes, func(sink blobstore.FileSink) error { return sink.AddFile(name, strings.NewReader(name)) })
		if err == nil {
			s.nodesByID[run.Ticket].reported.fileName = name
		} else {
			require.ErrorIs(t, err, errStaleRun)
		}
	}
	outcome := drawOneOf(t, "outcome", succeededOutcome, failedOutcome, succeededOutcome, lostOutcome, unstartedOutcome)
	outcome.Message = []byte(s.newToken() + strings.Repeat("x", drawOneOf(t, "messagePadding", 0, 0, 0, ticket.MaxInlineBytes)))
	s.sendReport(t, run, outcome)
}

func (s *graphSimulation) sendReport(t *rapid.T, run protocol.Run, outcome protocol.Outcome) {
	if _, err := s.queue.GetRunTask(t.Context(), run); err == nil {
		s.nodesByID[run.Ticket].reported.message = string(outcome.Message)
	}
	s.queue.finishJob(&protocol.Job{Run: run}, outcome)
	s.observeTickets(t)
}

func (s *graphSimulation) applyAction(t *rapid.T) {
	node := drawRecent(t, "ticket", s.listNodes(func(*graphNode) bool { return true }))
	s.sendAction(t, node, drawOneOf(t, "action", ticket.ActionCancel, ticket.ActionRetry, ticket.ActionDelete))
}

func (s *graphSimulation) retryFinishedTicket(t *rapid.T) {
	finished := s.listNodes(func(node *graphNode) bool { return node.hasCurrentResult && !node.record.IsStep })
	s.sendAction(t, drawRecent(t, "finished ticket", finished), ticket.ActionRetry)
}

func (s *graphSimulation) sendAction(t *rapid.T, node *graphNode, action ticket.Action) {
	var expectedErr error
	switch isFinished := node.record.Status.IsFinished(); {
	case action == ticket.ActionCancel:
		if isFinished && ticket.NilToZero(node.record.Reason) != ticket.ReasonCancelled {
			expectedErr = apierror.ErrTicketFinished
		}
	case action == ticket.ActionRetry && !isFinished:
		expectedErr = apierror.ErrTicketUnfinished
	case node.record.IsStep:
		expectedErr = apierror.ErrTicketIsStep
	case action == ticket.ActionDelete:
		node.isDeleteRequested = true
	case node.record.TaskName == coalescedTask && slices.ContainsFunc(s.nodes, isUnfinishedCoalesced):
		expectedErr = apierror.ErrPartitionBusy
	}
	_, err := s.queue.applyAction(t.Context(), node.id, action)
	require.ErrorIs(t, err, expectedErr)
	s.observeTickets(t)
}

func isUnfinishedCoalesced(node *graphNode) bool {
	return node.record.TaskName == coalescedTask && !node.hasCurrentResult
}

func (s *graphSimulation) applyBulkAction(t *rapid.T) {
	request := BulkRequest{
		Action: drawOneOf(t, "action", ticket.ActionRetry, ticket.ActionCancel, ticket.ActionDelete),
		Task:   drawOneOf(t, "task", plainTask, workflowTask, coalescedTask),
		Status: drawOneOf(t, "status", ticket.Statuses...),
	}
	for _, node := range s.listNodes(func(node *graphNode) bool { return request.Action == ticket.ActionDelete && !node.record.IsStep }) {
		node.isDeleteRequested = node.isDeleteRequested || (node.record.TaskName == request.Task && node.record.Status == request.Status)
	}
	_, err := s.queue.ApplyBulk(t.Context(), request)
	require.NoError(t, err)
	s.observeTickets(t)
}

// runTimerService makes one iteration of the timer service.
func (s *graphSimulation) runTimerService(t *rapid.T) {
	result := s.queue.runTimers()
	s.observeTickets(t)
	for isStarted := result.HasWorkflows; isStarted; {
		var err error
		if isStarted, err = s.queue.StartWorkflow(t.Context()); isStarted {
			s.observeTickets(t)
		}
		require.NoError(t, err)
	}
	if result.HasBlobWork {
		s.drainBlobWork(t)
	}
}

// abandonWorkflowClaim is a timer service that crashes between the two scripts of StartWorkflow.
func (s *graphSimulation) abandonWorkflowClaim(t *rapid.T) {
	_, err := s.queue.runScript(t.Context(), "claim_workflow", workflowOwnerID+s.newToken())
	require.NoError(t, err)
	s.observeTickets(t)
}

func (s *graphSimulation) advanceClock(t *rapid.T) {
	s.moveClock(drawOneOf(t, "minutes", 1, 1, graphLeaseMinutes))
	s.runTimerService(t)
}

func (s *graphSimulation) moveClock(minutes int) {
	s.model.now += minutes
	s.queue.setClockWithoutOutage(s.model.now)
	s.queue.publishTasks(nil)
}
