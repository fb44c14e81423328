package rest

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"iter"

	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/queue"
	"workaholic/internal/ticket"
)

// segmentVisitor receives the segments of an output stream. An error from it ends the stream.
type segmentVisitor = func(queue.OutputSegment) error

// outputReader is an io.ReadCloser of a ticket's output, with a marker line where bytes were
// truncated or another attempt begins. It returns io.EOF only if the ticket finished or was deleted.
// Any other error aborts the response, so that the client knows that it is incomplete.
type outputReader struct {
	nextSegment func() (queue.OutputSegment, error, bool)
	stopSource  func()
	cancel      context.CancelFunc
	release     func() // frees the reservation for the buffered segment

	asNDJSON    bool // write one JSON line for each segment, instead of bytes and markers
	buffer      bytes.Buffer
	isMidLine   bool // the last byte written was not a newline
	isTruncated bool // some segment had truncated bytes
}

// newOutputReader returns a reader of the segments that source passes to its visitor.
// cancel must unblock source.
func newOutputReader(cancel context.CancelFunc, source func(segmentVisitor) error) *outputReader {
	next, stop := iter.Pull2(func(yield func(queue.OutputSegment, error) bool) {
		err := source(func(segment queue.OutputSegment) error {
			if !yield(segment, nil) {
				return io.ErrClosedPipe
			}
			return nil
		})
		if err != nil {
			yield(queue.OutputSegment{}, err)
		}
	})
	return &outputReader{nextSegment: next, stopSource: stop, cancel: cancel, release: func() {}}
}

func (r *outputReader) Read(p []byte) (int, error) {
	for r.buffer.Len() == 0 {
		r.buffer = bytes.Buffer{} // an idle follower retains no memory
		r.release()
		err := r.bufferNextSegment()
		if errors.Is(err, apierror.UnknownTicket) {
			return 0, io.EOF
		}
		if err != nil {
			return 0, err
		}
	}
	return r.buffer.Read(p)
}

func (r *outputReader) Close() error {
	r.release()
	r.cancel()
	r.stopSource()
	return nil
}

// SetReleaseFunc registers a function to call whenever the buffered output is read or discarded.
func (r *outputReader) SetReleaseFunc(release func()) { r.release = release }

// bufferNextSegment waits for the next segment and appends it to the buffer.
func (r *outputReader) bufferNextSegment() error {
	segment, err, ok := r.nextSegment()
	if err != nil {
		return err
	}
	if !ok {
		return io.EOF
	}
	truncation := ticket.Truncation{ByteCount: segment.TruncatedBytes(segment.From)}
	if truncation.ByteCount > 0 {
		truncation.Cause = segment.TruncationCause
		r.isTruncated = true
	}
	if r.asNDJSON {
		return json.MarshalEncode(jsontext.NewEncoder(&r.buffer), api.OutputSegment{
			Attempt:         segment.Attempt,
			NewAttempt:      segment.NewAttempt,
			Offset:          segment.From,
			Head:            segment.Head,
			TruncatedBytes:  truncation.ByteCount,
			TruncationCause: truncation.Cause,
			Tail:            segment.Tail,
			Progress:        segment.Progress,
		})
	}
	if segment.NewAttempt {
		r.writeMarker(fmt.Sprintf("attempt %d starts here", segment.Attempt))
	}
	r.writeOutput(segment.Head)
	if truncation.ByteCount > 0 {
		r.writeMarker(truncation.Describe())
	}
	r.writeOutput(segment.Tail)
	return nil
}

func (r *outputReader) writeOutput(output []byte) {
	if len(output) > 0 {
		r.buffer.Write(output)
		r.isMidLine = output[len(output)-1] != '\n'
	}
}

// writeMarker writes message on a line of its own.
func (r *outputReader) writeMarker(message string) {
	r.buffer.WriteString(ticket.FormatMarker(message, r.isMidLine))
	r.isMidLine = false
}
