package s3client

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/minio/minio-go/v7"
)

var (
	// ErrUnavailable marks an outage. Any other error is the store's definitive response.
	ErrUnavailable = errors.New("cannot reach the store")
	// ErrUnsigned marks the refusal of a request that had no credentials.
	ErrUnsigned = errors.New("the store denies unsigned requests")
	// ErrDenied marks a denial of a signed request, with no indication that the credentials are invalid.
	ErrDenied = errors.New("the store denies access")
)

// statusClientClosedRequest is nginx's status for an aborted request.
const statusClientClosedRequest = 499

// IsNotFound reports whether err, an error of minio, is a 404 that does not concern the bucket.
func IsNotFound(err error) bool {
	response := minio.ToErrorResponse(err)
	return response.StatusCode == http.StatusNotFound && response.Code != minio.NoSuchBucket
}

// TranslateError converts an error of minio to one that names the remedy. requirement says what the request
// needs in order to be allowed. It omits the text of a denial, which can quote a key. It returns nil for nil.
func (c *Client) TranslateError(err error, requirement string) error {
	if err == nil {
		return nil
	}
	response := minio.ToErrorResponse(err)
	isDenial := response.StatusCode == http.StatusForbidden || response.StatusCode == http.StatusUnauthorized
	lookupErr := c.chain.getLookupError()
	switch {
	case isOutage(response.StatusCode):
		return fmt.Errorf("%w at %s.endpoint %s: %w", ErrUnavailable, c.section, c.config.Host, err)
	case response.Code == minio.NoSuchBucket:
		return fmt.Errorf("the store has no such bucket; create %q, or correct %s.bucket", c.config.Bucket, c.section)
	case lookupErr != nil:
		c.credentials.Expire() // unsigned requests do not work, so the next one repeats the lookup
		return fmt.Errorf("%w, and %w (%s); fix one of these sources, or set %s", lookupErr, ErrUnsigned, response.Code, c.formatKeyNames())
	case response.Code == "RequestTimeTooSkewed":
		return fmt.Errorf("the store denies access (%s); correct this host's clock", response.Code)
	case response.Code == minio.AccessDenied:
		return fmt.Errorf("%w (%s); %s", ErrDenied, response.Code, requirement)
	case isDenial:
		return fmt.Errorf("the store denies access (%s); check %s", response.Code, c.describeCredentials())
	default:
		return fmt.Errorf("the store rejects the request (%s); check %s.bucket %q, %s.region %q, and that %s are valid and have not expired",
			response.Code, c.section, c.config.Bucket, c.section, c.config.Region, c.describeCredentials())
	}
}

// isOutage reports whether an error with the HTTP statusCode is transient. It is 0 if there was no response.
func isOutage(statusCode int) bool {
	switch statusCode {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, statusClientClosedRequest:
		return true
	default:
		return statusCode < http.StatusMultipleChoices || statusCode >= http.StatusInternalServerError
	}
}

// describeCredentials names the origin of the client's credentials.
func (c *Client) describeCredentials() string {
	if c.config.AccessKey != "" {
		return c.formatKeyNames()
	}
	return "the AWS credentials of the environment, profile or role"
}

func (c *Client) formatKeyNames() string {
	return c.section + ".access_key and " + c.section + ".secret_key"
}
