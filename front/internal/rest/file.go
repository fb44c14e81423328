package rest

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"path"
	"strings"
	"unicode"

	"github.com/gofiber/fiber/v2"
	"github.com/valyala/fasthttp"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/ticket"
)

// GetFile handles GET /work/file.
func (h *Handler) GetFile(ctx context.Context, r auth.Request) error {
	name := string(r.PeekQuery("name"))
	if name == "" {
		return httpapi.NewBadRequest("the request names no file; add &name= with a name from the record's files")
	}
	file, content, err := h.service.FindOutputFile(ctx, r.Principal, r.PeekQuery("ticket"), name)
	if err != nil {
		return err
	}
	etag := `"` + file.SHA256 + `"`
	r.Set(fiber.HeaderCacheControl, "private, no-cache") // a retry replaces the files
	if condition := r.Get(fiber.HeaderIfNoneMatch); condition == "*" || strings.Contains(condition, etag) {
		r.Status(fiber.StatusNotModified).Set(fiber.HeaderETag, etag)
		return nil
	}
	content, contentRange, err := selectRange(r.Request, content, etag)
	if err != nil {
		return err
	}
	reader, err := h.queue.OpenBlob(ctx, content)
	if err != nil {
		return err
	}
	if contentRange != "" {
		r.Status(fiber.StatusPartialContent).Set(fiber.HeaderContentRange, contentRange)
	}
	r.Set(fiber.HeaderETag, etag)
	r.Set(fiber.HeaderAcceptRanges, "bytes")
	r.Set(fiber.HeaderContentDisposition, formatAttachment(name))
	r.Set(fiber.HeaderXContentTypeOptions, "nosniff")
	r.Set(fiber.HeaderContentSecurityPolicy, "sandbox; default-src 'none'")
	r.Set("X-Accel-Buffering", "no")
	r.WriteStream(reader, content.Length)
	return nil
}

// selectRange returns the part of file that the Range header selects, and its Content-Range. That is empty if the
// header is absent or is ignored: for another unit, several ranges, or an If-Range other than etag.
func selectRange(r httpapi.Request, file ticket.BlobRange, etag string) (part ticket.BlobRange, contentRange string, err error) {
	header := r.PeekHeader(fiber.HeaderRange)
	if !bytes.HasPrefix(header, []byte("bytes=")) || bytes.ContainsRune(header, ',') || r.Get(fiber.HeaderIfRange, etag) != etag {
		return file, "", nil
	}
	first, last, err := fasthttp.ParseByteRange(header, int(file.Length))
	if err != nil {
		r.Set(fiber.HeaderContentRange, fmt.Sprintf("bytes */%d", file.Length))
		return part, "", fiber.ErrRequestedRangeNotSatisfiable
	}
	part = ticket.BlobRange{BlobID: file.BlobID, Offset: file.Offset + int64(first), Length: int64(last - first + 1)}
	return part, fmt.Sprintf("bytes %d-%d/%d", first, last, file.Length), nil
}

// formatAttachment returns the Content-Disposition for the last element of name. Browsers read filename*.
// curl reads only filename, as raw bytes and with no escapes, so what cannot be quoted becomes "_" there.
func formatAttachment(name string) string {
	baseName := path.Base(name)
	quotable := strings.Map(func(character rune) rune {
		if character == '"' || character == '\\' || unicode.IsControl(character) {
			return '_'
		}
		return character
	}, baseName)
	encoded := strings.ReplaceAll(url.QueryEscape(baseName), "+", "%20")
	return `attachment; filename="` + quotable + `"; filename*=UTF-8''` + encoded
}
