package queue

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/google/uuid"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// Renew extends a lease, and stores output and the live message. It returns the reason why the run must stop, or "".
//
// Renew, Finish and Postpone return apierror.RedisFull if they extended the lease but had no memory or disk space for the result.
// Finish returns apierror.StorageUnavailable if it extended the lease, but the blob store failed.
func (q *Queue) Renew(ctx context.Context, progress protocol.Progress) (ticket.Reason, error) {
	if progress.IsStoringFiles {
		_, _ = q.holdRun(ctx, progress.Run)
	}
	var diskErr error
	if len(progress.LiveMessage) >= minPrecheckBytes {
		if diskErr = q.diskBudget.checkReport(int64(len(progress.LiveMessage))); diskErr != nil {
			progress.LiveMessage = nil
		}
	}
	reply, err := q.runReportScript(ctx, "renew", &protocol.Report{Progress: progress},
		progress.Ticket[:], progress.Token, q.getHoldSupport(&progress), progress.StartedAtMillis, progress.LiveMessage)
	stopReason := ticket.Reason(replyString(reply))
	if stopReason == "" {
		err = cmp.Or(err, diskErr)
	}
	return stopReason, err
}

// Finish ends runs, except those whose token is stale. reports must have one token and distinct tickets, and be in
// claim order; there must be from 1 to worklist.MaxPrefetch. If next is not nil, it also claims the next jobs, without waiting.
// If one report must be held, the others are applied and nothing is claimed; the caller repeats the whole call.
func (q *Queue) Finish(ctx context.Context, reports []protocol.Report, next *protocol.ClaimRequest) (protocol.FinishResponse, error) {
	var holdErr error
	ids := make([]byte, 0, len(reports)*len(uuid.UUID{}))
	runArgs := make([]any, 0, len(reports))
	for i := range reports {
		report, err := q.prepareReport(ctx, &reports[i])
		if err != nil {
			holdErr = err
			continue
		}
		ids = append(ids, report.Ticket[:]...)
		runArgs = appendReport(runArgs, report)
	}
	if len(ids) == 0 {
		return protocol.FinishResponse{}, holdErr
	}
	if holdErr != nil || !q.diskBudget.allowsClaim() {
		next = nil
	}
	args := slices.Concat(buildClaimArgs(next), []any{reports[0].Token, ids}, runArgs)
	reply, err := convertHoldReply(q.runScript(ctx, "finish", args...))
	reader := newReplyReader(reply)
	response := protocol.FinishResponse{Applied: reader.readBool()}
	if next != nil {
		response.Next = q.loadJobs(ctx, reader.readValue(), next)
	}
	return response, cmp.Or(err, holdErr)
}

// prepareReport returns the report to pass to finish.lua, or an error if it must be held.
func (q *Queue) prepareReport(ctx context.Context, report *protocol.Report) (*protocol.Report, error) {
	if q.blobs != nil && hasLargeResult(report) {
		var err error
		if report, err = q.moveReportedResult(ctx, report); err != nil {
			return nil, err
		}
	}
	return report, q.precheckReport(ctx, "finish", report)
}

// appendReport appends the values of one run to the arguments of finish.lua.
func appendReport(args []any, report *protocol.Report) []any {
	if len(report.Message) == 0 && len(report.Output) == 0 {
		return append(args, packOutcome(report, 0))
	}
	args = append(args, packOutcome(report, 1+valuesPerChunk*len(report.Output)), report.Message)
	return appendChunks(args, report.Output)
}

// packOutcome returns the values of OUTCOME_FORMAT in finish.lua. One argument is much cheaper for Redis than eleven.
func packOutcome(report *protocol.Report, valueCount int) []byte {
	const typicalSize = 96
	exitCode := noExitCode
	if report.ExitCode != nil {
		exitCode = *report.ExitCode
	}
	packed := make([]byte, 0, typicalSize)
	for _, number := range [...]int{valueCount, exitCode, report.OutputLimit, report.TerminatedChildren} {
		packed = binary.LittleEndian.AppendUint32(packed, uint32(number))
	}
	for _, number := range [...]int64{report.CPUMicros, report.MaxRSSBytes, report.StartedAtMillis, report.FinishedAtMillis} {
		packed = binary.LittleEndian.AppendUint64(packed, uint64(number))
	}
	for _, text := range [...]string{string(report.Disposition), string(report.Reason), report.Signal, report.Error} {
		packed = binary.LittleEndian.AppendUint32(packed, uint32(len(text)))
		packed = append(packed, text...)
	}
	return packed
}

// Postpone stores a remote run's output and message, and makes the run available to the polls of group
// again after delay. It stays assigned under the same token. The result is false if that token is stale.
func (q *Queue) Postpone(ctx context.Context, report protocol.Report, group protocol.Group, delay time.Duration) (bool, error) {
	args := []any{report.Ticket[:], report.Token, group.ID, delay.Milliseconds(), report.Message}
	return redis.Bool(q.runReportScript(ctx, "postpone", &report, args...))
}

// Recover ends the runs of a worker or boss whose processes are dead, and retries them where their policy allows.
func (q *Queue) Recover(ctx context.Context, request protocol.RecoverRequest) error {
	_, err := q.runScript(ctx, "recover", request.OwnerID, request.StartedToken)
	return err
}
