package integration

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// formatPythonReport returns a report with the fields and the separators of Conductor's Python SDK.
func formatPythonReport(job harness.RemoteJob, status, outputData string) string {
	return `{"workflowInstanceId": "` + job.Ticket + `", "taskId": "` + job.TaskID + `", "workerId": "tester", "status": "` + status +
		`", "outputData": ` + outputData + `, "logs": [{"log": "line \udc80", "taskId": "` + job.TaskID + `", "createdTime": 1}]}`
}

func formatLargeObject(valueBytes int) string {
	return `{"a": "` + strings.Repeat("x", valueBytes) + `"}`
}

func TestUnusableRemoteReportFailsAttemptWithItsCause(t *testing.T) {
	t.Parallel()
	p, _ := startFrontWithRedis(t, remoteTaskWorklist, nil)
	// In each body, @ is the taskId.
	for _, testCase := range []struct{ body, expectedCause string }{
		{`{"taskId": "@", "status": "COMPLETED", "outputData": ` + formatLargeObject(1_500_000) + `}`, "outputData has 1500009 bytes, over the limit of 1 MiB"},
		{`{"outputData": ` + formatLargeObject(8<<20) + `, "status": "COMPLETED", "taskId": "@"}`, "the body is over the limit of 8388608 bytes"},
		{`{"taskId": "@", "status": "COMPLETED", "outputData": {"mean": NaN}}`, `"outputData" contains NaN`},
		{`{"outputData": {"a": [-Infinity]}, "status": "IN_PROGRESS", "taskId": "@"}`, `"outputData" contains Infinity`},
		{`{"outputData": [], "status": "COMPLETED", "taskId": "@"}`, "outputData must be an object"},
		{`{"taskId": "@", "status": "COMPLETED", "outputData": {"1": 1, "1": 2}}`, "duplicate"},
		{`{"taskId": "@", "status": "DONE"}`, `invalid status "DONE"`},
		{`taskId=@&status=DONE`, `invalid status "DONE"`},
		{`{"taskId": "@", "status": "COMPLETED"`, "cannot read the body as JSON"},
		{`{"taskId": "@", "status": "COMPLETED", "workflowInstanceId": "other"}`, "workflowInstanceId does not match"},
		{`{"taskId": "@", "status": "IN_PROGRESS", "callbackAfterSeconds": -1}`, "callbackAfterSeconds must be"},
		{`{"taskId": "@", "status": "FAILED", "reasonForIncompletion": "no data", "logs": "x"}`, "logs must be a list; its reasonForIncompletion: no data"},
	} {
		for path, expectedStatus := range map[string]int{"/api/tasks": http.StatusOK, "/api/tasks/update-v2": http.StatusNoContent} {
			ticket := p.Submit("external")
			response := p.Post(path, strings.Replace(testCase.body, "@", p.WaitForRemoteJob("external").TaskID, 1))
			require.Equal(t, expectedStatus, response.Status, response.Body)
			assert.Contains(t, response.Header.Get("X-Report-Ignored"), "unusable")
			if expectedStatus == http.StatusOK {
				assert.Contains(t, response.RequireError(http.StatusOK, "bad_request"), testCase.expectedCause)
			}
			record := p.WaitForFailure(ticket, "failed")
			assert.Equal(t, 1, record.Number)
			assert.Contains(t, record.Error, testCase.expectedCause)
		}
	}
}

func TestOversizedChunkedRemoteReportFailsAttempt(t *testing.T) {
	t.Parallel()
	p, _ := startFrontWithRedis(t, remoteTaskWorklist, nil)
	ticket := p.Submit("external")
	body := `{"outputData": ` + formatLargeObject(9<<20) + `, "taskId": "` + p.WaitForRemoteJob("external").TaskID + `"}`
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, p.URL+"/api/tasks", io.MultiReader(strings.NewReader(body)))
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)
	assert.Contains(t, p.WaitForFailure(ticket, "failed").Error, "the body is over the limit")
}

func TestUnusableRemoteReportFollowsRetryPolicyAndAuthorization(t *testing.T) {
	t.Parallel()
	p, _ := startFrontWithRedis(t, `{"external": {"remote": true, "retryCount": 5, "retryDelaySeconds": 0}}`, harness.Config{
		"front.password": "the-password-of-the-front",
		"front.tokens":   []harness.Config{newTokenConfig("other", "work", "other")},
	})
	ticket := p.Submit("external")
	firstJob := p.WaitForRemoteJob("external")
	report := formatPythonReport(firstJob, "COMPLETED", `{"a": NaN}`)
	p.WithCredential("other-secret").Post("/api/tasks", report).RequireError(http.StatusOK, "conflict")
	p.WithCredential("").Post("/api/tasks", formatPythonReport(firstJob, "COMPLETED", formatLargeObject(8<<20))).
		RequireError(http.StatusRequestEntityTooLarge, "too_large")
	p.Post("/api/tasks", report).RequireError(http.StatusOK, "bad_request")

	secondJob := p.WaitForRemoteJob("external")
	p.Post("/api/tasks", report).RequireError(http.StatusOK, "conflict")
	p.Post("/api/tasks/update-v2", formatPythonReport(secondJob, "FAILED_WITH_TERMINAL_ERROR", formatLargeObject(1<<20)))
	record := p.WaitForFailure(ticket, "failed")
	assert.Equal(t, 2, record.Number)
	assert.Equal(t, "line \uFFFD\n", record.Stdout)
}

func TestLoneSurrogatesInRemoteReportAreReplaced(t *testing.T) {
	t.Parallel()
	p, _ := startFrontWithRedis(t, remoteTaskWorklist, nil)
	ticket := p.Submit("external")
	job := p.WaitForRemoteJob("external")
	p.Post("/api/tasks/"+job.TaskID+"/log", `"first \ud83d"`)
	p.Post("/api/tasks/update-v2", formatPythonReport(job, "COMPLETED", `{"\udc80": "a\ud83db\ud83d\ude00", "n": 12345678901234567890}`))
	require.Equal(t, "end", p.GetStatus(ticket))
	record := p.GetRecord(ticket)
	assert.JSONEq(t, `{"\ufffd": "a\ufffdb😀", "n": 12345678901234567890}`, string(record.Message))
	assert.Contains(t, string(record.Message), "12345678901234567890") // JSONEq compares floats
	assert.Equal(t, "first \uFFFD\nline \uFFFD\n", record.Stdout)

	ticket = p.Submit("external")
	p.ReportResult(p.WaitForRemoteJob("external"), "FAILED", `"reasonForIncompletion": "no file \udcff"`)
	assert.Equal(t, "no file \uFFFD", p.WaitForFailure(ticket, "failed").Error)
}

func TestCallbackDoesNotStarveQueuedRemoteJob(t *testing.T) {
	t.Parallel()
	p, _ := startFrontWithRedis(t, remoteTaskWorklist, nil)
	firstTicket, secondTicket := p.Submit("external"), p.Submit("external")
	job := p.WaitForRemoteJob("external")
	for _, report := range []string{job.FormatResult("COMPLETED", `"extendLease": true`), job.FormatResult("IN_PROGRESS")} {
		response := p.Post("/api/tasks/update-v2", report)
		assert.Equal(t, http.StatusNoContent, response.Status)
		assert.Empty(t, response.Header.Get("X-Report-Ignored"))
	}
	assert.Equal(t, secondTicket, p.WaitForRemoteJob("external").Ticket)
	assert.Equal(t, firstTicket, p.WaitForRemoteJob("external").Ticket)
}

// remoteAttempt is the response of GET /api/tasks/{id}.
type remoteAttempt struct {
	harness.RemoteJob
	Status   string `json:"status"`
	Error    string `json:"reasonForIncompletion"`
	WorkerID string `json:"workerId"`
}

func TestGetTaskReturnsStateOfEachAttempt(t *testing.T) {
	t.Parallel()
	p, _ := startFrontWithRedis(t, `{"external": {"remote": true, "retryCount": 1, "retryDelaySeconds": 0}, "slow": {"remote": true, "timeoutSeconds": 0.1}}`,
		harness.Config{"front.password": "the-password-of-the-front", "front.tokens": []harness.Config{newTokenConfig("slow", "work", "slow")}})
	getAttempt := func(job harness.RemoteJob) remoteAttempt {
		return harness.Decode[remoteAttempt](p.Get("/api/tasks/" + job.TaskID))
	}
	ticket := p.SubmitJob(harness.Job{Task: "external", Input: map[string]int{"n": 1}})
	firstJob := p.WaitForRemoteJob("external")
	assert.Equal(t, remoteAttempt{RemoteJob: firstJob, Status: "IN_PROGRESS", WorkerID: "tester"}, getAttempt(firstJob))
	p.ReportResult(firstJob, "IN_PROGRESS", `"outputData": {"step": 1}`)
	assert.JSONEq(t, `{"step": 1}`, string(getAttempt(firstJob).OutputData))

	p.ReportResult(firstJob, "FAILED", `"reasonForIncompletion": "no data"`)
	assert.Equal(t, "FAILED", getAttempt(firstJob).Status)
	secondJob := p.WaitForRemoteJob("external")
	assert.Equal(t, "IN_PROGRESS", getAttempt(secondJob).Status)
	secondJob.TaskID, _, _ = strings.Cut(secondJob.TaskID, ".") // the format of 2.0.0
	p.ReportResult(secondJob, "COMPLETED", `"outputData": {"step":2}`)
	firstJob.PollCount, secondJob.PollCount = 0, 0
	secondJob.OutputData = []byte(`{"step":2}`)
	assert.Equal(t, remoteAttempt{RemoteJob: firstJob, Status: "FAILED", Error: "no data", WorkerID: "tester"}, getAttempt(firstJob))
	assert.Equal(t, remoteAttempt{RemoteJob: secondJob, Status: "COMPLETED", WorkerID: "tester"}, getAttempt(secondJob))

	hiddenResponse := p.WithCredential("slow-secret").Get("/api/tasks/" + firstJob.TaskID)
	p.PostAction("delete", ticket)
	deletedResponse := p.Get("/api/tasks/" + firstJob.TaskID)
	deletedResponse.RequireError(http.StatusNotFound, "unknown_ticket")
	assert.Equal(t, deletedResponse.Body, hiddenResponse.Body)
	p.Get("/api/tasks/invalid").RequireError(http.StatusBadRequest, "bad_request")

	p.Submit("external")
	cancelledJob := p.WaitForRemoteJob("external")
	p.PostAction("cancel", cancelledJob.Ticket)
	assert.Equal(t, "CANCELED", getAttempt(cancelledJob).Status)

	p.Submit("slow")
	timedOutJob := p.WaitForRemoteJob("slow")
	p.WaitForFailure(timedOutJob.Ticket, "timeout")
	assert.Equal(t, "TIMED_OUT", getAttempt(timedOutJob).Status)
}
