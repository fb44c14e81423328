package apierror

import (
	"fmt"
	"strings"
)

// JobError is the error of one job in a batch request.
type JobError struct {
	// Index is the zero-based index of the job in the request's data array.
	Index int
	Err   error
}

// WithJobIndex wraps err in a *JobError for the job at index in a request of jobCount jobs.
// If jobCount is 1, it returns err unchanged.
func WithJobIndex(index, jobCount int, err error) error {
	if jobCount == 1 {
		return err
	}
	return &JobError{Index: index, Err: err}
}

// NewJobError rebuilds a *JobError from the fields of an error response. The message is the
// text of the original JobError, which the result reproduces.
func NewJobError(index int, code Code, message string) error {
	cause := &Error{Code: code, Message: strings.TrimPrefix(message, formatJobPrefix(index))}
	return &JobError{Index: index, Err: cause}
}

func (e *JobError) Error() string { return formatJobPrefix(e.Index) + e.Err.Error() }

// Unwrap returns e.Err.
func (e *JobError) Unwrap() error { return e.Err }

func formatJobPrefix(index int) string { return fmt.Sprintf("data[%d]: ", index) }
