package queue

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"workaholic/internal/blobstore"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// uploadLargeInputs moves the large inputs of call's jobs to the blob store. The caller must close call.uploads.
func (q *Queue) uploadLargeInputs(ctx context.Context, call *submitCall) error {
	for i := range call.jobs {
		job := &call.jobs[i]
		if len(job.Input) <= ticket.MaxInlineBytes {
			continue
		}
		upload, err := q.uploadValue(ctx, job.Input)
		if err != nil {
			return err
		}
		if call.uploads == nil {
			call.uploads = map[int]*Upload{}
		}
		call.uploads[i] = upload
	}
	if call.uploads == nil {
		return nil
	}
	return call.prepare(call.catalog)
}

// loadJobs is parseJob for a reply whose inputs may be in the blob store. Such a job is claimed alone.
// If its input cannot be read, loadJobs ends its run and returns nil.
func (q *Queue) loadJobs(ctx context.Context, reply any, request *protocol.ClaimRequest) *protocol.Job {
	ctx = context.WithoutCancel(ctx)
	token := request.Token
	var stopExtending func()
	err := resolveBlobRanges(ctx, reply, func(ctx context.Context, blobRange string) ([]byte, error) {
		if stopExtending == nil {
			job := parseJob(reply, token)
			stopExtending = q.startHolding(job.Run, job.LeaseMillis)
		}
		return q.readBlobRange(ctx, blobRange)
	})
	if stopExtending != nil {
		stopExtending()
	}
	job := parseJob(reply, token)
	if err == nil {
		return job
	}
	slog.Warn("cannot read a job's input", "task", job.Task, "ticket", job.Ticket.String(), "error", err)
	report := protocol.Report{Run: job.Run, Disposition: protocol.Deferred}
	if errors.Is(err, blobstore.ErrNotFound) {
		report.Outcome = protocol.Outcome{Disposition: protocol.Terminal, Reason: ticket.ReasonSpawn, Error: err.Error()}
	}
	_ = q.ReturnJob(ctx, job, report, request.Groups[0]) // otherwise its lease expires
	return nil
}

// ReturnJob ends the claim of a job that cannot be delivered, with report. A remote run that had reported progress
// keeps it, and is postponed for the polls of group instead, unless report fails it.
func (q *Queue) ReturnJob(ctx context.Context, job *protocol.Job, report protocol.Report, group protocol.Group) (err error) {
	const storageRetryDelay = 2 * time.Second
	switch {
	case job.Callbacks > 0 && report.Disposition == protocol.Unstarted:
		_, err = q.Postpone(ctx, report, group, 0)
	case job.Callbacks > 0 && report.Disposition == protocol.Deferred:
		_, err = q.Postpone(ctx, report, group, storageRetryDelay)
	default:
		_, err = q.Finish(ctx, []protocol.Report{report}, nil)
	}
	return err
}
