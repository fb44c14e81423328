package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/dustin/go-humanize/english"
	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"

	"workaholic/internal/apierror"
	"workaholic/internal/client"
	"workaholic/internal/fanout"
	"workaholic/internal/ticket"
)

// runMap runs a job for each item of stdin and prints the results. If it ends early, it cancels
// the unfinished jobs, except that a resumable run cancels them only for a closed stdout.
func runMap(ctx context.Context, front *client.Client, options fanout.Options, asJSON bool) error {
	// With SIGPIPE caught, a write to a closed pipe returns EPIPE, so the jobs can be cancelled.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	jobProgress.enable()
	if isTerminal(os.Stderr) && !isTerminal(os.Stdin) {
		options.OnProgress = showMapProgress
	}
	printer := mapPrinter{front: front, options: options, asJSON: asJSON}
	run := fanout.NewRun(front, options)
	err := run.Execute(ctx, os.Stdin, printer.printItem)
	jobProgress.disable()
	if err == nil {
		return printer.summarizeFailures()
	}

	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	isPipeClosed := errors.Is(err, syscall.EPIPE)
	if options.ResumeName != "" && !isPipeClosed {
		return fmt.Errorf("%w; any queued jobs continue, and the same command resumes the run", err)
	}
	cancelCtx := context.WithoutCancel(ctx)
	cancelledCount, cancelErr := run.CancelUnfinished(cancelCtx)
	switch {
	case cancelErr != nil:
		return fmt.Errorf("%w; cannot cancel the unfinished jobs: %w", err, cancelErr)
	case isPipeClosed:
		return newSignalExitError(syscall.SIGPIPE)
	case cancelledCount > 0:
		return fmt.Errorf("%w; cancelled %s", err, english.Plural(cancelledCount, "unfinished job", ""))
	default:
		return addTaskSuggestion(cancelCtx, front, options.Template.Task, err)
	}
}

func showMapProgress(progress fanout.Progress) {
	line := fmt.Sprintf("%d of %d+ items finished", progress.FinishedCount, progress.ItemCount)
	if progress.IsInputComplete && progress.ItemCount > 0 {
		bar := formatProgress(float64(progress.FinishedCount) / float64(progress.ItemCount))
		line = fmt.Sprintf("%s  %d of %d items", bar, progress.FinishedCount, progress.ItemCount)
	}
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 1 {
		line = text.Trim(line, width-1)
	}
	jobProgress.setText(line)
}

// mapPrinter prints the results of map, and counts the failures.
type mapPrinter struct {
	front   *client.Client
	options fanout.Options
	asJSON  bool

	itemCount    int
	failureCount int
}

// printItem prints the output of item and, if it failed, a line that names it.
func (p *mapPrinter) printItem(ctx context.Context, item *fanout.Item) (err error) {
	p.itemCount++
	failure := item.Err
	var truncation ticket.Truncation
	if failure == nil {
		if p.asJSON {
			truncation, err = p.printRecord(ctx, item)
		} else {
			truncation, err = p.printStreams(ctx, item)
		}
	}
	switch {
	case failure != nil:
	case errors.Is(err, apierror.UnknownTicket):
		failure = fanout.NewMissingTicketError(item.Ticket)
	case err != nil:
		return fmt.Errorf("cannot print the output of %s: %w", p.options.DescribeItem(item), err)
	case item.Record.Status != ticket.Ended:
		failure = fmt.Errorf("failed (%s); ticket %s", formatFailure(item.Record), item.Ticket)
	case truncation.ByteCount > 0:
		failure = newTruncationError("its stdout", truncation)
	}
	if failure != nil {
		p.failureCount++
		printMessage("%s: %v", p.options.DescribeItem(item), failure)
	}
	return nil
}

// printRecord prints the record of item, and returns what was truncated from its stdout.
func (p *mapPrinter) printRecord(ctx context.Context, item *fanout.Item) (truncation ticket.Truncation, err error) {
	if !item.HasOutput {
		if *item.Record, err = p.front.WaitForResult(ctx, item.Ticket); err != nil {
			return truncation, err
		}
	}
	if truncation, err = p.front.GetStdoutTruncation(ctx, item.Record); err != nil {
		return truncation, err
	}
	line, err := formatJSONLine(item.Record)
	if err != nil {
		return truncation, err
	}
	return truncation, jobProgress.writeAbove(os.Stdout, line)
}

// printStreams prints the stdout and stderr of item, and returns what was truncated from its stdout.
func (p *mapPrinter) printStreams(ctx context.Context, item *fanout.Item) (ticket.Truncation, error) {
	stdout, stderr := segmentWriter{sink: fileSink{os.Stdout}}, segmentWriter{sink: fileSink{os.Stderr}, isStderr: true}
	record := item.Record
	if err := p.printStream(ctx, item, "stdout", record.Stdout, record.StdoutBytes, &stdout); err != nil {
		return stdout.truncation, err
	}
	err := p.printStream(ctx, item, "stderr", record.Stderr, record.StderrBytes, &stderr)
	if stderr.isMidLine {
		err = cmp.Or(err, stderr.writeBytes([]byte("\n")))
	}
	return stdout.truncation, err
}

// printStream writes recordText, the record's copy of stream, if that is exact. Otherwise it reads the stream from the front.
func (p *mapPrinter) printStream(ctx context.Context, item *fanout.Item, stream string, recordText *string, byteCount int64, writer *segmentWriter) error {
	if byteCount == 0 {
		return nil
	}
	if item.HasOutput && !item.Record.Truncated && ticket.IsExactText(ticket.NilToZero(recordText), byteCount) {
		return writer.writeBytes([]byte(*recordText))
	}
	return p.front.ReadOutput(ctx, item.Ticket, stream, false, 0, writer.writeSegment)
}

func (p *mapPrinter) summarizeFailures() error {
	if p.failureCount == 0 {
		return nil
	}
	return fmt.Errorf("%d of %s failed", p.failureCount, english.Plural(p.itemCount, "item", ""))
}
