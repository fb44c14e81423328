package queue

import (
	"context"
	"errors"
	"time"

	"workaholic/internal/apierror"
	"workaholic/internal/protocol"

	"github.com/gomodule/redigo/redis"
)

const (
	// replyHold is the reply of a script that extended the lease and stored nothing, because Redis is full.
	replyHold = "hold"

	// minPrecheckBytes is the report size from which admit_report.lua runs first. Redis keeps a query buffer
	// of the size of such an argument, so workers that resent their held results would keep it full.
	minPrecheckBytes = 32 << 10
)

// errResultHeld is the error of a report that must be sent again. The lease has been extended.
var errResultHeld = apierror.New(apierror.RedisFull,
	"Redis has no memory for this result; the lease is extended, so send the result again. "+
		"To free memory, delete finished tickets or raise maxmemory (redis.max_memory for the private Redis)")

// runReportScript runs a script that stores report, with args followed by the output limit and the chunks.
// It returns errResultHeld if Redis has no memory for the report, and a similar error if its disk has no space.
func (q *Queue) runReportScript(ctx context.Context, name string, report *protocol.Report, args ...any) (any, error) {
	if err := q.precheckReport(ctx, name, report); err != nil {
		return nil, err
	}
	args = appendChunks(append(args, report.OutputLimit), report.Output)
	return convertHoldReply(q.runScript(ctx, name, args...))
}

// precheckReport runs admit_report.lua if report, which is for the script name, is large.
func (q *Queue) precheckReport(ctx context.Context, name string, report *protocol.Report) error {
	reportBytes := countReportBytes(report)
	if reportBytes < minPrecheckBytes {
		return nil
	}
	diskErr := q.diskBudget.checkReport(int64(reportBytes))
	args := []any{
		report.Ticket[:], report.Token, name, string(report.Disposition), q.getHoldSupport(&report.Progress), len(report.Message), report.OutputLimit,
		diskErr != nil,
	}
	for _, chunk := range report.Output {
		args = append(args, int(chunk.Stream), chunk.Offset, len(chunk.Bytes))
	}
	_, err := convertHoldReply(q.runScript(ctx, "admit_report", args...))
	if diskErr != nil && errors.Is(err, errResultHeld) {
		return diskErr
	}
	return err
}

// getHoldSupport returns the argument holdSupport of renew.lua.
func (q *Queue) getHoldSupport(progress *protocol.Progress) string {
	switch {
	case !progress.SupportsHold:
		return "0"
	case (q.isWorker || progress.UploadsResult) && q.blobs != nil:
		return "2"
	default:
		return "1"
	}
}

const valuesPerChunk = 3

func appendChunks(args []any, chunks []protocol.Chunk) []any {
	for _, chunk := range chunks {
		args = append(args, int(chunk.Stream), chunk.Offset, chunk.Bytes)
	}
	return args
}

func countReportBytes(report *protocol.Report) int {
	byteCount := len(report.Message)
	for _, chunk := range report.Output {
		byteCount += len(chunk.Bytes)
	}
	return byteCount
}

// convertHoldReply replaces the reply replyHold with errResultHeld.
func convertHoldReply(reply any, err error) (any, error) {
	if text, isText := reply.([]byte); isText && string(text) == replyHold {
		return nil, errResultHeld
	}
	return reply, err
}

// holdRun extends the lease of a run that waits for the blob store, and returns its duration, or 0 if it has ended.
// A caller may ignore the error, since leases outlast an outage of Redis.
func (q *Queue) holdRun(ctx context.Context, run protocol.Run) (leaseMillis int64, err error) {
	return redis.Int64(q.runScript(ctx, "hold_run", run.Ticket[:], run.Token))
}

// startHolding calls holdRun periodically, until stop is called.
func (q *Queue) startHolding(run protocol.Run, leaseMillis int64) (stop func()) {
	const renewalsPerLease = 4
	return startTicker(time.Duration(leaseMillis)*time.Millisecond/renewalsPerLease, func(ctx context.Context) { _, _ = q.holdRun(ctx, run) })
}
