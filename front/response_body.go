package front

import (
	"bytes"
	"context"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/queue"
)

const responseBudgetBytes = 32 << 20

// reservingStream is a response body stream that reads from Redis while it is sent.
type reservingStream interface {
	// SetReleaseFunc registers a function to call whenever the stream has no more bytes in memory.
	SetReleaseFunc(release func())
}

// responseReservation is one response's share of the budget.
type responseReservation struct {
	server      *server
	releaseFunc func() // nil if nothing is reserved
}

// reserve replaces the reservation with one of size bytes.
func (r *responseReservation) reserve(size int) (err error) {
	r.release()
	r.releaseFunc, err = r.server.responseBudget.Reserve(r.server.ctx, size)
	return err
}

func (r *responseReservation) release() {
	if r.releaseFunc != nil {
		r.releaseFunc()
		r.releaseFunc = nil
	}
}

// loadsJobOutput reports whether the response to r may contain a job's output.
func loadsJobOutput(r auth.Request, path string) bool {
	switch path {
	case "/work/result", "/work/output", "/ui/ticket", "/ui/output", "/api/tasks/:id":
		return true
	case "/work/new":
		return r.PeekQuery("wait") != nil
	}
	return false
}

// handleWithinBudget calls a route's handler, and reserves memory for a large response until it is sent.
func (s *server) handleWithinBudget(ctx context.Context, r auth.Request, route route) error {
	if loadsJobOutput(r, route.path) {
		return s.handleWithEarlyReservation(ctx, r, route)
	}
	if err := route.handle(ctx, r); err != nil {
		return err
	}
	if r.Response().IsBodyStream() {
		return nil
	}
	size := len(r.Response().Body())
	if size <= httpapi.MaxSmallBodyBytes {
		return nil
	}
	release := s.responseBudget.TryReserve(size)
	if release == nil {
		if !route.isReadOnly() {
			return nil // a response that reports a state change must not be discarded
		}
		r.Response().SwapBody(nil) // frees the buffer for the duration of the wait
		r.Response().ResetBody()
		var err error
		if release, err = s.responseBudget.Reserve(s.ctx, size); err != nil {
			return err
		}
		if err := route.handle(ctx, r); err != nil {
			release()
			return err
		}
	}
	releaseAfterSend(r, release)
	return nil
}

// handleWithEarlyReservation makes the reservation before a job's output is read from Redis.
func (s *server) handleWithEarlyReservation(ctx context.Context, r auth.Request, route route) error {
	reservation := &responseReservation{server: s}
	limit := queue.ReplyLimit{MaxBytes: httpapi.MaxSmallBodyBytes, Reserve: reservation.reserve}
	r.ServerContext = queue.WithReplyLimit(r.ServerContext, limit)
	release := reservation.release
	defer func() { release() }()
	if err := route.handle(queue.WithReplyLimit(ctx, limit), r); err != nil {
		return err
	}
	if reservation.releaseFunc != nil || r.Response().IsBodyStream() {
		releaseAfterSend(r, release)
		release = func() {}
	}
	return nil
}

func releaseAfterSend(r auth.Request, release func()) {
	if stream, ok := r.Response().BodyStream().(reservingStream); ok {
		stream.SetReleaseFunc(release)
		return
	}
	body := r.Response().Body()
	r.Response().SetBodyStream(&reservedBody{Reader: bytes.NewReader(body), release: release}, len(body))
}

// reservedBody is a response body with a reservation. fasthttp closes it when the write ends.
type reservedBody struct {
	*bytes.Reader
	release func()
}

func (b *reservedBody) Close() error {
	b.release()
	return nil
}
