package client

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"

	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// uploadLargeResult streams the whole result of report to the front's blob store if it exceeds one request, and then removes
// it from report. After a failure the result stays in report, and the queue stores or holds it like any other.
func (q Queue) uploadLargeResult(ctx context.Context, report *protocol.Report) {
	if report.WholeOutput == nil {
		return
	}
	stdout, stderr := report.WholeOutput[ticket.Stdout], report.WholeOutput[ticket.Stderr]
	layout := protocol.ResultLayout{
		OutputLimit: int64(report.OutputLimit), StdoutBytes: stdout.EndOffset(), StderrBytes: stderr.EndOffset(), MessageBytes: int64(len(report.Message)),
	}
	if layout.GetOutputSize() <= maxOutputBytesPerRequest {
		return
	}
	ctx, idleTimer, stop := startIdleTimer(context.WithoutCancel(ctx))
	defer stop()
	content := net.Buffers{stdout.Head, stdout.Tail, stderr.Head, stderr.Tail, report.Message}
	body := transferBody{ReadCloser: io.NopCloser(&content), idleTimer: idleTimer, onClose: func() {}}
	err := q.postStream(ctx, api.PathResult+buildRunQuery(report.Run, "layout", layout.String()), body)
	rejection, isFromProxy := errors.AsType[unexpectedResponseError](err)
	switch {
	case err == nil, errors.Is(err, apierror.NotFound): // the lease has ended, so the report has no effect
		report.Output, report.Message = nil, nil
	case isFromProxy && rejection.statusCode < http.StatusInternalServerError, q.isRunAborted(ctx, report):
		report.UploadsResult = false // so the queue does not hold the output for another upload
	}
}

// isRunAborted reports whether the run was lost, interrupted or asked to stop.
func (q Queue) isRunAborted(ctx context.Context, report *protocol.Report) bool {
	stopReason, _ := q.Renew(ctx, protocol.Progress{Run: report.Run, OutputLimit: report.OutputLimit, SupportsHold: true})
	return stopReason != "" || report.IsAborted()
}
