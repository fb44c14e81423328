// Package httpapi has the HTTP plumbing that the front's handlers share: request decoding,
// JSON responses, error responses and the detection of disconnected clients.
package httpapi

import (
	"context"
	"io"
	"net/url"
	"strings"

	"github.com/gofiber/fiber/v2"
)

// Request is one HTTP request and its response. The server reuses its memory, so header, query and
// body values must be copied if they outlive the handler.
type Request struct {
	*fiber.Ctx

	// ServerContext is cancelled when the front starts to shut down.
	ServerContext context.Context
	// ReleaseBody frees a large body and its reservation. It is idempotent, and nil for a small body.
	ReleaseBody func()
	// OversizedBody streams a body that exceeds its route's limit, and is nil for any other.
	OversizedBody io.Reader
	// BodyStream is the body of a route that streams it, and is nil for any other. It has no size limit.
	// An error other than io.EOF means that the body is incomplete, and can be returned by the handler.
	BodyStream io.Reader
	// Files is the unread files of a multipart form, whose fields are the body. It is nil if there are none.
	Files *FileReader
}

// PeekHeader returns a header's value without copying it. name must be in canonical case.
func (r Request) PeekHeader(name string) []byte {
	return r.Request().Header.PeekCanonical([]byte(name))
}

// HasHeader reports whether a header has a non-empty value. name must be in canonical case.
func (r Request) HasHeader(name string) bool { return len(r.PeekHeader(name)) > 0 }

// GetFirstHeader returns a copy of the first non-empty header among names, or "".
func (r Request) GetFirstHeader(names ...string) string {
	for _, name := range names {
		if value := r.PeekHeader(name); len(value) > 0 {
			return string(value)
		}
	}
	return ""
}

// PeekQuery returns a query parameter's value without copying it, or nil if it is absent.
func (r Request) PeekQuery(name string) []byte { return r.Context().QueryArgs().Peek(name) }

// PeekBody returns the body as received, without copying it. Fiber's Body method would decompress
// it, possibly beyond the size limit.
func (r Request) PeekBody() []byte { return r.Request().Body() }

// ParseTaskParam returns an unescaped copy of the route's :task parameter.
func (r Request) ParseTaskParam() (string, error) {
	task, err := url.PathUnescape(strings.Clone(r.Params("task")))
	if err != nil {
		return "", NewBadRequest("cannot read the task's name in the path; write a %% in it as %%25")
	}
	return task, nil
}
