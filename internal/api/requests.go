// Package api defines the wire types and limits of the HTTP API, which the front and its clients share.
package api

import (
	"encoding/json/jsontext"
	"time"

	"github.com/google/uuid"

	"workaholic/internal/ticket"
)

// The limits of a request.
const (
	MaxBodyBytes       = 8 << 20
	MaxHookBodyBytes   = 25 << 20 // instead of MaxBodyBytes, for a webhook's delivery
	MaxBatchJobs       = 10_000
	MaxArgumentBytes   = 128<<10 - 1 // the longest argument that execve accepts on Linux
	MaxArgumentsBytes  = 1 << 20     // the total size of a job's arguments
	MaxIdentifierBytes = 255         // the size of a domain, a version, a partition or an idempotency key
	MaxPageItems       = 1000
	MaxWait            = 300 * time.Second
	MaxDelay           = 10 * 365 * 24 * time.Hour
)

// TruncatedHeader is the response header that is "true" if the returned output was truncated.
const TruncatedHeader = "X-Truncated"

// SubmitRequest is the body of /work/new.
type SubmitRequest struct {
	Ticketing bool `json:"ticketing"`
	Data      Job  `json:"data"`
}

// BatchRequest is the body of /work/batch.
type BatchRequest struct {
	Ticketing bool  `json:"ticketing"`
	Data      []Job `json:"data"`
}

// Job is one job of a SubmitRequest or BatchRequest.
type Job struct {
	TaskName       string         `json:"taskName"`
	Argument       []string       `json:"argument,omitempty"`
	Input          jsontext.Value `json:"input,omitzero"`
	InputBase64    []byte         `json:"inputBase64,omitempty"`
	DelaySeconds   float64        `json:"delaySeconds,omitzero"`
	RunAt          ticket.Time    `json:"runAt,omitzero"`
	IdempotencyKey string         `json:"idempotencyKey,omitzero"`
	Domain         string         `json:"domain,omitzero"`
	Version        string         `json:"version,omitzero"`
	Priority       *int           `json:"priority,omitzero"` // nil selects the task's priority
	Partition      string         `json:"partition,omitzero"`
	Labels         ticket.Labels  `json:"labels,omitempty"`
	Name           string         `json:"name,omitzero"`
	DependsOn      []string       `json:"dependsOn,omitempty"`
	RunIf          ticket.RunIf   `json:"runIf,omitzero"`
}

// TicketRequest is the body of /work/cancel, /work/retry and /work/delete.
type TicketRequest struct {
	Ticket uuid.UUID `json:"ticket"`
}

// BulkRequest is the body of the same endpoints for all tickets that match a filter.
type BulkRequest struct {
	Filter ticket.Filter `json:"filter"`
	DryRun bool          `json:"dryRun,omitzero"`
	Cursor int64         `json:"cursor,omitzero,string"` // of a dry run's response; excludes the tickets that arrived since
}

// TaskRequest is the body of /tasks/pause, /tasks/resume and /tasks/trigger.
type TaskRequest struct {
	TaskName string `json:"taskName"`
}

// ScaleRequest is the body of /pools/scale.
type ScaleRequest struct {
	Pool   string `json:"pool"`
	Number int    `json:"number"`
	Host   string `json:"host,omitzero"`
}

// MaxBatchDependencies is the maximum total length of dependsOn in one request. It bounds the time for which an enqueue blocks Redis.
const MaxBatchDependencies = 50_000
