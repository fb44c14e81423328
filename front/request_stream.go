package front

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/gofiber/fiber/v2"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
)

// bodyMode is how a route's handler gets the request's body.
type bodyMode int

const (
	bufferedBody bodyMode = iota // in memory, up to the size that getBodyLimit returns
	streamedBody                 // as Request.BodyStream; the credential must be in a header or the query
	uploadBody                   // as bufferedBody, except that a multipart form's files are streamed as Request.Files
)

// bodyModesByPath has the routes whose mode is not bufferedBody.
var bodyModesByPath = map[string]bodyMode{
	api.PathFiles:  streamedBody,
	api.PathResult: streamedBody,
	"/work/new":    uploadBody,
	"/work/batch":  uploadBody,
	"/ui/run":      uploadBody,
}

const (
	streamBudgetBytes = 96 << 20
	streamBufferBytes = 512 << 10 // an upper bound of the buffers between the connection and the blob store
	s3BufferBytes     = 10 << 20  // in addition for a bucket: one part being filled, and one being sent
)

// requestStream is a request's body, read from the connection. Its errors are those of the HTTP API.
type requestStream struct {
	reader        *bodyReader
	contentLength int // or chunkedBodyLength
	isAtEOF       bool
}

// openRequestStream detaches the body from r, so that r.PeekBody does not read it.
func openRequestStream(r auth.Request) *requestStream {
	request := r.Ctx.Request()
	stream := &requestStream{reader: newBodyReader(r), contentLength: request.Header.ContentLength()}
	stream.isAtEOF = stream.reader.stream == nil // the request has no body
	request.SetBodyRaw(nil)
	return stream
}

func (s *requestStream) Read(buffer []byte) (int, error) {
	if s.isAtEOF {
		return 0, io.EOF
	}
	count, err := s.reader.Read(buffer)
	switch {
	case err == nil:
		return count, nil
	case errors.Is(err, io.EOF) && s.reader.byteCount >= s.contentLength:
		s.isAtEOF = true
		return count, io.EOF
	case errors.Is(err, os.ErrDeadlineExceeded):
		return count, fiber.ErrRequestTimeout
	default:
		return count, fiber.ErrBadRequest
	}
}

// closeIfUnread marks the connection for closing if part of the body may still be on it.
func (s *requestStream) closeIfUnread(r auth.Request) {
	if !s.isAtEOF && hasUnreadBody(r) {
		r.Context().SetUserValue(unreadBodyKey{}, true)
	}
}

// openBody reads the part of the body that mode buffers. If the rest may be streamed, it returns the stream, even with an error.
func (s *server) openBody(r *auth.Request, route route, mode bodyMode) (*requestStream, error) {
	switch {
	case mode == streamedBody:
		stream := openRequestStream(*r)
		r.BodyStream = stream
		return stream, nil
	case mode == uploadBody && r.GetMultipartBoundary() != "":
		stream := openRequestStream(*r)
		return stream, s.readFormFields(r, route.scopes, stream)
	case hasUnreadBody(*r):
		return nil, s.prepareBody(r, route)
	default:
		return nil, nil
	}
}

// readFormFields reads a multipart form into memory up to its first file, and sets r.Files if there is one.
func (s *server) readFormFields(r *auth.Request, scopes auth.Scope, stream *requestStream) error {
	fields := httpapi.NewFieldReader(stream, r.GetMultipartBoundary(), stream.contentLength)
	maxLength := api.MaxBodyBytes
	if stream.contentLength != chunkedBodyLength {
		maxLength = min(stream.contentLength, maxLength)
	}
	if err := s.bufferBody(r, scopes, fields, stream.reader, maxLength); err != nil {
		return err
	}
	r.Files = fields.GetFiles()
	return nil
}

// admitStream reserves memory for the rest of an authorized request's stream, if any, which may then take any time.
// The reservation also covers the buffered part of the body, so that a slow upload holds none of the
// budget for buffered bodies. Workers have their own budget, so that clients cannot block their results.
func (s *server) admitStream(r *auth.Request, route route, stream *requestStream) error {
	if r.BodyStream == nil && r.Files == nil {
		return nil
	}
	budget := s.clientStreamBudget
	if route.scopes.HasAny(auth.ScopeWork) {
		budget = s.workerStreamBudget
	}
	size := streamBufferBytes + len(r.PeekBody())
	switch {
	case !s.storesBlobsInS3:
	case stream.contentLength == chunkedBodyLength:
		size += s3BufferBytes
	default:
		size += min(stream.contentLength, s3BufferBytes)
	}
	release, err := budget.Reserve(s.ctx, size)
	if err != nil {
		return err
	}
	request := r.Ctx.Request()
	if len(r.PeekBody()) > httpapi.MaxSmallBodyBytes {
		body := bytes.Clone(r.PeekBody()) // without the spare capacity
		r.ReleaseBody()
		request.SetBodyRaw(body)
	}
	r.ReleaseBody = func() {
		request.ResetBody()
		release()
	}
	stream.reader.removeDeadline()
	return nil
}
