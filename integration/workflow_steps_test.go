package integration

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// stepsWorklist defines the workflows of the tests. The task "gate" runs until the file that its argument names
// has content, and exits with that as its code.
const stepsWorklist = `{
  "echo":   {"execFile": "echo"},
  "cat":    {"execFile": "cat"},
  "gate":   {"execFile": "./gate.sh", "arguments": [{"name": "path", "pattern": "[a-z]+"}]},
  "remote": {"remote": true},
  "small":  {"execFile": "sh", "args": ["-c", "cat $WORKAHOLIC_INPUT_DIR/a.txt"], "files": {"maxSize": 10}},
  "large":  {"execFile": "sh", "args": ["-c", "cat $WORKAHOLIC_INPUT_DIR/a.txt"], "files": true},
  "failing": {"execFile": "false", "onError": "reading"},
  "chain": {"arguments": [{"name": "path"}], "steps": [
    {"name": "first",   "taskName": "echo", "argument": ["{path}"]},
    {"name": "gate",    "taskName": "gate", "argument": ["{path}"], "dependsOn": ["first"]},
    {"name": "last",    "taskName": "echo", "dependsOn": ["first", "gate"]},
    {"name": "rescue",  "taskName": "echo", "dependsOn": ["gate"], "runIf": "failure"},
    {"name": "cleanup", "taskName": "echo", "dependsOn": ["gate"], "runIf": "always"}]},
  "reading":  {"steps": [{"name": "a", "taskName": "cat"}, {"name": "b", "taskName": "cat", "dependsOn": ["a"]}]},
  "hooked":   {"steps": [{"name": "a", "taskName": "cat"}]},
  "uploading": {"steps": [{"name": "a", "taskName": "large"}, {"name": "b", "taskName": "small"}, {"name": "c", "taskName": "echo"}]},
  "polled":   {"priority": 3, "steps": [{"name": "a", "taskName": "remote"}]},
  "repeating": {"arguments": [{"name": "tags", "repeat": true}], "steps": [{"name": "a", "taskName": "echo", "argument": ["{tags}={tags}"]}]},
  "limited":  {"concurrentExecLimit": 1, "arguments": [{"name": "path"}], "steps": [{"name": "a", "taskName": "gate", "argument": ["{path}"]}]},
  "replacing": {"partition": {"limit": 1, "onConflict": "replace"}, "arguments": [{"name": "path"}],
    "steps": [{"name": "a", "taskName": "gate", "argument": ["{path}"]}]},
  "timed": {"timeoutSeconds": 0.3, "steps": [{"name": "a", "taskName": "gate", "argument": ["never"]},
    {"name": "b", "taskName": "echo", "dependsOn": ["a"], "runIf": "always"}]},
  "ended":   {"execFile": "cat"},
  "errored": {"execFile": "cat"},
  "notifying": {"onEnd": "ended", "onError": "errored", "arguments": [{"name": "path"}],
    "steps": [{"name": "a", "taskName": "gate", "argument": ["{path}"]}, {"name": "b", "taskName": "echo"}]}
}`

const (
	chainRunning   = "first:end gate:assigned last:queue rescue:queue cleanup:queue"
	chainSucceeded = "first:end gate:end last:end rescue:skipped cleanup:end"
	chainFailed    = "first:end gate:exit last:skipped rescue:end cleanup:end"
)

// stepsProject is a project with stepsWorklist.
type stepsProject struct {
	*harness.Project
	t *testing.T
}

func newStepsProject(t *testing.T, setup harness.Setup) stepsProject {
	setup.Worklist = stepsWorklist
	setup.Scripts = map[string]string{"gate.sh": `until [ -s "$1" ]; do sleep 0.02; done; exit "$(cat "$1")"`}
	p := harness.New(t, setup)
	if setup.Redis != nil {
		p.Configure(harness.Config{"storage.directory": p.Path("blobs")})
	}
	return stepsProject{p, t}
}

// runSubtest runs test in parallel with the project's other subtests.
func (p stepsProject) runSubtest(name string, test func(*testing.T, stepsProject)) {
	p.t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t, stepsProject{p.WithTest(t), t})
	})
}

type stepSummary struct {
	Name   string `json:"name"`
	Ticket string `json:"ticket"`
	Status string `json:"status"`
	Reason string `json:"reason"`
}

func listRunSteps(client harness.Client, run string) []stepSummary {
	return harness.Decode[struct {
		Steps []stepSummary `json:"steps"`
	}](client.Get("/work/result?ticket=" + run)).Steps
}

// formatSteps returns the name of each step of run with its failure reason, or else its status.
func (p stepsProject) formatSteps(run string) string {
	var states []string
	for _, step := range listRunSteps(p.Client, run) {
		states = append(states, step.Name+":"+cmp.Or(step.Reason, step.Status))
	}
	return strings.Join(states, " ")
}

func (p stepsProject) waitForSteps(run, expected string) []stepSummary {
	p.t.Helper()
	harness.WaitForValue(p.t, "the steps", expected, func() string { return p.formatSteps(run) })
	return listRunSteps(p.Client, run)
}

func (p stepsProject) listStepRecords(run string) (records []harness.Record) {
	for _, step := range listRunSteps(p.Client, run) {
		records = append(records, p.GetRecord(step.Ticket))
	}
	require.NotEmpty(p.t, records)
	return records
}

func TestWorkflowRunControlsItsSteps(t *testing.T) {
	t.Parallel()
	p := newStepsProject(t, harness.Setup{Config: harness.Config{"worker.number": 2}})
	p.StartUp()

	p.runSubtest("steps run in order and a skipped one is no failure", func(t *testing.T, p stepsProject) {
		run := p.Submit("chain", "ordered")
		p.waitForSteps(run, chainRunning)
		assert.Equal(t, "assigned", p.GetStatus(run))
		p.WriteFile("ordered", "0")
		p.WaitForSuccess(run)
		assert.Equal(t, chainSucceeded, p.formatSteps(run))
		assert.Equal(t, "ordered\n", p.listStepRecords(run)[0].Stdout)
	})
	p.runSubtest("retry reruns the failed and skipped steps", func(t *testing.T, p stepsProject) {
		p.WriteFile("retried", "3")
		run := p.Submit("chain", "retried")
		assert.Contains(t, p.WaitForFailure(run, "step").Error, `its step "gate" failed`)
		assert.Equal(t, chainFailed, p.formatSteps(run))
		before := p.listStepRecords(run)
		assert.Equal(t, http.StatusConflict, p.PostAction("retry", before[1].Ticket).Status)
		p.WriteFile("retried", "0")
		p.PostAction("retry", run).RequireOK()
		p.WaitForSuccess(run)
		assert.Equal(t, "first:end gate:end last:end rescue:end cleanup:end", p.formatSteps(run))
		assert.Equal(t, before[0], p.listStepRecords(run)[0])
	})
	p.runSubtest("cancel stops every step and retry resumes", func(t *testing.T, p stepsProject) {
		run := p.Submit("chain", "cancelled")
		p.waitForSteps(run, chainRunning)
		p.PostAction("cancel", run).RequireOK()
		p.WaitForFailure(run, "cancelled")
		assert.Equal(t, "first:end gate:cancelled last:cancelled rescue:cancelled cleanup:cancelled", p.formatSteps(run))
		p.WriteFile("cancelled", "0")
		p.PostAction("retry", run).RequireOK()
		p.WaitForSuccess(run)
		assert.Equal(t, chainSucceeded, p.formatSteps(run))
	})
	p.runSubtest("delete removes every step", func(t *testing.T, p stepsProject) {
		run := p.Submit("chain", "deleted")
		steps := p.waitForSteps(run, chainRunning)
		p.PostAction("delete", run).RequireOK()
		for _, step := range append(steps, stepSummary{Ticket: run}) {
			harness.WaitForValue(t, "the status code", http.StatusNotFound, func() int { return p.Get("/work/result?ticket=" + step.Ticket).Status })
		}
	})
	p.runSubtest("timeoutSeconds ends the run", func(t *testing.T, p stepsProject) {
		run := p.Submit("timed")
		p.WaitForFailure(run, "timeout")
		assert.Contains(t, []string{"a:cancelled b:cancelled", ""}, p.formatSteps(run))
	})
	p.runSubtest("concurrentExecLimit counts runs and priority orders them", func(t *testing.T, p stepsProject) {
		first := p.Submit("limited", "firstrun")
		p.waitForSteps(first, "a:assigned")
		p.WriteFile("laterrun", "0")
		low := p.Submit("limited", "laterrun")
		high := p.SubmitJob(harness.Job{Task: "limited", Argument: []string{"laterrun"}, Priority: new(1)})
		p.WaitForBlockReason(high, "concurrency_limit")
		assert.Empty(t, p.formatSteps(high))
		p.WriteFile("firstrun", "0")
		assert.False(t, p.WaitForSuccess(low).StartedAt.Before(p.WaitForSuccess(high).FinishedAt))
	})
	p.runSubtest("a new run replaces the running one of its partition", func(t *testing.T, p stepsProject) {
		old := p.SubmitJob(harness.Job{Task: "replacing", Argument: []string{"never"}, Partition: "eu"})
		p.waitForSteps(old, "a:assigned")
		p.WriteFile("replacement", "0")
		replacement := p.SubmitJob(harness.Job{Task: "replacing", Argument: []string{"replacement"}, Partition: "eu"})
		assert.Equal(t, replacement, p.WaitForFailure(old, "superseded").SupersededBy)
		assert.Equal(t, "a:cancelled", p.formatSteps(old))
		p.WaitForSuccess(replacement)
	})
	p.runSubtest("onEnd and onError get the record of the run", func(t *testing.T, p stepsProject) {
		for exitCode, successor := range []string{"ended", "errored"} {
			p.WriteFile(successor, strconv.Itoa(exitCode))
			run := p.Submit("notifying", successor)
			p.WaitForResult(run)
			successors := p.ListRecords("task=" + successor)
			require.Len(t, successors, 1)
			input := p.WaitForSuccess(successors[0].Ticket).Stdout
			assert.Contains(t, input, run)
			assert.Contains(t, input, listRunSteps(p.Client, run)[0].Ticket)
		}
	})
	p.runSubtest("a workflow is an onError target", func(t *testing.T, p stepsProject) {
		failed := p.Submit("failing")
		p.WaitForFailure(failed, "exit")
		runs := p.ListRecords("task=reading")
		require.Len(t, runs, 1)
		p.WaitForSuccess(runs[0].Ticket)
		for _, step := range p.listStepRecords(runs[0].Ticket) {
			assert.Contains(t, step.Stdout, failed)
		}
	})
	p.runSubtest("a hook passes its body to the steps", func(t *testing.T, p stepsProject) {
		for _, body := range []string{`{"ref": "main"}`, strings.Repeat("x", 900_000)} {
			run := harness.Decode[harness.SubmitResponse](p.Post("/hooks/hooked", body)).Ticket
			p.WaitForSuccess(run)
			assert.Equal(t, body, p.listStepRecords(run)[0].Stdout)
		}
	})
	p.runSubtest("steps inherit all but the partition", func(t *testing.T, p stepsProject) {
		run := harness.Decode[harness.SubmitResponse](p.Post("/work/new",
			`{"ticketing": true, "data": {"taskName": "polled", "domain": "eu", "partition": "acme", "labels": {"customer": "acme"}}}`)).Ticket
		step := p.waitForSteps(run, "a:queue")[0].Ticket
		record := p.GetRecord(step)
		assert.Equal(t, []any{new(3), "eu", ""}, []any{record.Priority, record.Domain, record.Partition})
		assert.Equal(t, map[string]any{"customer": "acme"}, harness.Decode[map[string]any](p.Get("/work/result?ticket=" + step))["labels"])
		assert.Equal(t, "eu", p.GetRecord(run).Domain)
		assert.Equal(t, http.StatusBadRequest, p.Get("/api/tasks/poll/polled").Status)
		jobs := p.Poll("remote", "domain=eu")
		require.Len(t, jobs, 1)
		p.ReportResult(jobs[0], "COMPLETED")
		p.WaitForSuccess(run)
	})
	p.runSubtest("uploaded files reach the steps within their smallest maxSize", func(t *testing.T, p stepsProject) {
		upload := func(task, content string) harness.Response {
			return postFormParts(p.Client, "/work/new", formatFieldPart("ticketing", "true"),
				formatFieldPart("data", fmt.Sprintf(`{"taskName": %q}`, task)), formatFilePart("a.txt", content))
		}
		run := harness.Decode[harness.SubmitResponse](upload("uploading", "0123456789")).Ticket
		p.WaitForSuccess(run)
		for _, step := range p.listStepRecords(run)[:2] {
			assert.Equal(t, "0123456789", step.Stdout)
		}
		assert.Equal(t, http.StatusRequestEntityTooLarge, upload("uploading", "0123456789a").Status)
		assert.Contains(t, upload("hooked", "a").RequireError(http.StatusBadRequest, "bad_request"), "one of its steps")
	})
	p.runSubtest("arguments are checked for each step at submit", func(t *testing.T, p stepsProject) {
		assert.Equal(t, "a=a b=b\n", p.listStepRecords(p.RunJob("repeating", "a", "b").Ticket)[0].Stdout)
		for expected, job := range map[string]harness.Job{
			`step "gate": argument 1 (path) must match`: {Task: "chain", Argument: []string{"A"}},
			"too many arguments":                        {Task: "hooked", Argument: []string{"a"}},
			"argument 1 expands to 140001 bytes":        {Task: "repeating", Argument: []string{strings.Repeat("a", 70_000)}},
			"its arguments expand to more than 1 MiB":   {Task: "repeating", Argument: slices.Repeat([]string{strings.Repeat("a", 60_000)}, 10)},
		} {
			assert.Contains(t, p.PostJob(job).RequireError(http.StatusBadRequest, "bad_arguments"), expected)
		}
	})
	p.runSubtest("a workflow needs no executable or worker", func(t *testing.T, p stepsProject) {
		mustRun(t, p.Project, "check")
		assert.Zero(t, p.GetTask("chain").Workers)
		assert.Regexp(t, `chain +path +active {9,}\d`, mustRun(t, p.Project, "tasks"))
		page := p.Get("/?search=chain").Body
		assert.Contains(t, page, ">Workflow<")
		assert.NotContains(t, page, ">No worker<")
	})
}
