package service

import (
	"cmp"
	"strings"

	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
)

// ErrMissingTaskName is the error for a job that names no task.
var ErrMissingTaskName = httpapi.NewBadRequest("data has no taskName; name a task of the worklist")

// ValidateSubmission checks the limits that apply to a job of any task. The queue checks the
// task's own rules. A streaming decoder makes the same checks field by field instead.
func ValidateSubmission(job *ticket.Submission) error {
	var validator ArgumentValidator
	for i, argument := range job.Request.Arguments {
		if err := validator.ValidateArgument(i, argument); err != nil {
			return err
		}
	}
	err := cmp.Or(
		httpapi.ValidateIdentifier("idempotencyKey", job.IdempotencyKey),
		httpapi.ValidateIdentifier("domain", job.Domain),
		httpapi.ValidateIdentifier("version", job.Request.Version),
		httpapi.ValidateIdentifier("partition", job.Partition),
	)
	if err == nil && job.Task == "" {
		return ErrMissingTaskName
	}
	return err
}

// ArgumentValidator checks the arguments of one job incrementally, so that a decoder can stop at
// the first that exceeds a limit. Its zero value is ready to use.
type ArgumentValidator struct {
	totalBytes int
}

// ValidateArgument checks the job's next argument, which is at index.
func (v *ArgumentValidator) ValidateArgument(index int, argument string) error {
	v.totalBytes += max(len(argument), 1) // bounds the number of empty arguments too
	switch {
	case len(argument) > api.MaxArgumentBytes:
		return apierror.New(apierror.BadArguments, "argument[%d] is not under the limit of 128 KiB; send it as input", index)
	case v.totalBytes > api.MaxArgumentsBytes:
		return apierror.New(apierror.BadArguments, "the arguments are over the limit of 1 MiB in total; send them as input")
	case strings.IndexByte(argument, 0) >= 0:
		return apierror.New(apierror.BadArguments, "argument[%d] contains a NUL, which no program can be passed; send it as input", index)
	}
	return nil
}
