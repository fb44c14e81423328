package ticket

import "github.com/google/uuid"

// MaxDependencies is the maximum length of a job's dependsOn.
const MaxDependencies = 10_000

// RunIf is the condition under which a job with dependencies runs.
type RunIf string

// The conditions, which are evaluated once all dependencies have finished.
const (
	RunIfSuccess RunIf = "success"
	RunIfFailure RunIf = "failure"
	RunIfAlways  RunIf = "always"
)

// RunIfValues lists every condition.
var RunIfValues = []RunIf{RunIfSuccess, RunIfFailure, RunIfAlways}

// Dependency is a ticket that a new job waits for.
type Dependency struct {
	ID   uuid.UUID
	Name string // of up to 255 bytes; set for an earlier job of the same batch, or if the request names an existing ticket
}

// Step is one step of a workflow run, as the run's record has it.
type Step struct {
	Name   string    `json:"name"`
	Ticket uuid.UUID `json:"ticket"`
	Status Status    `json:"status"`
	Reason *Reason   `json:"reason"`
	Error  *string   `json:"error"`

	// DependsOn and RunIf are those that the run started with.
	DependsOn []string `json:"dependsOn,omitempty"` // the names of earlier steps
	RunIf     RunIf    `json:"runIf,omitempty"`     // empty for RunIfSuccess
}
