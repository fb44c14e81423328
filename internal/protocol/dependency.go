package protocol

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"iter"

	"github.com/google/uuid"

	"workaholic/internal/ticket"
)

// DependencyResult is what a job learns of one of its dependencies.
type DependencyResult struct {
	Name     *string        `json:"name"`
	Ticket   uuid.UUID      `json:"ticket"`
	Status   ticket.Status  `json:"status"`
	Reason   *ticket.Reason `json:"reason"`
	ExitCode *int           `json:"exitCode"`
	Message  jsontext.Value `json:"message"`
}

// Dependency is a result with which a job was released.
type Dependency struct {
	Result DependencyResult `json:"result"`
	Files  *InputFiles      `json:"files,omitzero"` // nil if it has no output files
}

// Encode returns the result as JSON on one line. It escapes U+2028, at which some line readers split.
func (r *DependencyResult) Encode() ([]byte, error) {
	return json.Marshal(r, jsontext.EscapeForJS(true), ticket.AllowInvalidUTF8)
}

// DependencyReader returns a page of a run's dependencies from index on.
type DependencyReader func(ctx context.Context, run Run, index int) ([]Dependency, error)

// IterateDependencies yields the dependencies of job in order, with one page in memory. An error ends the sequence.
func IterateDependencies(ctx context.Context, readPage DependencyReader, job *Job) iter.Seq2[Dependency, error] {
	return func(yield func(Dependency, error) bool) {
		for index := 0; index < job.DependencyCount; {
			page, err := readPage(ctx, job.Run, index)
			if err = cmp.Or(err, ctx.Err()); err == nil && len(page) == 0 {
				err = fmt.Errorf("the queue returned %d of %d dependencies", index, job.DependencyCount)
			}
			if err != nil {
				yield(Dependency{}, err)
				return
			}
			for _, dependency := range page {
				if !yield(dependency, nil) {
					return
				}
			}
			index += len(page)
		}
	}
}
