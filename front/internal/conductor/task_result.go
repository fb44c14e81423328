package conductor

import (
	"cmp"
	"strings"
	"time"

	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

const (
	statusInProgress      = "IN_PROGRESS"
	statusCompleted       = "COMPLETED"
	statusFailed          = "FAILED"
	statusTerminalFailure = "FAILED_WITH_TERMINAL_ERROR"
)

const maxReasonBytes = 4 << 10

// dispositionsByStatus has Conductor's final statuses.
var dispositionsByStatus = map[string]protocol.Disposition{
	statusCompleted:       protocol.Succeeded,
	statusFailed:          protocol.Failed,
	statusTerminalFailure: protocol.Terminal,
}

// taskResult is Conductor's TaskResult: a worker's report on a run.
type taskResult struct {
	id            taskID
	status        string
	workerID      string
	failureReason string
	outputData    []byte
	logs          []byte
	callbackDelay time.Duration
	extendLease   bool
	isUnusable    bool // this is the failure that replaces an unusable report
}

// decodeTaskResult decodes a body and closes d. It ignores unknown fields, since each SDK adds its own.
// With an error, it returns the fields that it has decoded.
func decodeTaskResult(d *httpapi.Decoder) (taskResult, error) {
	var result taskResult
	var idText, workflowID string
	for field := range d.ReadObject("the body") {
		switch field {
		case "taskId":
			idText = d.ReadString(field)
		case "workflowInstanceId":
			workflowID = d.ReadString(field)
		case "status":
			result.status = d.ReadString(field)
		case "workerId":
			result.workerID = d.ReadIdentifier(field)
		case "reasonForIncompletion":
			result.failureReason = d.ReadString(field)
		case "outputData":
			result.outputData = decodeOutputData(d)
		case "logs":
			result.logs = decodeLogs(d)
		case "callbackAfterSeconds":
			result.callbackDelay = d.ReadSeconds(field, api.MaxDelay)
		case "extendLease":
			result.extendLease = d.ReadBool(field)
		default:
			d.SkipValue()
		}
	}
	id, err := parseTaskID(idText)
	d.Fail(err)
	result.id = id
	if len(result.outputData) > protocol.MaxMessageBytes {
		d.Fail(apierror.New(apierror.TooLarge, "outputData has %d bytes, over the limit of 1 MiB; store it elsewhere and report its address", len(result.outputData)))
	}
	if workflowID != "" && workflowID != id.run.Ticket.String() {
		d.Fail(httpapi.NewBadRequest("the workflowInstanceId does not match the taskId; send both as the poll returned them"))
	}
	if !result.hasValidStatus() {
		d.Fail(httpapi.NewBadRequest("invalid status %.100q: must be COMPLETED, FAILED, FAILED_WITH_TERMINAL_ERROR or IN_PROGRESS", result.status))
	}
	return result, d.Close()
}

// hasValidStatus reports whether the status is known. A lease extension needs none.
func (t *taskResult) hasValidStatus() bool {
	if t.status == "" {
		return t.extendLease
	}
	return dispositionsByStatus[t.status] != "" || t.status == statusInProgress
}

// isFinal reports whether the result ends its run.
func (t *taskResult) isFinal() bool { return !t.extendLease && t.status != statusInProgress }

// decodeOutputData returns an object in which U+FFFD replaces lone surrogates and invalid UTF-8.
func decodeOutputData(d *httpapi.Decoder) []byte {
	data := d.ReadRawValue().Clone()
	if data.Kind() != '{' {
		d.Fail(httpapi.NewBadRequest("outputData must be an object"))
	} else if !data.IsValid() {
		d.Fail(data.Format(ticket.AllowInvalidUTF8))
	}
	return data
}

// decodeLogs returns the log field of each item as one line.
func decodeLogs(d *httpapi.Decoder) []byte {
	var lines []byte
	for range d.ReadList("logs") {
		for field := range d.ReadObject("an item of logs") {
			if field == "log" {
				lines = appendLine(lines, d.ReadString(field))
			} else {
				d.SkipValue()
			}
		}
	}
	return lines
}

// appendLine appends line, and a newline unless line ends with one.
func appendLine(lines []byte, line string) []byte {
	lines = append(lines, strings.TrimSuffix(line, "\n")...)
	return append(lines, '\n')
}

// buildReport translates the result to the queue's protocol. outputLimit is in bytes.
func (t *taskResult) buildReport(outputLimit int) protocol.Report {
	report := protocol.Report{Run: t.id.run, OutputLimit: outputLimit, Disposition: dispositionsByStatus[t.status], Message: t.outputData}
	if len(t.logs) > 0 {
		report.Output = []protocol.Chunk{{Stream: ticket.Stdout, Offset: protocol.AppendOffset, Bytes: t.logs}}
	}
	if report.Disposition == protocol.Succeeded {
		report.ExitCode = new(0)
		return report
	}
	reason := strings.ToValidUTF8(t.failureReason[:min(len(t.failureReason), maxReasonBytes)], "")
	report.Reason = ticket.ReasonFailed
	report.Error = cmp.Or(reason, "its worker reported "+t.status+" and gave no reason")
	return report
}
