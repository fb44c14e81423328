package api

import (
	"github.com/google/uuid"

	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// InfoResponse is the response of /info.
type InfoResponse struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description"`
}

// ErrorResponse is the response to every failed request. Result is always false.
type ErrorResponse struct {
	Result bool          `json:"result"`
	Code   apierror.Code `json:"code"`
	Error  string        `json:"error"`
	// JobIndex is the index of the rejected job in a batch of several jobs.
	JobIndex *int `json:"jobIndex,omitzero"`
}

// SubmitResponse is the response of /work/new and /work/batch. It has tickets only if the request set ticketing
// or a job was skipped.
type SubmitResponse struct {
	Result  bool           `json:"result"`
	Ticket  uuid.UUID      `json:"ticket,omitzero"`
	Tickets []uuid.UUID    `json:"tickets,omitzero"`
	Skipped bool           `json:"skipped,omitzero"` // nothing was enqueued, and Ticket is an older job of the partition
	Work    *ticket.Record `json:"work,omitzero"`    // set if the request waited, unless Redis became unavailable

	Outcomes []SubmitOutcome `json:"outcomes,omitzero"` // one for each job, if the request has ?outcomes=1
}

// OutputSegment is one line of /work/output?passages=1: a byte range of one attempt's stream.
type OutputSegment struct {
	Attempt        int    `json:"attempt"`
	NewAttempt     bool   `json:"restarts"` // whether Attempt differs from that of the previous segment
	Offset         int64  `json:"offset"`   // the offset of Head in the stream
	Head           []byte `json:"head"`
	TruncatedBytes int64  `json:"cut"` // the number of bytes dropped between Head and Tail
	Tail           []byte `json:"tail"`

	TruncationCause ticket.TruncationCause `json:"cause,omitzero"` // omitted for outputLimit, and if TruncatedBytes is 0

	Progress *float64 `json:"progress,omitzero"` // from 0 to 1, while the job runs and its message has one
}

// EndOffset returns the offset after the segment, at which a reader resumes.
func (s OutputSegment) EndOffset() int64 {
	return s.Offset + int64(len(s.Head)) + s.TruncatedBytes + int64(len(s.Tail))
}

// IgnoredResponse is the response to a delivery that the task's hook does not match.
type IgnoredResponse struct {
	Result  bool   `json:"result"`
	Ignored string `json:"ignored"` // the unmet rule
}

// ListResponse is the response of /work/list. Cursor is nil on the last page.
type ListResponse struct {
	Items  []*ticket.Record `json:"items"`
	Cursor *string          `json:"cursor"`
}

// TasksResponse is the response of /tasks.
type TasksResponse struct {
	Items      []Task      `json:"items"`
	LoadErrors []LoadError `json:"problems"`
}

// Task describes the definition and the state of a task.
type Task struct {
	Name                 string                  `json:"name"`
	*worklist.Definition                         // nil unless Registered
	Registered           bool                    `json:"offered"` // false if no worklist defines it, and only unfinished tickets remain
	Paused               bool                    `json:"paused"`
	Counts               map[ticket.Status]int64 `json:"counts"`
	Workers              int                     `json:"workers"` // the number of live workers that serve it
	SkippedRuns          int64                   `json:"skippedTicks"`
	NextRunAt            *ticket.Time            `json:"nextRunAt"` // nil unless it has a schedule
	LastRun              *ticket.LastRun         `json:"lastRun"`
	ConflictingSources   []string                `json:"conflict,omitempty"` // the worklists that define it differently
}

// HasSchedule reports whether the task is registered and has a schedule.
func (t Task) HasSchedule() bool { return t.Definition != nil && len(t.Schedule) > 0 }

// PartitionsResponse is the response of /tasks/partitions.
type PartitionsResponse struct {
	Items []Partition `json:"items"`
}

// Partition counts the unfinished tickets of one partition of a task.
type Partition struct {
	Name     string `json:"partition"`
	Queued   int64  `json:"queue"`
	Assigned int64  `json:"assigned"`
}

// LoadError reports why the latest edit of the worklist Source was rejected.
type LoadError struct {
	Source string `json:"source"`
	Error  string `json:"error"`
}

// WorkersResponse is the response of /workers.
type WorkersResponse struct {
	Items []Worker `json:"items"`
}

// Worker describes a live worker process.
type Worker struct {
	ID        string      `json:"id"`
	Host      string      `json:"host"`
	Pool      string      `json:"pool"`
	PID       int         `json:"pid"`
	Status    string      `json:"status"`
	Ticket    *uuid.UUID  `json:"ticket"`
	JobsDone  int64       `json:"jobsDone"`
	Heartbeat ticket.Time `json:"heartbeat"`
}

// PoolsResponse is the response of /api/worker/pools.
type PoolsResponse struct {
	Items []Pool `json:"items"`
	Count int    `json:"count"`
}

// Pool describes one pool of one boss.
type Pool struct {
	Name      string      `json:"name"`
	Host      string      `json:"host"`
	Runtime   string      `json:"runtime"`
	Status    string      `json:"status"`
	Capacity  int         `json:"capacity"`
	Heartbeat ticket.Time `json:"heartbeat"`
}

// CountResponse is the response of /work/count.
type CountResponse struct {
	Queue    int64 `json:"queue"`
	Assigned int64 `json:"assigned"`
	End      int64 `json:"end"`
	Error    int64 `json:"error"`
}

// BulkResponse is the response to a BulkRequest.
type BulkResponse struct {
	Result bool  `json:"result"`
	Count  int64 `json:"count"`
	Cursor int64 `json:"cursor,omitzero,string"` // only for a dry run
}

// SubmitOutcome says where the ticket of a submitted job comes from.
type SubmitOutcome string

// The outcomes of a job.
const (
	OutcomeQueued   SubmitOutcome = "queued"   // the request created the ticket
	OutcomeRepeated SubmitOutcome = "repeated" // an earlier request with the same idempotency key did
	OutcomeSkipped  SubmitOutcome = "skipped"  // it is that of another job of the partition
)
