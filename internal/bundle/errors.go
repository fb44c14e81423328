package bundle

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/minio/minio-go/v7"

	"workaholic/internal/s3client"
)

var errNotFound = errors.New("there is no such zip in the store; upload it with `workaholic bundle push`, or check the name and version")

// Permissions that the store's requests need, with what else a denial can mean.
const (
	readRequirement  = "the credentials need s3:GetObject, and the zip must exist: without s3:ListBucket, S3 denies access to a missing zip"
	writeRequirement = "the credentials need s3:PutObject"
)

// translateError converts an S3 error to one that names the remedy. requirement says what the request
// needs in order to be allowed. It returns nil for nil.
func (s *Store) translateError(err error, requirement string) error {
	switch {
	case s3client.IsNotFound(err):
		return errNotFound
	case minio.ToErrorResponse(err).StatusCode == http.StatusPreconditionFailed:
		return errors.New("the zip was replaced as its download began; retry the job")
	default:
		return s.client.TranslateError(err, requirement)
	}
}

func newFetchError(key string, cause error) error {
	return fmt.Errorf("cannot get the bundle %s: %w", key, cause)
}
