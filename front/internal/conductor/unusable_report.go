package conductor

import (
	"bytes"
	"cmp"
	"fmt"

	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
)

var errReportTooLarge = apierror.New(apierror.TooLarge,
	"the body is over the limit of %d bytes; send fewer logs, or store outputData elsewhere and report its address", api.MaxBodyBytes)

// readTaskResult decodes the report in r. An unusable report with a valid taskId becomes a failure of
// that attempt. If it got an error status, an SDK would drop it, and the job would rerun as lost.
func readTaskResult(r httpapi.Request) (taskResult, error) {
	if r.OversizedBody != nil {
		return convertToFailure(taskResult{}, scanReport(r.OversizedBody), errReportTooLarge)
	}
	result, err := decodeTaskResult(r.NewDecoder(ticket.AllowInvalidUTF8))
	if err == nil {
		return result, nil
	}
	summary := scanReport(bytes.NewReader(r.PeekBody()))
	if summary.nonFiniteNumber != "" {
		err = httpapi.NewBadRequest("%.100q contains %s, which is not valid JSON; report null or a string instead",
			summary.nonFiniteField, summary.nonFiniteNumber)
	}
	return convertToFailure(result, summary, err)
}

// convertToFailure returns the result that fails the attempt of an unusable report, or cause as the error if
// the report has no valid taskId. partial has the fields that were decoded before cause occurred.
func convertToFailure(partial taskResult, summary reportSummary, cause error) (taskResult, error) {
	id, err := parseTaskID(cmp.Or(partial.id.text, summary.taskID))
	if err != nil {
		return taskResult{}, cause
	}
	failure := taskResult{
		id:            id,
		status:        statusFailed,
		failureReason: fmt.Sprintf("its worker's report is unusable: %v", cause),
		logs:          partial.logs,
		isUnusable:    true,
	}
	if cmp.Or(partial.status, summary.status) == statusTerminalFailure {
		failure.status = statusTerminalFailure
	}
	if partial.failureReason != "" {
		failure.failureReason += "; its reasonForIncompletion: " + partial.failureReason
	}
	return failure, nil
}
