package queue

import (
	"context"

	"github.com/google/uuid"

	"workaholic/internal/apierror"
	"workaholic/internal/redisconn"
	"workaholic/internal/ticket"
)

// OutputSegment is a part of one attempt's stream.
type OutputSegment struct {
	ticket.Output
	From       int64 // the stream offset of Head
	Attempt    int
	NewAttempt bool // it belongs to a different attempt than the previous segment

	Progress *float64 // from the message of a running job; see ticket.ParseProgress
}

// ReadOutput passes the stored part of a stream to visit. With query.Follow, it continues with each new
// segment until the ticket finishes or ctx is done. A segment may be empty.
func (q *Queue) ReadOutput(ctx context.Context, id uuid.UUID, query ticket.OutputQuery, visit func(OutputSegment) error) error {
	var changed <-chan struct{}
	if query.Follow {
		var stop func()
		changed, stop = q.ticketTopic.Watch(string(id[:]))
		defer stop()
	}
	cursor := outputCursor{attempt: query.FirstAttempt}
	for {
		reply, err := q.runReadScript(ctx, "read_output", id[:], query.Follow, int(query.Stream), cursor.generation, cursor.attempt, cursor.offset)
		switch {
		case cursor.hasStarted() && redisconn.IsUnavailable(err):
			// The topic signals when the outage ends.
		case err != nil:
			return err
		case reply == nil:
			return apierror.NewUnknownTicket()
		default:
			reader := newReplyReader(reply)
			status := parseStatusCode(reader.readString())
			hasLaterAttempt := reader.readBool()
			segment := cursor.readSegment(reader)
			if err := visit(segment); err != nil {
				return err
			}
			if hasLaterAttempt {
				continue
			}
			if !query.Follow || status.IsFinished() {
				return nil
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// outputCursor is where the previous read of a stream ended.
type outputCursor struct {
	generation int64 // the ticket's sequence number, which Retry changes; 0 before the first read
	attempt    int
	offset     int64
}

func (c *outputCursor) hasStarted() bool { return c.generation != 0 }

// readSegment parses the reply of read_output.lua from its generation on, and advances the cursor.
func (c *outputCursor) readSegment(reader *replyReader) OutputSegment {
	generation := reader.readInt64()
	segment := OutputSegment{Attempt: reader.readInt(), Output: parseOutput(reader.readArray())}
	isRetained := reader.readBool()
	segment.Progress = ticket.ParseProgress(reader.readBytes())
	if generation == c.generation && segment.Attempt == c.attempt {
		segment.From = c.offset
		if isRetained {
			segment.Output = segment.Since(c.offset)
		}
	} else if c.hasStarted() {
		isLaterAttempt := segment.Attempt > max(c.attempt, 1)
		isRestarted := generation != c.generation && c.attempt > 0 && segment.Attempt > 0
		segment.NewAttempt = isLaterAttempt || isRestarted
	}
	*c = outputCursor{generation: generation, attempt: segment.Attempt, offset: segment.EndOffset()}
	return segment
}
