package client

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/google/uuid"

	"workaholic/internal/api"
	"workaholic/internal/retry"
	"workaholic/internal/ticket"
)

var (
	errStreamInterrupted = errors.New("the output stream was interrupted")
	errInvalidSegment    = errors.New("cannot decode the response as a job's output; check that the URL is a Workaholic front's")
)

// SegmentHandler receives one segment of a job's output. An error ends the read.
type SegmentHandler func(api.OutputSegment) error

// ReadOutput calls handle with each stored segment of stream, which is "stdout" or "stderr".
// If follow is true, it continues until the ticket id finishes. After an outage it resumes
// at the last offset, so no byte is delivered twice.
// The read begins with firstAttempt if that is retained for followers; 0 means the current attempt.
func (c *Client) ReadOutput(ctx context.Context, id uuid.UUID, stream string, follow bool, firstAttempt int, handle SegmentHandler) error {
	query := url.Values{"ticket": {id.String()}, "stream": {stream}, "follow": {strconv.FormatBool(follow)}, "passages": {"1"}}
	query.Set("attempt", strconv.Itoa(firstAttempt))
	advanceAndHandle := func(segment api.OutputSegment) error {
		query.Set("attempt", strconv.Itoa(max(segment.Attempt, 1))) // it is 0 until the job starts
		query.Set("offset", strconv.FormatInt(segment.EndOffset(), 10))
		return handle(segment)
	}
	for {
		body, err := c.openOutput(ctx, query)
		if err != nil {
			return err
		}
		err = decodeSegments(body, advanceAndHandle)
		_ = body.Close()
		if !errors.Is(err, errStreamInterrupted) {
			return err
		}
		if !retry.Sleep(ctx, minRetryInterval) {
			return ctx.Err()
		}
	}
}

// openOutput requests an output stream, retrying transient errors. The caller must close the result.
func (c *Client) openOutput(ctx context.Context, query url.Values) (io.ReadCloser, error) {
	var body io.ReadCloser
	err := c.Retry(ctx, func() error {
		response, err := c.sendRequest(ctx, http.MethodGet, "/work/output?"+query.Encode(), nil, nil) //nolint:bodyclose // the caller closes it
		if err != nil {
			return err
		}
		body = response.Body
		return nil
	})
	return body, err
}

// decodeSegments calls handle with each JSON value in body. It returns errStreamInterrupted
// if body fails or ends within a value.
func decodeSegments(body io.Reader, handle SegmentHandler) error {
	decoder := jsontext.NewDecoder(body)
	for {
		value, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			_, isSyntaxError := errors.AsType[*jsontext.SyntacticError](err)
			if isSyntaxError && !errors.Is(err, io.ErrUnexpectedEOF) {
				return errInvalidSegment
			}
			return errStreamInterrupted
		}

		var segment api.OutputSegment
		if err := json.Unmarshal(value, &segment); err != nil {
			return errInvalidSegment
		}
		if err := handle(segment); err != nil {
			return err
		}
	}
}

// GetStdoutTruncation returns what was truncated from the stdout of a finished ticket. Its record does not say which stream was.
func (c *Client) GetStdoutTruncation(ctx context.Context, record *ticket.Record) (truncation ticket.Truncation, err error) {
	if !record.Truncated {
		return truncation, nil
	}
	err = c.ReadOutput(ctx, record.Ticket, "stdout", false, 0, func(segment api.OutputSegment) error {
		truncation.Add(ticket.Truncation{ByteCount: segment.TruncatedBytes, Cause: segment.TruncationCause})
		return nil
	})
	return truncation, err
}
