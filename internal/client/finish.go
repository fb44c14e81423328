package client

import (
	"cmp"
	"context"
	"errors"

	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/protocol"
)

const (
	// reportOverheadBytes is an upper bound for the fields of a report other than its output, message and error.
	reportOverheadBytes = 1 << 10
	// maxEscapedByteLength is the length of the longest JSON escape of one byte, such as \u0000.
	maxEscapedByteLength = 6
)

// Finish reports the outcomes of the runs of one lease, in as many requests as their size needs.
// If next is not nil, the last request also claims the next jobs. If a report must be held, Finish
// sends the others, claims nothing and returns an error for which apierror.IsHold is true.
func (q Queue) Finish(ctx context.Context, reports []protocol.Report, next *protocol.ClaimRequest) (protocol.FinishResponse, error) {
	var response protocol.FinishResponse
	var holdErr error
	pending := make([]protocol.Report, 0, len(reports))
	for _, report := range reports {
		q.uploadLargeResult(ctx, &report)
		switch err := q.sendExcessOutput(ctx, &report.Progress); {
		case err == nil:
			pending = append(pending, report)
		case errors.Is(err, apierror.RedisFull):
			holdErr = err
		default:
			return response, err
		}
	}
	for len(pending) > 0 {
		reportCount := countReportsForRequest(pending)
		request := api.FinishRequest{Report: pending[0], MoreReports: pending[1:reportCount]}
		pending = pending[reportCount:]
		if len(pending) == 0 && holdErr == nil {
			request.Next = next
		}
		var partial protocol.FinishResponse
		err := q.postWithTimeout(ctx, api.PathFinish, request, &partial)
		if err != nil && !apierror.IsHold(err) {
			return response, err
		}
		holdErr = cmp.Or(holdErr, err)
		response = protocol.FinishResponse{Applied: response.Applied || partial.Applied, Next: partial.Next}
	}
	return response, holdErr
}

// countReportsForRequest returns how many leading reports fit in one request; it is at least one.
// An unstarted report, which is small, stays with its predecessor, since only the tickets of one
// request return to the queue in their order.
func countReportsForRequest(reports []protocol.Report) int {
	byteCount := 0
	for index := range reports {
		report := &reports[index]
		byteCount += reportOverheadBytes + len(report.Message) + maxEscapedByteLength*len(report.Error)
		for _, chunk := range report.Output {
			byteCount += len(chunk.Bytes)
		}
		if index > 0 && byteCount > maxOutputBytesPerRequest && report.Disposition != protocol.Unstarted {
			return index
		}
	}
	return len(reports)
}
