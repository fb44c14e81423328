package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"workaholic/internal/api"
	"workaholic/internal/client"
	"workaholic/internal/ticket"
)

// outputReader copies the output of a job from the front to local files.
type outputReader struct {
	front    *client.Client
	ticketID uuid.UUID
	follow   bool // whether to continue until the job finishes

	firstAttempt int    // 0 for the current attempt
	onlyStream   string // if set, only this stream is copied, to stdout
}

// copyStreams copies the output of the job, or of the workflow run's steps, to the stdout and stderr of
// this process. It returns what was truncated from the stream that it copied to stdout.
func (r outputReader) copyStreams(ctx context.Context) (ticket.Truncation, error) {
	group, ctx := errgroup.WithContext(ctx)
	var ownTruncation, stepTruncation ticket.Truncation
	hasOwnOutput := make(chan bool, 1)
	group.Go(func() (err error) {
		var hasOutput bool
		ownTruncation, hasOutput, err = r.copyTicketOutput(ctx, func(file *os.File) streamSink { return fileSink{file} })
		if err == nil {
			hasOwnOutput <- hasOutput
		}
		return err
	})
	group.Go(func() error {
		steps, err := r.waitForSteps(ctx, hasOwnOutput)
		if err == nil {
			stepTruncation, err = r.copySteps(ctx, steps)
		}
		return err
	})
	err := group.Wait()
	return cmp.Or(stepTruncation, ownTruncation), err
}

// copyTicketOutput copies the ticket's own streams to sinks from newSink: concurrently if r.follow is set, and otherwise stdout first.
func (r outputReader) copyTicketOutput(ctx context.Context, newSink func(*os.File) streamSink) (truncation ticket.Truncation, hasOutput bool, err error) {
	group, ctx := errgroup.WithContext(ctx)
	if !r.follow {
		group.SetLimit(1)
	}
	startCopy := func(stream string, writer *segmentWriter) {
		group.Go(func() error {
			err := r.front.ReadOutput(ctx, r.ticketID, stream, r.follow, r.firstAttempt, writer.writeSegment)
			return cmp.Or(err, writer.sink.close())
		})
	}
	stdout, stderr := segmentWriter{sink: newSink(os.Stdout)}, segmentWriter{sink: newSink(os.Stderr), isStderr: true}
	startCopy(cmp.Or(r.onlyStream, "stdout"), &stdout)
	if r.onlyStream == "" {
		startCopy("stderr", &stderr)
	}
	err = group.Wait()
	return stdout.truncation, stdout.hasWritten || stderr.hasWritten, err
}

// streamSink is the destination of one output stream.
type streamSink interface {
	write(data []byte) error // data is not empty
	close() error
}

// fileSink writes to a file without buffering.
type fileSink struct{ file *os.File }

func (s fileSink) write(data []byte) error { return jobProgress.writeAbove(s.file, data) }
func (fileSink) close() error              { return nil }

// segmentWriter writes the segments of one output stream to a sink.
type segmentWriter struct {
	sink       streamSink
	isStderr   bool // whether sink writes to the stderr of this process
	hasWritten bool
	isMidLine  bool              // whether the last byte written was not a newline
	truncation ticket.Truncation // the total, with the last cause
}

func (w *segmentWriter) writeSegment(segment api.OutputSegment) error {
	if segment.NewAttempt {
		w.printMarker("attempt %d starts here", segment.Attempt)
	}
	headErr := w.writeBytes(segment.Head)
	if segment.TruncatedBytes > 0 {
		w.truncation.Add(ticket.Truncation{ByteCount: segment.TruncatedBytes, Cause: segment.TruncationCause})
		w.printMarker("%d bytes of stderr were truncated here; %s", segment.TruncatedBytes, segment.TruncationCause.Describe())
	}
	tailErr := w.writeBytes(segment.Tail)
	if w.isStderr {
		jobProgress.setProgress(segment.Progress)
	}
	return cmp.Or(headErr, tailErr)
}

func (w *segmentWriter) writeBytes(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	w.hasWritten, w.isMidLine = true, data[len(data)-1] != '\n'
	return w.sink.write(data)
}

// printMarker prints a message on a line of its own if w writes to stderr. Stdout receives only the job's bytes.
func (w *segmentWriter) printMarker(format string, args ...any) {
	if !w.isStderr {
		return
	}
	if w.isMidLine {
		_ = w.writeBytes([]byte("\n")) // the next write reports a failure
	}
	_ = w.writeBytes(formatMessage(format, args...))
}

// newTruncationError reports truncation with its remedy. outputName is a noun phrase for the truncated output.
func newTruncationError(outputName string, truncation ticket.Truncation) error {
	advice := truncation.Cause.Describe()
	if truncation.Cause == ticket.TruncatedByOutputLimit {
		advice = "raise the task's outputLimit"
	}
	return fmt.Errorf("%d bytes were truncated from %s; %s", truncation.ByteCount, outputName, advice)
}
