package harness

import (
	"encoding/json/jsontext"
	"net/http"
	"time"

	"github.com/stretchr/testify/require"
)

// The wire types are declared independently of the product, so that renaming a field in the product fails a test.

// Job is the data field of a submit request.
type Job struct {
	Task           string   `json:"taskName"`
	Argument       []string `json:"argument,omitzero"`
	Input          any      `json:"input,omitzero"`
	InputBase64    []byte   `json:"inputBase64,omitzero"`
	DelaySeconds   float64  `json:"delaySeconds,omitzero"`
	RunAt          string   `json:"runAt,omitzero"`
	IdempotencyKey string   `json:"idempotencyKey,omitzero"`
	Domain         string   `json:"domain,omitzero"`
	Version        string   `json:"version,omitzero"`
	Priority       *int     `json:"priority,omitzero"`
	Partition      string   `json:"partition,omitzero"`

	Labels    map[string]string `json:"labels,omitzero"`
	Name      string            `json:"name,omitzero"`
	DependsOn []string          `json:"dependsOn,omitzero"`
	RunIf     string            `json:"runIf,omitzero"`
}

// Request is the body of /work/new.
type Request struct {
	Ticketing bool `json:"ticketing,omitzero"`
	Data      Job  `json:"data"`
}

// SubmitResponse is the response of /work/new.
type SubmitResponse struct {
	Result  bool   `json:"result"`
	Ticket  string `json:"ticket"`
	Skipped bool   `json:"skipped"`
	Work    Record `json:"work"`
}

// Attempt is one run of a ticket. JSON null decodes to the zero value; ExitCode is a pointer to distinguish it
// from 0.
type Attempt struct {
	Reason     string    `json:"reason"`
	Error      string    `json:"error"`
	ExitCode   *int      `json:"exitCode"`
	Signal     string    `json:"signal"`
	Stderr     string    `json:"stderr"`
	Number     int       `json:"attempt"`
	Worker     string    `json:"worker"`
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt"`
}

// Record is the response of /work/result.
type Record struct {
	Attempt
	Ticket      string         `json:"ticket"`
	TaskName    string         `json:"taskName"`
	Argument    []string       `json:"argument"`
	Status      string         `json:"status"`
	Stdout      string         `json:"stdout"`
	StdoutBytes int            `json:"stdoutBytes"`
	StderrBytes int            `json:"stderrBytes"`
	Truncated   bool           `json:"truncated"`
	Domain      string         `json:"domain"`
	Version     string         `json:"version"`
	Message     jsontext.Value `json:"message"`
	Attempts    []Attempt      `json:"attempts"`
	CreatedAt   time.Time      `json:"createdAt"`
	CPUSeconds  float64        `json:"cpuSeconds"`
	MaxRSSBytes int64          `json:"maxRssBytes"`
	WaitingFor  struct {
		Code string `json:"code"`
		Text string `json:"text"`
	} `json:"waitingFor"`
	TerminatedChildren int `json:"terminatedChildren"`

	Priority     *int   `json:"priority"`
	Partition    string `json:"partition"`
	SupersededBy string `json:"supersededBy"`
}

// PostJob posts job to /work/new and returns the response unchecked.
func (c Client) PostJob(job Job) Response {
	c.t.Helper()
	return c.Post("/work/new", Request{Ticketing: true, Data: job})
}

// SubmitJob submits job, requires that it is accepted, and returns its ticket.
func (c Client) SubmitJob(job Job) string {
	c.t.Helper()
	response := Decode[SubmitResponse](c.PostJob(job))
	require.True(c.t, response.Result)
	require.NotEmpty(c.t, response.Ticket)
	return response.Ticket
}

// Submit is like SubmitJob for a job that has only a task and arguments.
func (c Client) Submit(task string, argument ...string) string {
	c.t.Helper()
	return c.SubmitJob(Job{Task: task, Argument: argument})
}

// GetStatus returns the status of ticket, or "" if the ticket is unknown.
func (c Client) GetStatus(ticket string) string {
	c.t.Helper()
	return Decode[string](c.Get("/work/status?ticket=" + ticket))
}

// WaitForStatus waits until ticket has status.
func (c Client) WaitForStatus(ticket, status string) {
	c.t.Helper()
	WaitForValue(c.t, "the ticket's status", status, func() string { return c.GetStatus(ticket) })
}

// GetRecord returns the current record of ticket.
func (c Client) GetRecord(ticket string) Record {
	c.t.Helper()
	return Decode[Record](c.Get("/work/result?ticket=" + ticket))
}

// WaitForResult waits until ticket has finished and returns its record. It retries while the front or Redis is
// unavailable.
func (c Client) WaitForResult(ticket string) (record Record) {
	c.t.Helper()
	finished := pollUntil(func() bool {
		response, err := c.TrySend(http.MethodGet, "/work/result?wait=2&ticket="+ticket, "")
		if err != nil || response.Status == http.StatusServiceUnavailable {
			return false
		}
		record = Decode[Record](response)
		return record.Status == "end" || record.Status == "error"
	})
	require.True(c.t, finished, "timed out waiting for the ticket to finish: %+v", record)
	return record
}

// WaitForSuccess is like WaitForResult, and requires the status "end".
func (c Client) WaitForSuccess(ticket string) Record {
	c.t.Helper()
	record := c.WaitForResult(ticket)
	require.Equal(c.t, "end", record.Status, "%s: %s\n%s", record.Reason, record.Error, record.Stderr)
	return record
}

// WaitForFailure is like WaitForResult, and requires the status "error" with reason.
func (c Client) WaitForFailure(ticket, reason string) Record {
	c.t.Helper()
	record := c.WaitForResult(ticket)
	require.Equal(c.t, "error "+reason, record.Status+" "+record.Reason, record.Error)
	require.NotEmpty(c.t, record.Error)
	return record
}

// RunJob submits a job, requires that it succeeds, and returns its record.
func (c Client) RunJob(task string, argument ...string) Record {
	c.t.Helper()
	return c.WaitForSuccess(c.Submit(task, argument...))
}

// PostBatch posts jobs to /work/batch and returns the response unchecked.
func (c Client) PostBatch(jobs []Job, headers ...string) Response {
	c.t.Helper()
	return c.Post("/work/batch", map[string]any{"ticketing": true, "data": jobs}, headers...)
}

// SubmitBatch submits jobs, requires that they are accepted, and returns their tickets.
func (c Client) SubmitBatch(jobs []Job, headers ...string) []string {
	c.t.Helper()
	tickets := Decode[struct {
		Tickets []string `json:"tickets"`
	}](c.PostBatch(jobs, headers...)).Tickets
	require.Len(c.t, tickets, len(jobs))
	return tickets
}
