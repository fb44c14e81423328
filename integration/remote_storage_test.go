package integration

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestRemoteJobKeepsLargeValuesThroughAStoreOutage(t *testing.T) {
	t.Parallel()
	store := harness.NewBlobDirectory(t)
	p := harness.New(t, harness.Setup{Worklist: `{"remote": {"remote": true}}`, Config: store.Config(nil)})
	p.StartUp()
	text := strings.Repeat("x", 100<<10)
	message := `{"text":"` + text + `"}`
	ticket := p.SubmitJob(harness.Job{Task: "remote", Input: text})
	require.Len(t, store.ListBlobs(), 1)

	p.ReportResult(p.WaitForRemoteJob("remote"), "IN_PROGRESS", `"outputData": `+message, `"callbackAfterSeconds": 0`)
	job := p.WaitForRemoteJob("remote")
	assert.Contains(t, string(job.InputData), text)
	assert.JSONEq(t, message, string(job.OutputData))

	fields := []string{`"outputData": ` + message, `"logs": [{"log": "` + text + `"}]`}
	store.Stop()
	for _, path := range []string{"/api/tasks", "/api/tasks/update-v2"} {
		p.Post(path, job.FormatResult("COMPLETED", fields...)).RequireError(http.StatusServiceUnavailable, "storage_unavailable")
	}
	assert.Equal(t, "assigned", p.GetStatus(ticket))
	store.Start()
	p.ReportResult(job, "COMPLETED", fields...)

	record := p.WaitForSuccess(ticket)
	assert.JSONEq(t, message, string(record.Message))
	assert.Equal(t, text+"\n", record.Stdout, "stdout must have the log once")
	finished := harness.Decode[harness.RemoteJob](p.Get("/api/tasks/" + job.TaskID))
	assert.Contains(t, string(finished.InputData), text)
	assert.JSONEq(t, message, string(finished.OutputData))
}
