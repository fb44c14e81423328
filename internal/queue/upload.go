package queue

import (
	"context"
	"crypto/rand"
	"time"

	"workaholic/internal/apierror"
	"workaholic/internal/blobstore"
)

// uploadRenewInterval is a fifth of UPLOAD_TTL in lua/lib/blobs.lua.
const uploadRenewInterval = 3 * time.Second

// errUploadExpired means that the blob of an upload was discarded before a ticket could refer to it.
var errUploadExpired = apierror.New(apierror.StorageUnavailable, "the upload could not be renewed in Redis in time, and was discarded; send it again")

// Upload is a blobstore.Writer of a new blob, which is deleted unless a ticket refers to it by the time of Close,
// or of the death of this process. Its errors are apierror.StorageUnavailable.
type Upload struct {
	BlobID string

	queue        *Queue
	writer       blobstore.Writer
	stopRenewing func()
}

// CreateUpload registers a blob in Redis, and then creates it in the store. The caller must close the upload.
func (q *Queue) CreateUpload(ctx context.Context) (*Upload, error) {
	if q.blobs == nil {
		return nil, errNoBlobStore
	}
	upload := &Upload{BlobID: rand.Text(), queue: q}
	if _, err := q.runScript(ctx, "update_upload", upload.BlobID, "begin"); err != nil {
		return nil, err
	}
	upload.stopRenewing = startTicker(uploadRenewInterval, func(ctx context.Context) {
		_, _ = q.runScript(ctx, "update_upload", upload.BlobID, "renew") // an expired upload fails when it is used
	})
	writer, err := q.blobs.Create(ctx, upload.BlobID)
	if err != nil {
		upload.Close()
		return nil, newStorageError(err)
	}
	upload.writer = writer
	return upload, nil
}

// Write appends to the blob.
func (u *Upload) Write(data []byte) (int, error) {
	count, err := u.writer.Write(data)
	return count, newStorageError(err)
}

// Commit makes the blob durable. Only then may a ticket refer to it.
func (u *Upload) Commit() error { return newStorageError(u.writer.Commit()) }

// Close gives up the upload's own reference to the blob.
func (u *Upload) Close() {
	u.stopRenewing()
	if u.writer != nil {
		u.writer.Close()
	}
	_, _ = u.queue.runScript(context.Background(), "update_upload", u.BlobID, "end") // otherwise it expires
}

// uploadValue returns a committed upload of value. The caller must close it.
func (q *Queue) uploadValue(ctx context.Context, value []byte) (*Upload, error) {
	upload, err := q.CreateUpload(ctx)
	if err != nil {
		return nil, err
	}
	if _, err = upload.Write(value); err == nil {
		err = upload.Commit()
	}
	if err != nil {
		upload.Close()
		return nil, err
	}
	return upload, nil
}

// startTicker calls onTick at each interval, until stop is called. stop waits for a call in progress.
func startTicker(interval time.Duration, onTick func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
				onTick(ctx)
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}
