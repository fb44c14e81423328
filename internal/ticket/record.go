// Package ticket defines the data types that describe a job, from its submission to its final record.
package ticket

import (
	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/google/uuid"
)

// Status is the lifecycle state of a ticket.
type Status string

// The ticket statuses. Their values are those of the 1.x API.
const (
	Queued   Status = "queue"
	Assigned Status = "assigned"
	Ended    Status = "end"
	Errored  Status = "error"
)

// Statuses lists every status in lifecycle order.
var Statuses = []Status{Queued, Assigned, Ended, Errored}

// IsFinished reports whether s is a terminal status.
func (s Status) IsFinished() bool { return s == Ended || s == Errored }

// Reason is the cause of the failure of an attempt or a ticket.
type Reason string

// The failure reasons.
const (
	ReasonExit      Reason = "exit"
	ReasonSignal    Reason = "signal"
	ReasonTimeout   Reason = "timeout"
	ReasonSpawn     Reason = "spawn"
	ReasonMaxBuffer Reason = "maxBuffer"
	ReasonCancelled Reason = "cancelled"
	ReasonExpired   Reason = "expired"
	ReasonLost      Reason = "lost"
	ReasonFailed    Reason = "failed"

	ReasonSuperseded Reason = "superseded" // by a newer ticket of its partition; not counted as a failure
	ReasonSkipped    Reason = "skipped"    // its runIf cannot hold; not counted as a failure
	ReasonLimit      Reason = "limit"      // the job exceeded limits.memory or limits.processes
	ReasonStep       Reason = "step"       // a step of the workflow run failed
)

// IsFailure reports whether dependents, workflows and alert rules count a ticket with reason r as failed.
func (r Reason) IsFailure() bool { return r != "" && r != ReasonSuperseded && r != ReasonSkipped }

// Record is a ticket as the API returns it. A field whose value is not yet known is nil.
type Record struct {
	Ticket   uuid.UUID `json:"ticket"`
	TaskName string    `json:"taskName"`
	Argument []string  `json:"argument"`
	Status   Status    `json:"status"`
	Attempt
	Stdout      *string        `json:"stdout,omitzero"`
	Stderr      *string        `json:"stderr,omitzero"`
	StdoutBytes int64          `json:"stdoutBytes"`
	StderrBytes int64          `json:"stderrBytes"`
	Truncated   bool           `json:"truncated"`
	Domain      *string        `json:"domain"`
	Version     *string        `json:"version"`
	Message     jsontext.Value `json:"message"`
	Attempts    []PastAttempt  `json:"attempts"`
	CreatedAt   Time           `json:"createdAt"`
	CPUSeconds  *float64       `json:"cpuSeconds"`  // nil if it was not measured
	MaxRSSBytes *int64         `json:"maxRssBytes"` // nil if it was not measured
	WaitingFor  *WaitingFor    `json:"waitingFor"`

	Priority     int        `json:"priority"`
	Partition    *string    `json:"partition"`
	SupersededBy *uuid.UUID `json:"supersededBy"`

	Labels         Labels  `json:"labels"`
	IdempotencyKey *string `json:"idempotencyKey"`

	// Parent is the ticket's workflow run if IsStep, or else the ticket whose onEnd or onError queued it.
	Parent     *uuid.UUID `json:"parent"`
	ParentTask string     `json:"-"`
	IsStep     bool       `json:"-"`
	// Steps are those of a workflow run that has started. A list may omit them.
	Steps []Step `json:"steps"`

	// Files are the output files of the last attempt. Like Message, they are absent from a list's records.
	Files []File `json:"files"`

	// TerminatedChildren is the number of the last attempt's descendants that outlived its main process and were signalled.
	TerminatedChildren int `json:"terminatedChildren"`

	// IsStopping is set from the request to stop a running job until the job has ended.
	IsStopping bool `json:"-"`
	// IsArchived is set in a record that comes from history.
	IsArchived bool `json:"-"`
	// Sequence orders tickets by age. A retry assigns a new sequence number.
	Sequence int64 `json:"-"`
	// Truncations has what the marker in Stdout or Stderr replaces, indexed by Stream.
	Truncations [2]Truncation `json:"-"`
}

// SetOutput sets Stdout or Stderr to the text of output, which lacks truncatedBytes between its head and tail.
func (r *Record) SetOutput(stream Stream, output Output, truncatedBytes int64) {
	r.Truncations[stream] = Truncation{truncatedBytes, output.TruncationCause}
	text := output.FormatText(truncatedBytes)
	if stream == Stdout {
		r.Stdout = &text
	} else {
		r.Stderr = &text
	}
}

// Attempt is one run of a ticket.
type Attempt struct {
	Reason     *Reason `json:"reason"`
	Error      *string `json:"error"`
	ExitCode   *int    `json:"exitCode"`
	Signal     *string `json:"signal"`
	Number     int     `json:"attempt"`
	Worker     *string `json:"worker"`
	StartedAt  *Time   `json:"startedAt"`
	FinishedAt *Time   `json:"finishedAt"`
}

// PastAttempt is an attempt that was followed by another. Stderr is the tail of its stderr.
type PastAttempt struct {
	Attempt
	Stderr string `json:"stderr"`
}

// LastRun is the state of a task's latest scheduled run. It outlasts the ticket.
type LastRun struct {
	Ticket     uuid.UUID `json:"ticket"`
	Status     Status    `json:"status"`
	FinishedAt *Time     `json:"finishedAt"`
	Reason     Reason    `json:"-"` // empty unless Status is Errored
}

// WaitingFor is the reason why a queued ticket has not started: a code for programs and a text for users.
type WaitingFor struct {
	Code string `json:"code"`
	Text string `json:"text"`
}

// AllowInvalidUTF8 is the JSON option for encoding records: it replaces invalid UTF-8 with U+FFFD.
var AllowInvalidUTF8 = jsontext.AllowInvalidUTF8(true)

// MessageJSON returns a job's message as the value of Record.Message: unchanged if it is valid
// JSON, nil if it is empty, and encoded as a JSON string otherwise.
func MessageJSON(message []byte) jsontext.Value {
	if len(message) == 0 {
		return nil
	}
	if jsontext.Value(message).IsValid() {
		return message
	}
	text, _ := json.Marshal(string(message), AllowInvalidUTF8) // cannot fail for a string
	return text
}
