package front

import (
	"bytes"
	"errors"
	"io"

	"github.com/gofiber/fiber/v2"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
)

// The budgets for request bodies are separate, so that unauthenticated clients cannot starve the others.
// A webhook's signature can be verified only after its whole body is read, so it has a budget of its own.
const (
	authenticatedBodyBudgetBytes   = api.MaxHookBodyBytes + api.MaxBodyBytes // one delivery blocks no other route
	signedBodyBudgetBytes          = 2 * signedBodyShareBytes
	unauthenticatedBodyBudgetBytes = 2 * unauthenticatedBodyShareBytes
)

// One address can reserve the size of the largest body that a budget admits.
const (
	signedBodyShareBytes          = api.MaxHookBodyBytes
	unauthenticatedBodyShareBytes = api.MaxBodyBytes
)

var errHookBodyTooLarge = apierror.New(apierror.TooLarge,
	"the delivery's body is over the limit of %d MiB; send a smaller payload", api.MaxHookBodyBytes>>20)

// getBodyLimit returns the maximum size of a buffered body on a route with scopes, and the error for a larger one.
func getBodyLimit(scopes auth.Scope) (maxBytes int, tooLargeErr error) {
	if scopes.HasAny(auth.Webhook) {
		return api.MaxHookBodyBytes, errHookBodyTooLarge
	}
	return api.MaxBodyBytes, fiber.ErrRequestEntityTooLarge
}

const (
	prefetchedBodyBytes = 8 << 10 // what fasthttp reads of a body before it calls the handler
	chunkedBodyLength   = -1      // fasthttp's content length of a chunked body
)

// hasUnreadBody reports whether part of the request's body may still be on the connection.
func hasUnreadBody(r auth.Request) bool {
	length := r.Ctx.Request().Header.ContentLength()
	return length > prefetchedBodyBytes || length == chunkedBodyLength
}

// prepareBody calls readBody, and marks the connection for closing after an error. An oversized Conductor
// report from an authorized client is not an error here, because its handler must fail the attempt.
func (s *server) prepareBody(r *auth.Request, route route) error {
	err := s.readBody(r, route.scopes)
	if err == nil {
		return nil
	}
	r.Context().SetUserValue(unreadBodyKey{}, true)
	if r.OversizedBody != nil && (route.path == "/api/tasks" || route.path == "/api/tasks/update-v2") {
		if _, authErr := s.authorizer.Authorize(r.Request, route.scopes); authErr == nil {
			return nil
		}
	}
	return err
}

// readBody reads the request's body into memory. For a large one, it first makes a reservation,
// and sets r.ReleaseBody. After an error, the connection cannot be reused.
func (s *server) readBody(r *auth.Request, scopes auth.Scope) error {
	stream := openRequestStream(*r)
	maxBytes, tooLargeErr := getBodyLimit(scopes)
	if stream.contentLength > maxBytes {
		r.OversizedBody = stream
		return tooLargeErr
	}
	maxLength := stream.contentLength
	if maxLength == chunkedBodyLength {
		maxLength = maxBytes
	}
	return s.bufferBody(r, scopes, stream, stream.reader, maxLength)
}

// bufferBody makes content, of up to maxLength bytes, the request's body. content reads from source.
func (s *server) bufferBody(r *auth.Request, scopes auth.Scope, content io.Reader, source *bodyReader, maxLength int) error {
	request := r.Ctx.Request()
	body, err := io.ReadAll(io.LimitReader(content, httpapi.MaxSmallBodyBytes+1))
	request.SetBodyRaw(body)
	if err == nil && len(body) > httpapi.MaxSmallBodyBytes {
		release, stopRateCheck, reserveErr := s.reserveBody(*r, scopes, source, maxLength)
		if reserveErr != nil {
			return reserveErr
		}
		defer stopRateCheck()
		r.ReleaseBody = func() {
			request.ResetBody()
			release()
		}
		body, err = readRemainingBody(content, body, maxLength+1) // one more byte reveals an oversized chunked body
		request.SetBodyRaw(body)
	}
	if maxBytes, tooLargeErr := getBodyLimit(scopes); err == nil && len(body) > maxBytes {
		r.OversizedBody = io.MultiReader(bytes.NewReader(body), content)
		return tooLargeErr
	}
	return err
}

// reserveBody reserves size bytes in the budget for r, which it authorizes by its headers, its query and the part of
// its body that was read. The caller must call stopRateCheck once it has read the rest from stream.
func (s *server) reserveBody(r auth.Request, scopes auth.Scope, stream *bodyReader, size int) (release, stopRateCheck func(), err error) {
	budget := s.unauthenticatedBodyBudget
	_, err = s.authorizer.Authorize(r.Request, scopes)
	switch {
	case err == nil && !scopes.HasAny(auth.Public):
		release, err = s.authenticatedBodyBudget.Reserve(s.ctx, size)
		return release, func() {}, err
	case errors.Is(err, apierror.Unauthorized) && scopes.HasAny(auth.Webhook) && auth.HasSignature(r.Request):
		budget = s.signedBodyBudget
	case err != nil && size > unauthenticatedBodyShareBytes:
		return nil, nil, err // only a delivery is this large, and without a signature its body cannot authorize it
	}
	address := s.authorizer.GetClientAddress(r.Request)
	release, err = budget.Reserve(s.ctx, address, size)
	if err != nil {
		return nil, nil, err
	}
	return release, stream.enforceMinRate(size, func() bool { return budget.HasWaiters(address) }), nil
}

// readRemainingBody returns prefix followed by the rest of stream, up to limit bytes in all.
func readRemainingBody(stream io.Reader, prefix []byte, limit int) ([]byte, error) {
	body := append(make([]byte, 0, limit), prefix...)
	for len(body) < limit {
		count, err := stream.Read(body[len(body):limit])
		body = body[:len(body)+count]
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
	}
	return body, nil
}
