package harness

import (
	"encoding/json/jsontext"
	"net/http"
	"net/url"
	"strings"

	"github.com/stretchr/testify/require"
)

// RemoteJob is a job in a poll response of the Conductor API.
type RemoteJob struct {
	TaskID     string         `json:"taskId"`
	Ticket     string         `json:"workflowInstanceId"`
	Task       string         `json:"taskType"`
	InputData  jsontext.Value `json:"inputData"`
	OutputData jsontext.Value `json:"outputData"`
	RetryCount int            `json:"retryCount"`
	PollCount  int            `json:"pollCount"`
	Lease      int            `json:"responseTimeoutSeconds"`
}

// FormatResult returns the JSON body of a report with status. Each of fields has the form `"name": value`.
func (j RemoteJob) FormatResult(status string, fields ...string) string {
	body := `{"taskId": "` + j.TaskID + `", "workflowInstanceId": "` + j.Ticket + `", "status": "` + status + `"`
	return strings.Join(append([]string{body}, fields...), ", ") + "}"
}

// Poll sends a batch poll for task with a query string.
func (c Client) Poll(task, query string) []RemoteJob {
	c.t.Helper()
	return Decode[[]RemoteJob](c.Get("/api/tasks/poll/batch/" + url.PathEscape(task) + "?" + query))
}

// WaitForRemoteJob waits for a job in a single long poll, so it also verifies that the poll is woken up.
func (c Client) WaitForRemoteJob(task string) RemoteJob {
	c.t.Helper()
	jobs := c.Poll(task, "workerid=tester&timeout=40000")
	require.Len(c.t, jobs, 1)
	return jobs[0]
}

// ReportResult reports status for job and requires that the report is applied.
func (c Client) ReportResult(job RemoteJob, status string, fields ...string) {
	c.t.Helper()
	response := c.Post("/api/tasks", job.FormatResult(status, fields...))
	require.Equal(c.t, http.StatusOK, response.Status, response.Body)
	require.Equal(c.t, job.TaskID, response.Body)
	require.Empty(c.t, response.Header.Get("X-Report-Ignored"))
}
