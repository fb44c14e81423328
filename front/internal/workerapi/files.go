package workerapi

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/google/uuid"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/apierror"
	"workaholic/internal/blobstore"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// GetInput handles api.PathInput.
func (h *Handler) GetInput(ctx context.Context, r auth.Request) error {
	run, err := h.authorizeRun(ctx, r)
	if err != nil {
		return err
	}
	var blobRange ticket.BlobRange
	if err := blobRange.UnmarshalText(r.PeekQuery("range")); err != nil {
		return httpapi.NewBadRequest("%v", err)
	}
	content, err := h.openInput(ctx, run, blobRange)
	if err != nil {
		return convertMissingBlobError(err)
	}
	r.WriteStream(content, blobRange.Length)
	return nil
}

// convertMissingBlobError returns apierror.NotFound for a missing blob, which unlike an outage is permanent, and otherwise err.
func convertMissingBlobError(err error) error {
	if errors.Is(err, blobstore.ErrNotFound) {
		return apierror.New(apierror.NotFound, "%v", err)
	}
	return err
}

// openInput is Queue.OpenInput with a read ahead, since an error has no status code once the response has begun.
func (h *Handler) openInput(ctx context.Context, run protocol.Run, blobRange ticket.BlobRange) (io.ReadCloser, error) {
	content, err := h.queue.OpenInput(ctx, run, blobRange)
	if err != nil {
		return nil, err
	}
	reader := bufio.NewReaderSize(content, httpapi.MaxSmallBodyBytes)
	if _, err := reader.Peek(reader.Size()); err != nil && !errors.Is(err, io.EOF) {
		_ = content.Close()
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{reader, content}, nil
}

// StoreFiles handles api.PathFiles. The worker states the limit, as it does for outputLimit.
func (h *Handler) StoreFiles(ctx context.Context, r auth.Request) error {
	run, err := h.authorizeRun(ctx, r)
	if err != nil {
		return err
	}
	maxBytes, err := strconv.ParseInt(string(r.PeekQuery("maxBytes")), 10, 64)
	if err != nil || maxBytes < 1 || maxBytes > maxOffset {
		return httpapi.NewBadRequest("invalid maxBytes %.30q: must be between 1 and %d", r.PeekQuery("maxBytes"), maxOffset)
	}
	err = h.queue.StoreFiles(ctx, run, maxBytes, func(sink blobstore.FileSink) error { return blobstore.ReadFileStream(r.BodyStream, sink) })
	if err != nil {
		return err
	}
	return finishUpload(r)
}

// StoreResult handles api.PathResult.
func (h *Handler) StoreResult(ctx context.Context, r auth.Request) error {
	run, err := h.authorizeRun(ctx, r)
	if err != nil {
		return err
	}
	layout, err := protocol.ParseResultLayout(string(r.PeekQuery("layout")))
	if err != nil || !isValidLayout(layout) {
		return httpapi.NewBadRequest("invalid layout %.100q: must be OUTPUT_LIMIT:STDOUT_BYTES:STDERR_BYTES:MESSAGE_BYTES, each within its limit", r.PeekQuery("layout"))
	}
	err = h.queue.StoreResult(ctx, run, layout, r.BodyStream)
	if errors.Is(err, io.EOF) {
		return httpapi.NewBadRequest("the body is shorter than its layout %s", layout)
	} else if err != nil {
		return err
	}
	return finishUpload(r)
}

func finishUpload(r auth.Request) error {
	_, _ = r.BodyStream.Read(make([]byte, 1)) // reaches the end of the body, so that the connection can be reused
	return r.WriteOK()
}

// authorizeRun returns the run in the query, with its token qualified, if the principal holds its lease and covers its task.
func (h *Handler) authorizeRun(ctx context.Context, r auth.Request) (protocol.Run, error) {
	id, err := uuid.ParseBytes(r.PeekQuery("ticket"))
	if err != nil {
		return protocol.Run{}, httpapi.NewBadRequest("invalid ticket %.100q: must be a UUID", r.PeekQuery("ticket"))
	}
	token := string(r.PeekQuery("lease"))
	if err := validateRequiredIdentifiers("lease", token); err != nil {
		return protocol.Run{}, err
	}
	run := protocol.Run{Ticket: id, Token: r.Principal.QualifyName(token)}
	task, err := h.queue.GetRunTask(ctx, run)
	return run, cmp.Or(err, checkTaskAccess(r.Principal, task))
}
