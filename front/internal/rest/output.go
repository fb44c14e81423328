package rest

import (
	"context"
	"math"

	"github.com/gofiber/fiber/v2"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
	"workaholic/internal/queue"
	"workaholic/internal/ticket"
)

// unknownBodySize makes fasthttp send a body stream with chunked encoding.
const unknownBodySize = -1

var streamsByName = map[string]ticket.Stream{"": ticket.Stdout, "stdout": ticket.Stdout, "stderr": ticket.Stderr}

// GetOutput handles GET /work/output.
func (h *Handler) GetOutput(ctx context.Context, r auth.Request) error {
	query, err := parseOutputQuery(r.Request)
	if err != nil {
		return err
	}
	id, err := h.service.ResolveTicket(ctx, r.Principal, r.PeekQuery("ticket"))
	if err != nil {
		return err
	}

	waitCtx, cancel := r.NewRevocableContext(httpapi.NoTimeout)
	reader := newOutputReader(cancel, func(visit segmentVisitor) error {
		selection := ticket.OutputQuery{Stream: query.stream, Follow: query.follow, FirstAttempt: query.start.attempt}
		return h.service.Tickets.ReadOutput(waitCtx, id, selection, resumeAt(query.start, visit))
	})
	reader.asNDJSON = query.asNDJSON
	// The first segment determines the status and the headers.
	if err := reader.bufferNextSegment(); err != nil {
		_ = reader.Close()
		return err
	}
	if query.asNDJSON {
		r.Set(fiber.HeaderContentType, "application/x-ndjson")
	} else {
		r.Set(fiber.HeaderContentType, fiber.MIMETextPlainCharsetUTF8)
	}
	r.Set(fiber.HeaderXContentTypeOptions, "nosniff")
	if reader.isTruncated {
		r.Set(api.TruncatedHeader, "true")
	}
	if !query.follow {
		r.Response().SetBodyRaw(reader.buffer.Bytes())
		return reader.Close()
	}
	r.Set("X-Accel-Buffering", "no")
	r.Set(fiber.HeaderCacheControl, "no-store")
	r.Response().ImmediateHeaderFlush = true
	r.Response().SetBodyStream(reader, unknownBodySize) // fasthttp closes reader
	return nil
}

// outputQuery is the query parameters of /work/output, apart from the ticket.
type outputQuery struct {
	stream   ticket.Stream
	follow   bool
	asNDJSON bool
	start    outputPosition
}

// outputPosition is the point up to which a client has read. Its zero value is the beginning.
type outputPosition struct {
	attempt int
	offset  int // in bytes, within the attempt's stream
}

func parseOutputQuery(r httpapi.Request) (query outputQuery, err error) {
	stream, isKnown := streamsByName[r.Query("stream")]
	if !isKnown {
		return query, httpapi.NewBadRequest("stream must be stdout or stderr")
	}
	query.stream = stream
	if query.follow, err = httpapi.ParseBool("follow", r.Query("follow")); err != nil {
		return query, err
	}
	if query.asNDJSON, err = httpapi.ParseBool("passages", r.Query("passages")); err != nil {
		return query, err
	}
	if query.start.attempt, err = httpapi.ParseInt("attempt", r.Query("attempt", "0"), 0, math.MaxInt32); err != nil {
		return query, err
	}
	if query.start.offset, err = httpapi.ParseInt("offset", r.Query("offset", "0"), 0, math.MaxInt); err != nil {
		return query, err
	}
	if query.start.offset > 0 && query.start.attempt == 0 {
		return query, httpapi.NewBadRequest("an offset counts within one attempt; add &attempt=")
	}
	return query, nil
}

// resumeAt wraps visit so that the first segment, which begins at offset 0, omits the bytes before
// start. If start is not within that segment, the segment is marked as a new attempt.
func resumeAt(start outputPosition, visit segmentVisitor) segmentVisitor {
	return func(segment queue.OutputSegment) error {
		offset := int64(start.offset)
		isSameAttempt := segment.Attempt == start.attempt
		if isSameAttempt && offset > 0 && offset <= segment.EndOffset() {
			segment.Output = segment.Since(offset)
			segment.From = offset
		} else if start.attempt > 0 && segment.Attempt > 0 {
			segment.NewAttempt = !isSameAttempt || offset > 0
		}
		start = outputPosition{} // later segments pass unchanged
		return visit(segment)
	}
}
