package blobstore

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"

	"workaholic/internal/config"
	"workaholic/internal/s3client"
	"workaholic/internal/ticket"
)

const (
	s3IdleTimeout = 30 * time.Second
	s3MaxAttempts = 2
	s3Requirement = "the credentials need s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload, s3:ListBucket and s3:ListBucketMultipartUploads"
)

// bucket is a Backend with one S3 object for each blob.
type bucket struct {
	name      string
	prefix    string                           // ends with a slash
	getClient func() (*s3client.Client, error) // creates the client on first use
}

func newBucket(cfg config.S3, environment string, idleTimeout time.Duration) *bucket {
	return &bucket{name: cfg.Bucket, prefix: cfg.Prefix + environment + "/", getClient: sync.OnceValues(func() (*s3client.Client, error) {
		return s3client.New(cfg, s3client.Options{Section: "storage", MaxAttempts: s3MaxAttempts, IdleTimeout: idleTimeout})
	})}
}

func (b *bucket) String() string { return "s3://" + b.name + "/" + strings.TrimSuffix(b.prefix, "/") }

func (b *bucket) getMarkerKey(storeID string) string {
	return b.prefix + markerDirectory + "/" + storeID
}

// execute calls request with the client, and translates its error.
func (b *bucket) execute(request func(*s3client.Client) error) error {
	client, err := b.getClient()
	if err != nil {
		return err
	}
	return client.TranslateError(request(client), s3Requirement)
}

func (b *bucket) Create(ctx context.Context, blobID string) (Writer, error) {
	return newObjectWriter(ctx, b, b.prefix+blobID), nil
}

func (b *bucket) Open(ctx context.Context, blobRange ticket.BlobRange) (io.ReadCloser, error) {
	if blobRange.Length == 0 { // HTTP has no empty range
		return http.NoBody, nil
	}
	var options minio.GetObjectOptions
	if err := options.SetRange(blobRange.Offset, blobRange.Offset+blobRange.Length-1); err != nil {
		return nil, err
	}
	var body io.ReadCloser
	isMissing := false
	err := b.execute(func(client *s3client.Client) (err error) {
		body, _, _, err = client.GetObject(ctx, b.name, b.prefix+blobRange.BlobID, options)
		isMissing = s3client.IsNotFound(err) || minio.ToErrorResponse(err).Code == minio.InvalidRange
		return err
	})
	if isMissing {
		return nil, ErrNotFound
	}
	return body, err
}

// Delete aborts the uploads first, so that none can complete after the object's removal.
func (b *bucket) Delete(ctx context.Context, blobID string) error {
	key := b.prefix + blobID
	return b.execute(func(client *s3client.Client) error {
		uploads, err := b.listUploads(ctx, client, key)
		for i := 0; i < len(uploads) && err == nil; i++ {
			err = ignoreNotFound(client.AbortMultipartUpload(ctx, b.name, uploads[i].Key, uploads[i].UploadID))
		}
		if err != nil {
			return err
		}
		return ignoreNotFound(client.RemoveObject(ctx, b.name, key, minio.RemoveObjectOptions{}))
	})
}

// listUploads returns the incomplete multipart uploads whose key is prefix followed by no slash.
func (b *bucket) listUploads(ctx context.Context, client *s3client.Client, prefix string) (uploads []minio.ObjectMultipartInfo, err error) {
	const pageSize = 1000
	for page := (minio.ListMultipartUploadsResult{IsTruncated: true}); page.IsTruncated && err == nil; {
		page, err = client.ListMultipartUploads(ctx, b.name, prefix, page.NextKeyMarker, page.NextUploadIDMarker, "/", pageSize)
		uploads = append(uploads, page.Uploads...)
	}
	return uploads, ignoreNotFound(err) // rclone answers NoSuchUpload until the bucket's first multipart upload
}

func ignoreNotFound(err error) error {
	if s3client.IsNotFound(err) {
		return nil
	}
	return err
}

func (b *bucket) CreateMarker(ctx context.Context, storeID string) error {
	writer := newObjectWriter(ctx, b, b.getMarkerKey(storeID))
	defer writer.Close()
	return writer.Commit()
}

func (b *bucket) DeleteMarker(ctx context.Context, storeID string) error {
	return b.execute(func(client *s3client.Client) error {
		return ignoreNotFound(client.RemoveObject(ctx, b.name, b.getMarkerKey(storeID), minio.RemoveObjectOptions{}))
	})
}

func (b *bucket) ListMarkers(ctx context.Context) (storeIDs []string, err error) {
	err = b.listIDs(ctx, b.getMarkerKey(""), func(storeID string) error {
		storeIDs = append(storeIDs, storeID)
		return nil
	})
	return storeIDs, err
}

func (b *bucket) ListBlobs(ctx context.Context, visit func(blobID string) error) error {
	var uploads []minio.ObjectMultipartInfo
	err := b.execute(func(client *s3client.Client) (err error) {
		uploads, err = b.listUploads(ctx, client, b.prefix)
		return err
	})
	for i := 0; i < len(uploads) && err == nil; i++ {
		err = visitKey(uploads[i].Key, b.prefix, visit)
	}
	if err != nil {
		return err
	}
	return b.listIDs(ctx, b.prefix, visit)
}

// listIDs calls visit for each object whose key is prefix followed by an ID.
func (b *bucket) listIDs(ctx context.Context, prefix string, visit func(id string) error) error {
	client, err := b.getClient()
	if err != nil {
		return err
	}
	for object := range client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: prefix}) {
		if object.Err != nil {
			return client.TranslateError(object.Err, s3Requirement)
		}
		if err := visitKey(object.Key, prefix, visit); err != nil {
			return err
		}
	}
	return ctx.Err() // the iterator ends without an error when ctx is done
}

func visitKey(key, prefix string, visit func(id string) error) error {
	if id := strings.TrimPrefix(key, prefix); isGeneratedID(id) {
		return visit(id)
	}
	return nil
}

// Probe lists the uploads of a blob that never exists, and reads it.
func (b *bucket) Probe(ctx context.Context) error {
	const probeID = "workaholic-check"
	return b.execute(func(client *s3client.Client) error {
		if _, err := b.listUploads(ctx, client, b.prefix+probeID); err != nil {
			return err
		}
		body, _, _, err := client.GetObject(ctx, b.name, b.prefix+probeID, minio.GetObjectOptions{})
		if err != nil {
			return ignoreNotFound(err)
		}
		return body.Close()
	})
}
