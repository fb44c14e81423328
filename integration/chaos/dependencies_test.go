package chaos

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"workaholic/internal/api"
	"workaholic/internal/ticket"
)

const (
	graphTask        = "process"
	graphJobDuration = 50 * time.Millisecond
	batchNamePrefix  = "job" // precedes a job's first argument in its name
)

// graphStep is a step of workflowTask, and a job of a dependent batch.
type graphStep struct {
	Name      string       `json:"name"`
	TaskName  string       `json:"taskName"`
	Argument  []string     `json:"argument"`
	DependsOn []string     `json:"dependsOn,omitempty"`
	RunIf     ticket.RunIf `json:"runIf,omitzero"`
}

// Only the first step fails. A step's job is named after its run's, with the step's name as a suffix.
var graphSteps = []graphStep{
	{"a", graphTask, []string{"{job}a", "{seconds}", "{failures}", "1"}, nil, ""},
	{"b", graphTask, []string{"{job}b", "{seconds}", "0", "1"}, []string{"a"}, ""},
	{"c", graphTask, []string{"{job}c", "0", "0", "1"}, []string{"b"}, ticket.RunIfFailure},
	{"d", graphTask, []string{"{job}d", "0", "0", "1"}, []string{"a", "b"}, ticket.RunIfAlways},
}

// buildWorkflowEntry returns the worklist entry of workflowTask, which takes the arguments of every other job.
func buildWorkflowEntry() map[string]any {
	return map[string]any{
		"arguments": []map[string]string{{"name": "job"}, {"name": "seconds"}, {"name": "failures"}, {"name": "lines"}},
		"steps":     graphSteps,
	}
}

// drawGraphFailureCount selects between success, success in a retry, and failure.
func (g *jobGenerator) drawGraphFailureCount() int {
	return []int{0, 1, policies[graphTask].RetryCount + 1}[g.random.IntN(3)]
}

func (g *jobGenerator) newWorkflowRun() []api.Job {
	return []api.Job{g.newJob(workflowTask, graphJobDuration, g.drawGraphFailureCount())}
}

// newDependentJobs returns a batch with the dependencies of graphSteps.
func (g *jobGenerator) newDependentJobs() (jobs []api.Job) {
	namesByStep := map[string]string{}
	failureCount := g.drawGraphFailureCount()
	for _, step := range graphSteps {
		job := g.newJob(graphTask, graphJobDuration, failureCount)
		job.Name, job.RunIf = batchNamePrefix+job.Argument[0], step.RunIf
		for _, dependency := range step.DependsOn {
			job.DependsOn = append(job.DependsOn, namesByStep[dependency])
		}
		namesByStep[step.Name], failureCount = job.Name, 0
		jobs = append(jobs, job)
	}
	return jobs
}

// recordGraph adds the dependencies or the steps of job to its result, and records each step as a job. l.mu must be held.
func (l *loadGenerator) recordGraph(job api.Job, result *SubmitResult) {
	result.RunIf = job.RunIf
	for _, name := range job.DependsOn {
		result.DependsOn = append(result.DependsOn, name[len(batchNamePrefix):])
	}
	if job.TaskName != workflowTask {
		return
	}
	run := job.Argument[0]
	for _, step := range graphSteps {
		stepResult := SubmitResult{Task: step.TaskName, OutputLines: 1, Accepted: result.Accepted, Priority: result.Priority, RunIf: step.RunIf}
		for _, dependency := range step.DependsOn {
			stepResult.DependsOn = append(stepResult.DependsOn, run+dependency)
		}
		l.results[run+step.Name] = stepResult
		result.Steps = append(result.Steps, run+step.Name)
	}
}

func TestFindDependencyViolations(t *testing.T) {
	const firstSucceeds, firstFails, secondSucceeds = "S a 1\nE a 1\n", "S a 1\nF a 1\n", "S b 1\nE b 1\n"
	for name, testCase := range map[string]struct {
		events             string
		first, second, run ticket.Reason
		expected           Rule
	}{
		"in order":                  {firstSucceeds + secondSucceeds, "", "", "", ""},
		"skipped after a failure":   {firstFails, ticket.ReasonExit, ticket.ReasonSkipped, ticket.ReasonStep, ""},
		"overlapping":               {"S a 1\nS b 1\nE a 1\nE b 1\n", "", "", "", EarlyStart},
		"started after a failure":   {firstFails + secondSucceeds, ticket.ReasonExit, "", ticket.ReasonStep, WrongDecision},
		"skipped after a success":   {firstSucceeds, "", ticket.ReasonSkipped, "", WrongDecision},
		"run hides a failed step":   {firstFails, ticket.ReasonExit, ticket.ReasonSkipped, "", WrongRunStatus},
		"run fails without a cause": {firstSucceeds + secondSucceeds, "", "", ticket.ReasonStep, WrongRunStatus},
	} {
		observations := Observations{Events: parseEvents(t, testCase.events), SubmitResults: map[string]SubmitResult{
			"a":   {Task: graphTask},
			"b":   {Task: graphTask, DependsOn: []string{"a"}},
			"run": {Task: workflowTask, Steps: []string{"a", "b"}},
		}}
		for job, reason := range map[string]ticket.Reason{"a": testCase.first, "b": testCase.second, "run": testCase.run} {
			record := &ticket.Record{Argument: []string{job}, Status: ticket.Ended, Number: 1, Reason: ticket.ZeroToNil(reason)}
			if reason != "" {
				record.Status = ticket.Errored
			}
			observations.Records = append(observations.Records, record)
		}
		assert.ElementsMatch(t, slices.DeleteFunc([]Rule{testCase.expected}, func(rule Rule) bool { return rule == "" }),
			slices.Collect(maps.Keys(FindViolations(observations))), name)
	}
}
