package queue

import (
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

func TestFailureAndLostWorkerStrandNoDependent(t *testing.T) {
	f := newGraphFixture(t)
	failed, lost := f.submitJob("a"), f.submitJob("a")
	dependents := []uuid.UUID{f.submitDependent("", failed), f.submitDependent("", lost), f.submitDependent(ticket.RunIfAlways, failed, lost)}
	f.finishJob(f.claimNextJob(), failedOutcome)
	require.Equal(t, lost, f.claimNextJob().Ticket)
	f.setClockWithoutOutage(1)
	require.Equal(t, []string{"lost", "skipped", "skipped", "queue"}, f.describeStates(append([]uuid.UUID{lost}, dependents...)...))
	require.Equal(t, dependents[2], f.claimNextJob().Ticket)
}

func TestDeletingADependencyWhileItsSiblingRunsKeepsTheDependentWaiting(t *testing.T) {
	f := newGraphFixture(t)
	deleted, sibling := f.submitJob("a"), f.submitJob("a")
	dependent := f.submitDependent("", deleted, sibling)
	f.finishJob(f.claimNextJob(), succeededOutcome)
	siblingJob := f.claimNextJob()
	require.NoError(t, f.Delete(t.Context(), deleted))
	require.Nil(t, f.claimNextJob())
	f.finishJob(siblingJob, succeededOutcome)

	job := f.claimNextJob()
	require.Equal(t, dependent, job.Ticket)
	dependencies, err := f.ReadDependencies(t.Context(), job.Run, 0)
	require.NoError(t, err)
	require.JSONEq(t, `"done"`, string(dependencies[0].Result.Message))
	f.finishJob(job, succeededOutcome)
	f.requireNoTicketKeys()
}

func TestRetriedDependencyCountsOnce(t *testing.T) {
	f := newGraphFixture(t)
	retried, sibling := f.submitJob("a"), f.submitJob("a")
	dependent := f.submitDependent("", retried, sibling)
	job, siblingJob := f.claimNextJob(), f.claimNextJob()
	for _, outcome := range []protocol.Outcome{succeededOutcome, failedOutcome, succeededOutcome} {
		f.finishJob(job, outcome)
		require.Nil(t, f.claimNextJob())
		require.NoError(t, f.Retry(t.Context(), retried))
		job = f.claimNextJob()
	}
	f.finishJob(siblingJob, succeededOutcome)
	require.Nil(t, f.claimNextJob())
	f.finishJob(job, succeededOutcome)
	require.Equal(t, dependent, f.claimNextJob().Ticket)
}

func TestDeletingAnUnfinishedDependencyCountsAsItsFailure(t *testing.T) {
	f := newGraphFixture(t)
	deleted := f.submitJob("a")
	dependent, handler := f.submitDependent("", deleted), f.submitDependent(ticket.RunIfFailure, deleted)
	require.NoError(t, f.Delete(t.Context(), deleted))
	require.Equal(t, []string{"skipped"}, f.describeStates(dependent))
	require.Equal(t, handler, f.claimNextJob().Ticket)
}

func TestRetriedDependentIgnoresAResultThatWasOutdatedBeforeItsRetry(t *testing.T) {
	f := newGraphFixture(t)
	dependency := f.submitJob("a")
	dependent := f.submitDependent("", dependency)
	require.NoError(t, f.Cancel(t.Context(), dependent))
	job := f.claimNextJob()
	f.sendCommand("SET", eventBudgetKey, 0)
	f.finishJob(job, succeededOutcome)
	require.NoError(t, f.Retry(t.Context(), dependency))
	require.NoError(t, f.Retry(t.Context(), dependent))
	f.sendCommand("DEL", eventBudgetKey)

	job = f.claimNextJob()
	require.Nil(t, f.claimNextJob())
	f.finishJob(job, succeededOutcome)
	require.Equal(t, dependent, f.claimNextJob().Ticket)
}

func TestCycleThroughTheSuccessorOfAStepEndsAndExpires(t *testing.T) {
	f := newGraphFixture(t)
	f.publishTasks(map[string]*worklist.Definition{
		"a":    {ResponseTimeoutSeconds: 30, OnEnd: "flow"},
		"flow": {Steps: []worklist.Step{{Name: "only", TaskName: "a"}}},
	})
	f.submitJob("flow")
	for range maxSuccessorDepth {
		f.finishJob(f.claimNextJob(), succeededOutcome)
	}
	require.Nil(t, f.claimNextJob())
	f.requireNoTicketKeys()
}

var commandCountPattern = regexp.MustCompile(`total_commands_processed:(\d+)`)

// countCommands returns the number of Redis commands that call executes, including those of scripts.
func (f graphFixture) countCommands(call func()) int {
	f.sendCommand("CONFIG", "RESETSTAT")
	call()
	info, err := redis.String(f.sendCommand("INFO", "stats"), nil)
	require.NoError(f.t, err)
	count, err := strconv.Atoi(commandCountPattern.FindStringSubmatch(info)[1])
	require.NoError(f.t, err)
	return count
}

// requireBoundedSteps runs trigger, then the timers until nothing is due, and limits the commands of each call.
func (f graphFixture) requireBoundedSteps(maxCommandCount int, trigger func()) {
	require.LessOrEqual(f.t, f.countCommands(trigger), maxCommandCount)
	for sleep := time.Duration(0); sleep == 0; {
		require.LessOrEqual(f.t, f.countCommands(func() { sleep = f.runTimers().Sleep }), maxCommandCount)
	}
}

// submitLargeGraph submits jobCount jobs. getDependencies selects each one's dependencies from the earlier jobs.
func (f graphFixture) submitLargeGraph(jobCount int, getDependencies func(earlier []ticket.Dependency) []ticket.Dependency) []ticket.Submission {
	var jobs []ticket.Submission
	var earlier []ticket.Dependency
	for i := range jobCount {
		jobs = append(jobs, ticket.Submission{ID: uuid.New(), Task: "a", KeepRecord: true, DependsOn: getDependencies(slices.Clip(earlier))})
		earlier = append(earlier, ticket.Dependency{ID: jobs[i].ID, Name: strconv.Itoa(i)})
	}
	require.NoError(f.t, f.Submit(f.t.Context(), jobs))
	return jobs
}

func TestWideFanInCompletesInBoundedSteps(t *testing.T) {
	const width, maxFinishCommandCount, maxDeleteCommandCount = 600, 60, 400
	f := newGraphFixture(t)
	jobs := f.submitLargeGraph(width+1, func(earlier []ticket.Dependency) []ticket.Dependency {
		if len(earlier) < width {
			return nil
		}
		return earlier
	})
	for _, expected := range jobs {
		job := f.claimJob(uuid.NewString(), "", "a")
		require.Equal(t, expected.ID, job.Ticket)
		require.LessOrEqual(t, f.countCommands(func() { f.finishJob(job, succeededOutcome) }), maxFinishCommandCount)
	}
	f.requireBoundedSteps(maxDeleteCommandCount, func() { require.NoError(t, f.Delete(t.Context(), jobs[width].ID)) })
	f.requireNoTicketKeys()
}

func TestDeepSkipCascadeAndItsRetryCompleteInBoundedSteps(t *testing.T) {
	const depth, maxCommandCount = 1000, 3000
	f := newGraphFixture(t)
	jobs := f.submitLargeGraph(depth, func(earlier []ticket.Dependency) []ticket.Dependency { return earlier[max(len(earlier)-1, 0):] })
	root, leaf := jobs[0].ID, jobs[depth-1].ID
	f.requireBoundedSteps(maxCommandCount, func() { require.NoError(t, f.Cancel(t.Context(), root)) })
	require.Equal(t, []string{"skipped"}, f.describeStates(leaf))
	f.requireBoundedSteps(maxCommandCount, func() { require.NoError(t, f.Retry(t.Context(), root)) })
	require.Equal(t, []string{"queue"}, f.describeStates(leaf))
	f.finishJob(f.claimNextJob(), failedOutcome)
	f.processEvents()
	f.requireNoTicketKeys()
}
