package queue

import (
	"context"
	"errors"
	"fmt"
	"io"

	"workaholic/internal/apierror"
	"workaholic/internal/blobstore"
	"workaholic/internal/ticket"
)

var errNoBlobStore = apierror.New(apierror.StorageUnavailable, "this process has no blob store; give every host the same storage section")

// SetBlobStore makes the queue keep files and large values in store. It must be called before any other method.
func (q *Queue) SetBlobStore(store blobstore.Store) { q.blobs = store }

// newStorageError returns an error that is both apierror.StorageUnavailable and err, or nil if err is nil.
func newStorageError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", apierror.New(apierror.StorageUnavailable, "cannot use the blob store"), err)
}

// OpenBlob returns a reader of blobRange. It checks no access. The reader fails if the blob is too short.
func (q *Queue) OpenBlob(ctx context.Context, blobRange ticket.BlobRange) (io.ReadCloser, error) {
	if q.blobs == nil {
		return nil, errNoBlobStore
	}
	reader, err := q.blobs.Open(ctx, blobRange)
	if err != nil {
		return nil, newStorageError(fmt.Errorf("cannot read the blob %s: %w", blobRange.BlobID, err))
	}
	return &blobReader{ReadCloser: reader, remainingBytes: blobRange.Length}, nil
}

// blobReader converts the errors of a store's reader.
type blobReader struct {
	io.ReadCloser
	remainingBytes int64
}

func (r *blobReader) Read(buffer []byte) (int, error) {
	count, err := r.ReadCloser.Read(buffer)
	r.remainingBytes -= int64(count)
	if !errors.Is(err, io.EOF) {
		return count, newStorageError(err)
	}
	if r.remainingBytes > 0 {
		return count, newStorageError(fmt.Errorf("the blob lacks %d bytes: %w", r.remainingBytes, blobstore.ErrNotFound))
	}
	return count, io.EOF
}

// readBlobRange returns the content of the range that text describes.
func (q *Queue) readBlobRange(ctx context.Context, text string) ([]byte, error) {
	var blobRange ticket.BlobRange
	if err := blobRange.UnmarshalText([]byte(text)); err != nil {
		return nil, err
	}
	reader, err := q.OpenBlob(ctx, blobRange)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	content := make([]byte, blobRange.Length)
	_, err = io.ReadFull(reader, content)
	return content, err
}

// readArchivedRange is readBlobRange for history, which must not stall on a blob that is missing.
func (q *Queue) readArchivedRange(ctx context.Context, text string) ([]byte, error) {
	content, err := q.readBlobRange(ctx, text)
	if errors.Is(err, blobstore.ErrNotFound) {
		return []byte(ticket.FormatMarker("this value is missing from the blob store", false)), nil
	}
	return content, err
}

// resolveBlobRanges replaces each blob range in an array reply, at any depth, with the result of read.
// A script returns a range as a status reply (see newBlobValue in lua/lib/blobs.lua), which is the only Go string.
func resolveBlobRanges(ctx context.Context, reply any, read func(context.Context, string) ([]byte, error)) error {
	values, _ := reply.([]any)
	for i, value := range values {
		var err error
		switch value := value.(type) {
		case string:
			values[i], err = read(ctx, value)
		case []any:
			err = resolveBlobRanges(ctx, value, read)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// runReadScript is runLimitedScript with the reply's blob ranges resolved. A blob is missing if the ticket
// was deleted or retried after the script ran, so it then runs the script again.
func (q *Queue) runReadScript(ctx context.Context, name string, args ...any) (reply any, err error) {
	const maxAttempts = 3
	for range maxAttempts {
		reply, err = q.runLimitedScript(ctx, name, args...)
		if err == nil { // as with Redis, ctx cancels only waiting
			err = resolveBlobRanges(context.WithoutCancel(ctx), reply, q.readBlobRange)
		}
		if !errors.Is(err, blobstore.ErrNotFound) {
			break
		}
	}
	return reply, err
}
