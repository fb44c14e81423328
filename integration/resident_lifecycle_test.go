package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestResidentProgramIsRecycled(t *testing.T) {
	t.Parallel()
	const worklist = `{
	  "twice": {EVAL, "resident": {"maxJobs": 2}},
	  "idle":  {EVAL, "resident": {"idleSeconds": 0.2}},
	  "kept":  {EVAL, "resident": true, "arguments": [{"name": "code", "pattern": ".*"}]},
	  %s}`
	p := newResidentProject(t, fmt.Sprintf(worklist, `"edited": {EVAL, "resident": true}, "removed": {EVAL, "resident": true}`))
	p.StartUp()
	kept := getResidentPID(t, p, "kept")
	first := getResidentPID(t, p, "twice")
	assert.Equal(t, first, getResidentPID(t, p, "twice"))
	assert.NotEqual(t, first, getResidentPID(t, p, "twice"))
	assert.False(t, harness.IsAlive(first))

	harness.WaitForExit(t, getResidentPID(t, p, "idle"))
	p.RunJob("idle", ":")

	edited, removed := getResidentPID(t, p, "edited"), getResidentPID(t, p, "removed")
	p.ReplaceFile("worklist.json", expandEvalExecFile(fmt.Sprintf(worklist, `"edited": {EVAL, "resident": true, "env": {"NEW": "new"}}`)))
	harness.WaitForExit(t, edited, removed)
	assert.Equal(t, "new\n", p.RunJob("edited", "echo $NEW").Stdout)
	assert.Equal(t, kept, getResidentPID(t, p, "kept"))
}

func TestResidentProgramGetsJobsOnceReady(t *testing.T) {
	t.Parallel()
	p := newResidentProject(t, `{"model": {"execFile": "./load.sh", "resident": {"ready": true, "maxJobs": 2}}, "echo": {"execFile": "echo"}}`)
	p.StartUp()
	program := p.WaitForPID("starts")
	waiting := p.Submit("model", ":")
	p.RunJob("echo")
	assert.Equal(t, "queue", p.GetStatus(waiting))

	p.WriteFile("loaded", "")
	assert.Empty(t, p.WaitForSuccess(waiting).Stdout)
	assert.Equal(t, program, getResidentPID(t, p, "model"))
	harness.WaitForValue(t, "the number of starts with no job queued", 2, func() int { return len(splitLines(p.ReadFile("starts"))) })
}

func TestIdleResidentProgramStaysStoppedUntilNextJob(t *testing.T) {
	t.Parallel()
	p := newResidentProject(t, `{"model": {"execFile": "./load.sh", "resident": {"ready": true, "idleSeconds": 0.2}}}`)
	p.StartUp()
	program := p.WaitForPID("starts")
	p.WriteFile("loaded", "")
	harness.WaitForExit(t, program)
	assert.NotEqual(t, program, getResidentPID(t, p, "model"))
	assert.Len(t, splitLines(p.ReadFile("starts")), 2)
	assert.NotContains(t, p.ReadLogs(), "cannot reach the queue")
}

func TestResidentProgramThatNeverBecomesReadyBacksOff(t *testing.T) {
	t.Parallel()
	p := newResidentProject(t, `{"model": {"execFile": "./broken.sh", "resident": {"ready": true}}, "echo": {"execFile": "echo"}}`)
	p.WriteScript("broken.sh", `[ -e loaded ] && exec ./load.sh; date +%s%3N >>failures; echo no weights >&2; exit 4`)
	p.StartUp()
	waiting := p.Submit("model", ":")
	harness.WaitUntil(t, "six starts", func() bool { return strings.Count(p.ReadFile("failures"), "\n") >= 6 })
	var fifth, sixth int
	_, err := fmt.Sscan(strings.Join(splitLines(p.ReadFile("failures"))[4:], " "), &fifth, &sixth)
	assert.NoError(t, err)
	assert.GreaterOrEqual(t, sixth-fifth, 800, "milliseconds")
	p.RunJob("echo")
	assert.Contains(t, p.Get("/work/result?ticket="+waiting).Body, "whose resident program is ready")
	assert.Contains(t, p.ReadLogs(), "no weights")
	assert.Contains(t, p.ReadLogs(), "exited with code 4")

	p.WriteFile("loaded", "")
	assert.Equal(t, 1, p.WaitForSuccess(waiting).Number)
}

func TestBundleAndContainerPersistForResidentProgramLifetime(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	for _, version := range []string{"1", "2"} {
		store.Put("job_"+version+".zip", buildZip(t, newRunScriptEntry("#!/bin/sh\nversion="+version+"\necho '{\"ready\": true}'\n"+residentEvalScript)))
	}
	const bundled = `"execFile": "run.sh", "bundle": {"name": "job", "version": "1", "versions": "\\d"}, "resident": {"ready": true}`
	h := newContainerHost(t, harness.Setup{Config: store.Config(nil), Worklist: `{
	  "job": {` + bundled + `}, "container": {` + bundled + `, "container": {IMAGE}}, "other": {` + bundled + `, "container": {IMAGE}}, "echo": {"execFile": "echo"}}`})
	boss := h.StartUp()
	const appendVersion = "echo $version >>jobs; cat jobs"
	for _, expected := range []string{"1\n", "1\n1\n"} {
		for _, task := range []string{"job", "container", "other"} {
			h.RunJob("echo")
			assert.Equal(t, expected, h.RunJob(task, appendVersion).Stdout, task)
		}
	}
	assert.NotContains(t, h.ReadLogs(), "died outside a job")
	assert.Equal(t, "2\n", h.WaitForSuccess(submitVersion(h.Project, "2", appendVersion)).Stdout)
	h.WaitForFailure(h.Submit("container", "exit 3"), "exit")
	assert.Equal(t, "1\n", h.RunJob("container", appendVersion).Stdout)
	assert.Equal(t, "1\n1\n1\n", h.RunJob("other", appendVersion).Stdout)
	assert.Len(t, h.listContainers(), 2)
	boss.Stop()
	h.assertCleanedUp()
}
