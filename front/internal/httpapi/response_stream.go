package httpapi

import (
	"io"

	"github.com/gofiber/fiber/v2"
)

// WriteStream makes the size bytes of content the response body, as application/octet-stream. content is read
// after the handler returns, in constant memory, and is then closed. A read error closes the connection.
func (r Request) WriteStream(content io.ReadCloser, size int64) {
	r.Response().Header.SetContentType(fiber.MIMEOctetStream)
	r.Response().SetBodyStream(responseStream{content}, int(size))
}

// responseStream replaces fasthttp's copy loop, which makes a system call for every 4 KiB.
type responseStream struct{ io.ReadCloser }

// WriteTo implements io.WriterTo.
func (s responseStream) WriteTo(w io.Writer) (int64, error) {
	// The wrappers hide ReadFrom and WriteTo, which would ignore the buffer.
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{s.ReadCloser}, make([]byte, MaxSmallBodyBytes))
}
