package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestBundledJobTransfersFilesThroughS3(t *testing.T) {
	t.Parallel()
	store := harness.StartBlobBucket(t)
	store.S3.Put("job_1.zip", buildZip(t, newRunScriptEntry(`touch scratch; cp -R "$1/." "$WORKAHOLIC_OUTPUT_DIR"`)))
	p := harness.New(t, harness.Setup{
		Config:   store.Config(store.S3.Config(nil)),
		Worklist: `{"job": {"execFile": "run.sh", "args": ["{inputDir}"], "files": true, "bundle": {"name": "job", "version": "1"}}}`,
	})
	p.StartUp()
	for _, contents := range []map[string]string{{"a": "1", "b": "22"}, {"empty": ""}} {
		assertOutputFiles(t, p, p.WaitForSuccess(submitWithInputFiles(p, "job", contents)).Ticket, contents)
	}
}

func TestReleasedThinWorkerGetsNoJobWithFiles(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Config:   harness.NewBlobDirectory(t).Config(nil),
		Worklist: `{"echo": {"execFile": "echo"}, "list": {"execFile": "ls", "args": ["{inputDir}"], "files": true}}`,
	})
	p.StartThinFront("*")
	old := harness.New(t, harness.Setup{Worklist: `{"echo": {"execFile": "echo"}, "list": {"execFile": "true"}}`})
	old.UseReleasedBinary()
	old.StartThin(p.URL, harness.WorkToken).WaitForWorkers(1)
	harness.WaitUntil(t, "the released worker's tasks", func() bool { return p.GetTask("list").Name != "" })
	p.WithCredential(harness.WorkToken).Post("/api/worker/publish", `{"source": "newer", "tasks": {"list": {"files": {"maxBytes": 100}}}}`)

	ticket := submitWithInputFiles(p, "list", map[string]string{"a": "1"})
	for range 3 {
		p.RunJob("echo")
	}
	p.StartThinBoss()
	record := p.WaitForSuccess(ticket)
	assert.Equal(t, "a\n", record.Stdout)
	assert.Equal(t, 1, record.Number)
}
