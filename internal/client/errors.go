package client

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"

	"workaholic/internal/apierror"
)

// ErrUnreachable is wrapped by the error of a request that received no response from a front.
// The request may still have taken effect.
var ErrUnreachable = errors.New("cannot reach the front")

// interruptedRequestError is the error of a request whose context was cancelled. It matches ErrUnreachable,
// because the request may have taken effect, but its message does not attribute the failure to the front.
type interruptedRequestError struct{ cause error }

func (interruptedRequestError) Error() string     { return "the request was interrupted" }
func (e interruptedRequestError) Unwrap() []error { return []error{ErrUnreachable, e.cause} }

// unexpectedResponseError reports an error response that is not in the API's format, such as one from a proxy.
type unexpectedResponseError struct {
	statusCode int
}

func (e unexpectedResponseError) Error() string {
	return fmt.Sprintf("another server responded with %d %s", e.statusCode, http.StatusText(e.statusCode))
}

// IsTransient reports whether a request that failed with err may succeed if it is retried.
func IsTransient(err error) bool {
	if response, ok := errors.AsType[unexpectedResponseError](err); ok {
		// A reverse proxy responds with 5xx while the front behind it is down.
		return response.statusCode >= http.StatusInternalServerError
	}
	if errors.Is(err, apierror.StorageUnavailable) {
		return true
	}
	_, isCertificateError := errors.AsType[*tls.CertificateVerificationError](err)
	return isUnavailable(err) && !isCertificateError && !errors.Is(err, http.ErrSchemeMismatch)
}

// IsAmbiguous reports whether a request that failed with err may still have taken effect.
func IsAmbiguous(err error) bool {
	return IsTransient(err) && !isDialError(err) && !errors.Is(err, apierror.StorageUnavailable)
}

// isUnavailable reports whether err means that the front or its Redis is unavailable, permanently or not.
func isUnavailable(err error) bool {
	return errors.Is(err, ErrUnreachable) || errors.Is(err, apierror.RedisUnavailable) || errors.Is(err, apierror.NotReady)
}

// isDialError reports whether err occurred before a connection was established.
func isDialError(err error) bool {
	opErr, ok := errors.AsType[*net.OpError](err)
	return ok && (opErr.Op == "dial" || opErr.Op == "proxyconnect")
}
