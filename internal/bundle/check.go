package bundle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/minio/minio-go/v7"

	"workaholic/internal/s3client"
)

const (
	// checkTimeout limits each request of Check.
	checkTimeout = 10 * time.Second
	// probeName is not a bundle's name, which always ends with ".zip".
	probeName = "workaholic-check"
)

// Check verifies that the store accepts the credentials, has the bucket, and lets a worker read the zip
// at each of keys. It writes nothing. A zip that is known to be missing is a warning, because it may be uploaded later.
func (s *Store) Check(ctx context.Context, keys []string) (warnings []string, err error) {
	// Least-privilege credentials may not list the bucket, so S3 denies access to an object that does not exist.
	probeErr := s.readFirstByte(ctx, s.config.Prefix+probeName)
	isProbeDenied := errors.Is(probeErr, s3client.ErrDenied) || (errors.Is(probeErr, s3client.ErrUnsigned) && len(keys) > 0)
	if probeErr != nil && !isProbeDenied && !errors.Is(probeErr, errNotFound) {
		return nil, fmt.Errorf("cannot use the bundle store: %w", probeErr)
	}
	if isProbeDenied && len(keys) == 0 {
		return []string{"s3:GetObject cannot be verified, because no task has a bundle and the credentials lack s3:ListBucket"}, nil
	}
	var errs []error
	for _, key := range keys {
		err := s.readFirstByte(ctx, key)
		if errors.Is(err, errNotFound) {
			warnings = append(warnings, newFetchError(key, err).Error())
		} else if err != nil {
			errs = append(errs, newFetchError(key, err))
		}
		if errors.Is(err, s3client.ErrUnavailable) || errors.Is(err, s3client.ErrUnsigned) {
			break // the remaining keys would repeat this error
		}
	}
	return warnings, errors.Join(errs...)
}

// readFirstByte requests one byte of the object at key. Unlike HEAD, GET returns a specific error code.
func (s *Store) readFirstByte(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var options minio.GetObjectOptions
	_ = options.SetRange(0, 0) // the range is valid
	body, _, _, err := s.client.GetObject(ctx, s.config.Bucket, key, options)
	if minio.ToErrorResponse(err).Code == minio.InvalidRange {
		return errors.New("the zip is empty; upload it again")
	}
	if err != nil {
		return s.translateError(err, readRequirement)
	}
	return body.Close()
}
