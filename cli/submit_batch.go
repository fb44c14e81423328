package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/google/uuid"
	"github.com/jedib0t/go-pretty/v6/progress"
	"golang.org/x/sync/errgroup"

	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/client"
	"workaholic/internal/ticket"
)

const (
	maxBatchFileBytes  = 1 << 30
	maxPrintedFailures = 10
)

// submitBatchFile implements `submit --batch path`. The jobs share files. idempotencyKey may be empty.
func submitBatchFile(ctx context.Context, front *client.Client, path string, files []client.LocalFile, idempotencyKey string, options submitOptions) error {
	content, err := readInputFile(path, maxBatchFileBytes, "split it")
	if err != nil {
		return err
	}
	file, err := parseBatchFile(getInputName(path), content, files)
	if err != nil {
		return err
	}
	if len(file.parts) == 0 {
		printMessage("%s contains no job, so nothing was queued", file.name)
	}
	return runInterruptibly(ctx, func(ctx context.Context) error { return file.submit(ctx, front, idempotencyKey, options) })
}

// submit enqueues the file's jobs, prints their tickets and, with options.wait, waits for them.
func (f *batchFile) submit(ctx context.Context, front *client.Client, idempotencyKey string, options submitOptions) error {
	f.id = f.createBatchID(idempotencyKey)
	ticketIDs, submitErr := f.submitParts(ctx, front, idempotencyKey)
	if submitErr != nil && len(ticketIDs) == 0 {
		return submitErr
	}
	// Printing follows the last request, so that a closed stdout cannot leave the file partly submitted.
	var printErr error
	if options.asJSON {
		printErr = printJSON(api.SubmitResponse{Result: submitErr == nil, Tickets: ticketIDs})
	} else {
		printErr = printTicketIDs(ticketIDs)
	}
	if len(ticketIDs) > 0 {
		f.printBatchLabel()
	}
	if err := cmp.Or(submitErr, printErr); err != nil {
		return err
	}
	if !options.wait || len(ticketIDs) == 0 {
		return nil
	}
	err := f.waitForResults(ctx, front, ticketIDs)
	if err != nil && ctx.Err() != nil {
		return describeInterruptedWait(f.name, idempotencyKey)
	}
	return err
}

// describeInterruptedWait returns the error of a --wait for the jobs of fileName that a signal ended.
func describeInterruptedWait(fileName, idempotencyKey string) error {
	resume := "pipe the printed tickets to `xargs -n 1 workaholic result --wait` (repeating this command would queue the jobs again)"
	if idempotencyKey != "" {
		resume = "repeat this command with the same --key"
	}
	return fmt.Errorf("stopped waiting, but the jobs of %s continue; to resume, %s; "+
		"to cancel them, pipe the tickets to `workaholic cancel -`", fileName, resume)
}

func printTicketIDs(ticketIDs []uuid.UUID) error {
	writer := bufio.NewWriter(os.Stdout)
	for _, id := range ticketIDs {
		_, _ = fmt.Fprintln(writer, id) // Flush returns any write error
	}
	return writer.Flush()
}

// submitParts enqueues the parts in order. On error, it also returns the ticket IDs of the parts
// that were enqueued. Only a single part is atomic, so several parts are all validated first.
func (f *batchFile) submitParts(ctx context.Context, front *client.Client, fileKey string) ([]uuid.UUID, error) {
	if len(f.parts) > 1 {
		for _, part := range f.parts {
			jobs := f.resolveJobs(part, nil)
			err := front.Retry(ctx, func() error { return front.ValidateBatch(ctx, jobs, part.deriveKey(fileKey)) })
			if err != nil {
				return nil, f.addLineNumber(part, err)
			}
		}
	}

	ticketIDs := make([]uuid.UUID, 0, len(f.lineNumbers))
	for _, part := range f.parts {
		part.jobs = f.resolveJobs(part, ticketIDs)
		partIDs, isAmbiguous, err := part.submit(ctx, front, f.id, part.deriveKey(fileKey))
		if err != nil {
			return ticketIDs, f.describePartialFailure(part, isAmbiguous, f.addLineNumber(part, err))
		}
		ticketIDs = append(ticketIDs, partIDs...)
	}
	return ticketIDs, nil
}

// submit enqueues the part, retrying transient errors when that is safe.
// isAmbiguous reports whether a failed attempt may have enqueued it.
func (p batchPart) submit(ctx context.Context, front *client.Client, batchID, idempotencyKey string) (ticketIDs []uuid.UUID, isAmbiguous bool, err error) {
	// The result of Retry is not used, because the function also returns nil to stop the retries.
	_ = front.Retry(ctx, func() error {
		ticketIDs, err = front.SubmitBatch(ctx, batchID, p.jobs, p.files, idempotencyKey)
		if client.IsAmbiguous(err) || err != nil && ctx.Err() != nil {
			isAmbiguous = true
		}
		if isAmbiguous && idempotencyKey == "" {
			return nil // a retry could enqueue the jobs twice
		}
		return err
	})
	return ticketIDs, isAmbiguous, err
}

// deriveKey returns the part's idempotency key, given that of the file. It is empty if fileKey is.
func (p batchPart) deriveKey(fileKey string) string {
	if fileKey == "" || p.startIndex == 0 {
		return fileKey
	}
	return fmt.Sprintf("%s from job %d", fileKey, p.startIndex)
}

// describePartialFailure wraps cause, the error of failedPart, with which of the file's jobs were enqueued.
func (f *batchFile) describePartialFailure(failedPart batchPart, isAmbiguous bool, cause error) error {
	queuedCount := failedPart.startIndex
	firstLine := f.lineNumbers[failedPart.startIndex]
	lastLine := f.lineNumbers[failedPart.startIndex+len(failedPart.jobs)-1]
	switch {
	case isAmbiguous:
		return fmt.Errorf("%d jobs of %s were queued, those on lines %d to %d may have been, and none after them "+
			"(see `workaholic list --label batch=%s`; a batch with --key is safe to repeat): %w", queuedCount, f.name, firstLine, lastLine, f.id, cause)
	case queuedCount > 0:
		return fmt.Errorf("the first %d jobs of %s were queued, and none from line %d on: %w", queuedCount, f.name, firstLine, cause)
	default:
		return cause
	}
}

// waitForResults waits for the file's jobs to finish, and fails unless all succeed.
// It waits for several at a time, so that one slow job does not stall the progress bar.
func (f *batchFile) waitForResults(ctx context.Context, front *client.Client, ticketIDs []uuid.UUID) error {
	bar := startProgressBar(sanitizeText(f.name), int64(len(ticketIDs)), progress.UnitsDefault)
	failures := make([]string, len(ticketIDs)) // by job index; empty for a job that succeeded
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(client.MaxIdleConnections)
	for i, id := range ticketIDs {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error {
			record, err := front.WaitForResult(groupCtx, id)
			switch {
			case errors.Is(err, apierror.UnknownTicket):
				failures[i] = fmt.Sprintf("%s: %s was deleted or has expired, so its result is unknown", f.formatPosition(i), id)
			case err != nil:
				return fmt.Errorf("cannot wait for the jobs, which stay queued: %w", err)
			case record.Status != ticket.Ended:
				failures[i] = fmt.Sprintf("%s: %s failed (%s)", f.formatPosition(i), id, formatFailure(&record))
			}
			bar.Increment(1)
			return nil
		})
	}
	err := group.Wait()
	bar.stop()
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}

	failures = slices.DeleteFunc(failures, func(failure string) bool { return failure == "" })
	if len(failures) == 0 {
		return nil
	}
	for _, failure := range failures[:min(len(failures), maxPrintedFailures)] {
		printMessage("%s", failure)
	}
	return fmt.Errorf("%d of %d jobs failed; see `workaholic list --status error --label batch=%s`", len(failures), len(ticketIDs), f.id)
}
