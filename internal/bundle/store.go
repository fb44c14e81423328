// Package bundle stores versioned zip archives in an S3 bucket, and caches them unpacked on each host.
package bundle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/minio/minio-go/v7"

	"workaholic/internal/config"
	"workaholic/internal/s3client"
)

const (
	// idleTimeout is how long a request may transfer no data.
	idleTimeout = time.Minute
	maxAttempts = 3
)

// Store is a client of the S3 bucket that holds the bundles.
type Store struct {
	client *s3client.Client
	config config.Bundles
}

// revision identifies one upload of an object.
type revision struct {
	etag       string
	size       int64
	modifiedAt time.Time
}

// NewStore returns a client of the bucket that cfg describes. It does not connect.
func NewStore(cfg config.Bundles) (*Store, error) {
	if cfg.Bucket == "" {
		return nil, errors.New("no store for bundles is configured; set bundles.endpoint and bundles.bucket")
	}
	client, err := s3client.New(cfg.S3, s3client.Options{Section: "bundles", MaxAttempts: maxAttempts, IdleTimeout: idleTimeout})
	if err != nil {
		return nil, err
	}
	return &Store{client: client, config: cfg}, nil
}

// GetObjectKey returns the object key of a bundle's zip.
func (s *Store) GetObjectKey(name, version string) string {
	return s.config.Prefix + name + "_" + version + ".zip"
}

// Upload creates or replaces the object at key with size bytes of content.
// For each byte that it sends, it reads one byte from progress.
func (s *Store) Upload(ctx context.Context, key string, content io.Reader, size int64, progress io.Reader) error {
	options := minio.PutObjectOptions{ContentType: "application/zip", Progress: progress}
	_, err := s.client.Client.PutObject(ctx, s.config.Bucket, key, content, size, options)
	return s.translateError(err, writeRequirement)
}

// getRevision returns the current revision of the object at key.
func (s *Store) getRevision(ctx context.Context, key string) (revision, error) {
	info, err := s.client.StatObject(ctx, s.config.Bucket, key, minio.StatObjectOptions{})
	return revision{etag: info.ETag, size: info.Size, modifiedAt: info.LastModified}, s.translateError(err, readRequirement)
}

// download copies the object at key to destination, and returns its SHA-256 in hexadecimal.
// It fails if the object's revision is no longer the expected one.
func (s *Store) download(ctx context.Context, key string, expected revision, destination io.Writer) (string, error) {
	var options minio.GetObjectOptions
	_ = options.SetMatchETag(expected.etag) // fails only if the store provides no ETag
	body, _, _, err := s.client.GetObject(ctx, s.config.Bucket, key, options)
	if err != nil {
		return "", s.translateError(err, readRequirement)
	}
	defer body.Close()
	hash := sha256.New()
	if _, err := io.CopyN(io.MultiWriter(destination, hash), body, expected.size); err != nil {
		return "", fmt.Errorf("the download was interrupted: %w", cmp.Or(context.Cause(ctx), err))
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
