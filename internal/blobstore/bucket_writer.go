package blobstore

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"

	"github.com/minio/minio-go/v7"

	"workaholic/internal/s3client"
)

const (
	// minPartBytes is the smallest part that S3 accepts.
	minPartBytes = 5 << 20

	// partsPerSize is the number of parts after which their size doubles. S3 allows 10,000, which then hold 4.8 TiB.
	partsPerSize = 1000
)

// objectWriter is the Writer of a bucket. A blob of at most one part takes one PUT. A larger one is a multipart
// upload with two buffers: one is sent while the other is filled. bucket.Delete aborts an incomplete upload.
type objectWriter struct {
	ctx    context.Context
	cancel context.CancelFunc
	bucket *bucket
	key    string

	buffer      []byte
	spareBuffer []byte
	uploadID    string
	parts       []minio.CompletePart // those that were started
	pendingPart chan partResult      // nil unless a part is being sent
	err         error                // the first failure
}

type partResult struct {
	etag string
	err  error
}

func newObjectWriter(ctx context.Context, b *bucket, key string) *objectWriter {
	ctx, cancel := context.WithCancel(ctx)
	return &objectWriter{ctx: ctx, cancel: cancel, bucket: b, key: key}
}

func (w *objectWriter) Write(data []byte) (writtenBytes int, err error) {
	for writtenBytes < len(data) && w.err == nil {
		partBytes := minPartBytes << (len(w.parts) / partsPerSize)
		if len(w.buffer) == partBytes {
			w.startPart()
			continue
		}
		count := min(len(data)-writtenBytes, partBytes-len(w.buffer))
		if size := len(w.buffer) + count; size > cap(w.buffer) { // append would overshoot partBytes, in many small steps
			w.buffer = append(make([]byte, 0, min(max(size, 4*cap(w.buffer)), partBytes)), w.buffer...)
		}
		w.buffer = append(w.buffer, data[writtenBytes:writtenBytes+count]...)
		writtenBytes += count
	}
	return writtenBytes, w.err
}

// startPart waits for the previous part, and sends the buffer in the background.
func (w *objectWriter) startPart() {
	if w.uploadID == "" {
		w.err = w.bucket.execute(func(client *s3client.Client) (err error) {
			w.uploadID, err = client.NewMultipartUpload(w.ctx, w.bucket.name, w.key, minio.PutObjectOptions{})
			return err
		})
	}
	if w.waitForPart(); w.err != nil {
		return
	}
	content, partNumber, results := w.buffer, len(w.parts)+1, make(chan partResult, 1)
	w.buffer, w.spareBuffer = w.spareBuffer[:0], content
	w.parts, w.pendingPart = append(w.parts, minio.CompletePart{PartNumber: partNumber}), results
	go func() {
		var part minio.ObjectPart
		err := w.bucket.execute(func(client *s3client.Client) (err error) {
			options := minio.PutObjectPartOptions{Md5Base64: computeContentMD5(content), DisableContentSha256: true}
			part, err = client.PutObjectPart(w.ctx, w.bucket.name, w.key, w.uploadID, partNumber, bytes.NewReader(content), int64(len(content)), options)
			return err
		})
		results <- partResult{part.ETag, err}
	}()
}

func (w *objectWriter) waitForPart() {
	if w.pendingPart != nil {
		result := <-w.pendingPart
		w.parts[len(w.parts)-1].ETag, w.err, w.pendingPart = result.etag, result.err, nil
	}
}

func (w *objectWriter) Commit() error {
	if w.err == nil && w.uploadID != "" {
		w.startPart()
		w.waitForPart()
	}
	if w.err != nil {
		return w.err
	}
	return w.bucket.execute(func(client *s3client.Client) (err error) {
		options := minio.PutObjectOptions{DisableContentSha256: true}
		if w.uploadID == "" {
			_, err = client.PutObject(w.ctx, w.bucket.name, w.key, bytes.NewReader(w.buffer), int64(len(w.buffer)), computeContentMD5(w.buffer), "", options)
		} else {
			_, err = client.CompleteMultipartUpload(w.ctx, w.bucket.name, w.key, w.uploadID, w.parts, options)
		}
		return err
	})
}

func (w *objectWriter) Close() {
	w.cancel()
	w.waitForPart()
}

// computeContentMD5 returns the value of the header with which the store verifies content.
func computeContentMD5(content []byte) string {
	digest := md5.Sum(content)
	return base64.StdEncoding.EncodeToString(digest[:])
}
