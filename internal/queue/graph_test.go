package queue

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"workaholic/internal/apierror"
	"workaholic/internal/protocol"
	"workaholic/internal/queue/queuetest"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// graphFixture has the task "a", and the workflow "flow" with the steps first, second after first, and cleanup after both.
type graphFixture struct {
	fixture
	emptyKeys []string
}

func newGraphFixture(t *testing.T) graphFixture {
	policy := worklist.Policy{ResponseTimeoutSeconds: 30}
	f := newFixture(t, queuetest.StartRedis(t), map[string]*worklist.Definition{
		"a": {Policy: policy},
		"flow": {Policy: worklist.Policy{TimeoutSeconds: 10}, Arguments: []worklist.ArgumentRule{{Name: "x"}}, Steps: []worklist.Step{
			{Name: "first", TaskName: "a", Argument: []string{"<{x}>"}},
			{Name: "second", TaskName: "a", DependsOn: []string{"first"}},
			{Name: "cleanup", TaskName: "a", DependsOn: []string{"first", "second"}, RunIf: ticket.RunIfAlways},
		}},
	})
	id := f.submitJob("a")
	f.finishJob(f.claimJob("initial", "", "a"), succeededOutcome)
	require.NoError(t, f.Delete(t.Context(), id))
	return graphFixture{f, append(f.listPersistentKeys(), "statistics:flow", "stoppedSources")}
}

func (f graphFixture) submitDependent(runIf ticket.RunIf, dependencyIDs ...uuid.UUID) uuid.UUID {
	jobs := []ticket.Submission{{ID: uuid.New(), Task: "a", KeepRecord: true, RunIf: runIf}}
	for _, id := range dependencyIDs {
		jobs[0].DependsOn = append(jobs[0].DependsOn, ticket.Dependency{ID: id})
	}
	require.NoError(f.t, f.Submit(f.t.Context(), jobs))
	return jobs[0].ID
}

func (f graphFixture) submitWorkflow() uuid.UUID {
	job := ticket.Submission{ID: uuid.New(), Task: "flow", KeepRecord: true, Input: []byte("in"), Request: ticket.Request{Arguments: []string{"value"}}}
	require.NoError(f.t, f.Submit(f.t.Context(), []ticket.Submission{job}))
	return job.ID
}

// processEvents does what the timer service does, until nothing is due.
func (f graphFixture) processEvents() {
	for result := f.runTimers(); result.Sleep == 0 || result.HasWorkflows; result = f.runTimers() {
		for isStarted := result.HasWorkflows; isStarted; {
			var err error
			isStarted, err = f.StartWorkflow(f.t.Context())
			require.NoError(f.t, err)
		}
	}
}

func (f graphFixture) claimNextJob() *protocol.Job {
	f.processEvents()
	return f.claimJob(uuid.NewString(), "", "a")
}

func (f graphFixture) readSettledRecord(id uuid.UUID) *ticket.Record {
	f.processEvents()
	record, err := f.GetRecord(f.t.Context(), id)
	require.NoError(f.t, err)
	return record
}

// describeStates returns the reason of each failed ticket, and the status of each other.
func (f graphFixture) describeStates(ids ...uuid.UUID) (states []string) {
	for _, id := range ids {
		record := f.readSettledRecord(id)
		states = append(states, string(record.Status))
		if record.Reason != nil {
			states[len(states)-1] = string(*record.Reason)
		}
	}
	return states
}

func (f graphFixture) requireNoTicketKeys() {
	f.setClockWithoutOutage(ticketTTLMinutes + 1)
	f.processEvents()
	require.Subset(f.t, f.emptyKeys, f.listPersistentKeys())
}

func TestFailureSkipsDependentsAndRetryQueuesThemAgain(t *testing.T) {
	f := newGraphFixture(t)
	root := f.submitJob("a")
	child := f.submitDependent("", root)
	grandchild := f.submitDependent("", child)
	handler := f.submitDependent(ticket.RunIfFailure, grandchild)
	require.Contains(t, f.readSettledRecord(child).WaitingFor.Text, root.String())

	f.finishJob(f.claimNextJob(), failedOutcome)
	require.Equal(t, []string{"exit", "skipped", "skipped", "queue"}, f.describeStates(root, child, grandchild, handler))
	require.Contains(t, *f.readSettledRecord(child).Error, root.String())
	require.NoError(t, f.Retry(t.Context(), root))
	require.Equal(t, []string{"queue", "queue", "queue"}, f.describeStates(root, child, grandchild))

	for _, expected := range []uuid.UUID{handler, root, child, grandchild} {
		job := f.claimNextJob()
		require.Equal(t, expected, job.Ticket)
		f.finishJob(job, succeededOutcome)
	}
	unmet := f.submitDependent(ticket.RunIfFailure, root)
	require.Equal(t, []string{"skipped", "skipped"}, f.describeStates(unmet, f.submitDependent(ticket.RunIfFailure, unmet)))
	f.requireNoTicketKeys()
}

func TestDependentKeepsTheResultOfADeletedDependency(t *testing.T) {
	f := newGraphFixture(t)
	first := ticket.Submission{ID: uuid.New(), Task: "a", KeepRecord: true}
	jobs := []ticket.Submission{first}
	for range 250 {
		jobs = append(jobs, ticket.Submission{ID: uuid.New(), Task: "a", DependsOn: []ticket.Dependency{{ID: first.ID, Name: "first"}}})
	}
	require.NoError(t, f.Submit(t.Context(), jobs))
	f.finishJob(f.claimNextJob(), succeededOutcome)
	require.NoError(t, f.Delete(t.Context(), first.ID))

	expected := protocol.DependencyResult{Name: new("first"), Ticket: first.ID, Status: ticket.Ended, ExitCode: new(0), Message: []byte(`"done"`)}
	for range jobs[1:] {
		job := f.claimNextJob()
		require.Equal(t, 1, job.DependencyCount)
		dependencies, err := f.ReadDependencies(t.Context(), job.Run, 0)
		require.NoError(t, err)
		require.Equal(t, []protocol.Dependency{{Result: expected}}, dependencies)
		f.finishJob(job, succeededOutcome)
	}
	late := []ticket.Submission{{ID: uuid.New(), Task: "a", DependsOn: []ticket.Dependency{{ID: first.ID}}}}
	require.ErrorIs(t, f.Submit(t.Context(), late), apierror.UnknownTicket)
	f.requireNoTicketKeys()
}

func TestWorkflowRetryRerunsItsUnsuccessfulSteps(t *testing.T) {
	f := newGraphFixture(t)
	run := f.submitWorkflow()
	first := f.claimNextJob()
	require.Equal(t, []string{"<value>"}, first.Request.Unpack().Arguments)
	require.Equal(t, "in", string(first.Input))
	f.finishJob(first, failedOutcome)
	f.finishJob(f.claimNextJob(), failedOutcome)
	steps := f.readSettledRecord(run).Steps
	ids := []uuid.UUID{steps[0].Ticket, steps[1].Ticket, steps[2].Ticket}
	require.Equal(t, []string{"exit", "skipped", "exit", "step"}, f.describeStates(append(ids, run)...))
	require.ErrorIs(t, f.Retry(t.Context(), first.Ticket), apierror.ErrTicketIsStep)

	for range 2 { // the second retry is of a run that has succeeded
		require.NoError(t, f.Retry(t.Context(), run))
		for _, id := range ids {
			job := f.claimNextJob()
			require.Equal(t, id, job.Ticket)
			require.Nil(t, f.claimNextJob())
			f.finishJob(job, succeededOutcome)
		}
		require.Equal(t, []string{"end"}, f.describeStates(run))
	}
	f.requireNoTicketKeys()
}

func TestWorkflowTimeoutWaitsForItsRunningStep(t *testing.T) {
	f := newGraphFixture(t)
	run := f.submitWorkflow()
	first := f.claimNextJob()
	f.advanceClock(11 * time.Second)
	require.Equal(t, []string{"assigned"}, f.describeStates(run))
	stopReason, err := f.Renew(t.Context(), newProgress(first.Run))
	require.NoError(t, err)
	require.Equal(t, ticket.ReasonCancelled, stopReason)
	f.finishJob(first, failedOutcome)
	require.Equal(t, []string{"timeout"}, f.describeStates(run))
	require.Nil(t, f.claimNextJob())
	require.NoError(t, f.Delete(t.Context(), run))
	require.Subset(t, f.emptyKeys, f.listPersistentKeys())
}

func TestQueuedTicketKeepsItsDomainWhenItsTaskChangesKind(t *testing.T) {
	f := newGraphFixture(t)
	command := &worklist.Definition{ResponseTimeoutSeconds: 30}
	workflow := &worklist.Definition{Steps: []worklist.Step{{Name: "only", TaskName: "a"}}}
	submitBeforeEdit := func(before, after *worklist.Definition) (withDomain, withoutDomain uuid.UUID) {
		f.publishTasks(map[string]*worklist.Definition{"a": command, "edited": before})
		jobs := []ticket.Submission{{ID: uuid.New(), Task: "edited", Domain: "gpu"}, {ID: uuid.New(), Task: "edited"}}
		require.NoError(t, f.Submit(t.Context(), jobs))
		f.publishTasks(map[string]*worklist.Definition{"a": command, "edited": after})
		f.processEvents()
		return jobs[0].ID, jobs[1].ID
	}

	withDomain, withoutDomain := submitBeforeEdit(workflow, command)
	require.Equal(t, withoutDomain, f.claimJob("first", "", "edited").Ticket)
	require.Equal(t, withDomain, f.claimJob("second", "gpu", "edited").Ticket)

	withDomain, _ = submitBeforeEdit(command, workflow)
	require.Equal(t, f.readSettledRecord(withDomain).Steps[0].Ticket, f.claimJob("step", "gpu", "a").Ticket)
}

func TestRequeuedDependentKeepsItsDelay(t *testing.T) {
	f := newGraphFixture(t)
	root := f.submitJob("a")
	delayed := ticket.Submission{ID: uuid.New(), Task: "a", Delay: time.Minute, DependsOn: []ticket.Dependency{{ID: root}}}
	require.NoError(t, f.Submit(t.Context(), []ticket.Submission{delayed}))
	f.finishJob(f.claimNextJob(), failedOutcome)
	require.NoError(t, f.Retry(t.Context(), root))
	require.Equal(t, ticket.WaitingForDependency, f.readSettledRecord(delayed.ID).WaitingFor.Code)
	f.finishJob(f.claimNextJob(), succeededOutcome)
	require.Equal(t, ticket.WaitingForDelay, f.readSettledRecord(delayed.ID).WaitingFor.Code)
}

func TestSkippedDependentIsNotRequeuedBehindANewerTicket(t *testing.T) {
	f := newGraphFixture(t)
	f.publishTasks(map[string]*worklist.Definition{
		"a":      {ResponseTimeoutSeconds: 30},
		"deploy": {Partition: &worklist.Partition{OnConflict: worklist.OnConflictCoalesce}},
	})
	build := f.submitJob("a")
	older := ticket.Submission{ID: uuid.New(), Task: "deploy", DependsOn: []ticket.Dependency{{ID: build}}}
	require.NoError(t, f.Submit(t.Context(), []ticket.Submission{older}))
	f.finishJob(f.claimNextJob(), failedOutcome)
	newer := f.submitJob("deploy")
	require.NoError(t, f.Retry(t.Context(), build))
	require.Equal(t, []string{"skipped", "queue"}, f.describeStates(older.ID, newer))
}

func TestSharedTicketNamesNoDependency(t *testing.T) {
	f := newGraphFixture(t)
	f.publishTasks(map[string]*worklist.Definition{
		"a":      {ResponseTimeoutSeconds: 30},
		"shared": {Partition: &worklist.Partition{OnConflict: worklist.OnConflictSkip}},
	})
	shared := ticket.Submission{ID: uuid.New(), Task: "shared", DependsOn: []ticket.Dependency{{ID: f.submitJob("a")}}}
	require.NoError(t, f.Submit(t.Context(), []ticket.Submission{shared}))
	require.Equal(t, "it is waiting for its dependencies", f.readSettledRecord(shared.ID).WaitingFor.Text)
	f.finishJob(f.claimNextJob(), failedOutcome)
	require.Equal(t, "not run: a dependency did not succeed", *f.readSettledRecord(shared.ID).Error)
}
