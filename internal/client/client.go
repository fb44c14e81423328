// Package client is the HTTP client of the front's API. The command line uses it, and so do
// thin workers and their boss.
package client

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
)

// MaxIdleConnections is the number of requests that can run concurrently without opening new connections.
const MaxIdleConnections = 32

const (
	// requestTimeout ends a request to an unresponsive front. It exceeds every long poll that this package makes.
	requestTimeout = 2 * time.Minute

	maxErrorBodyBytes = 1 << 20
	jsonContentType   = "application/json"
	asciiDelete       = 0x7f
)

// Client calls one front. It is safe for concurrent use. An error response is returned as an
// *apierror.Error, wrapped in an *apierror.JobError if it concerns one job of a batch.
type Client struct {
	// OnRetry, if set, is called by Retry with the error of each failed attempt, once the
	// outage has lasted longer than onRetryThreshold.
	OnRetry func(err error)

	baseURL      string
	token        string
	httpClient   *http.Client
	transport    *http.Transport
	hasConnected atomic.Bool
}

// New returns a client of the front at baseURL. The token is a password or an API token,
// or empty if the front requires no credential.
func New(baseURL, token string) (*Client, error) {
	if !isValidBaseURL(baseURL) {
		// The URL is omitted, because it may contain a credential.
		return nil, errors.New("the front's URL must look like http://host:8007, and its credential belongs in WORKAHOLIC_TOKEN")
	}
	token = strings.TrimSpace(token) // a token read from a file often ends in a newline
	if !isValidHeaderValue(token) {
		return nil, errors.New("invalid credential: it contains a control character; check WORKAHOLIC_TOKEN")
	}

	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = MaxIdleConnections
	return &Client{
		baseURL:   strings.TrimRight(baseURL, "/"),
		token:     token,
		transport: transport,
		httpClient: &http.Client{
			Transport:     transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

func isValidBaseURL(baseURL string) bool {
	parsed, err := url.Parse(baseURL)
	if err != nil {
		return false
	}
	isHTTP := parsed.Scheme == "http" || parsed.Scheme == "https"
	return isHTTP && parsed.Host != "" && parsed.User == nil && parsed.RawQuery == ""
}

// isValidHeaderValue reports whether net/http accepts value in a header. Callers check this
// first, because the transport's own error would be classified as transient and retried.
func isValidHeaderValue(value string) bool {
	return !strings.ContainsFunc(value, func(r rune) bool { return (r < ' ' && r != '\t') || r == asciiDelete })
}

// HasConnected reports whether any request has established a connection.
func (c *Client) HasConnected() bool { return c.hasConnected.Load() }

// Get sends a GET request for path and decodes the JSON response into result.
func (c *Client) Get(ctx context.Context, path string, query url.Values, result any) error {
	return c.call(ctx, http.MethodGet, path+"?"+query.Encode(), nil, nil, result)
}

// Post sends body to path as JSON and decodes the JSON response into result, unless result is nil.
func (c *Client) Post(ctx context.Context, path string, body, result any) error {
	encoded, err := json.Marshal(body, ticket.AllowInvalidUTF8)
	if err != nil {
		return err
	}
	return c.call(ctx, http.MethodPost, path, nil, encoded, result)
}

// call sends a request under requestTimeout and decodes the JSON response into result, unless result is nil.
func (c *Client) call(ctx context.Context, method, requestURI string, header http.Header, body []byte, result any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := c.sendRequest(ctx, method, requestURI, header, body)
	if err != nil {
		return err
	}
	return c.decodeResponse(response, result)
}

// decodeResponse decodes the JSON body of response into result, unless result is nil, and closes it.
func (c *Client) decodeResponse(response *http.Response, result any) error {
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	if err != nil {
		return c.wrapUnreachable(err)
	}
	if result == nil {
		return nil
	}
	if err := json.Unmarshal(responseBody, result); err != nil {
		return fmt.Errorf("cannot decode the response from %s; check that this is a Workaholic front: %w", c.baseURL, err)
	}
	return nil
}

// sendRequest returns the response if its status is 200, and an error otherwise. The caller
// must close the response body. A request body is sent as JSON unless header sets Content-Type.
func (c *Client) sendRequest(ctx context.Context, method, requestURI string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.baseURL+requestURI, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", jsonContentType)
	}
	maps.Copy(request.Header, header)
	return c.doRequest(request)
}

// doRequest sends request with the credential. It returns the response if its status is 200 or 206, and an error otherwise.
func (c *Client) doRequest(request *http.Request) (*http.Response, error) {
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}

	response, err := c.httpClient.Do(request)
	if !isDialError(err) {
		c.hasConnected.Store(true)
	}
	if err != nil {
		return nil, c.wrapUnreachable(errors.Unwrap(err)) // the *url.Error would repeat the URL
	}
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusPartialContent {
		defer response.Body.Close()
		return nil, c.decodeErrorResponse(response)
	}
	return response, nil
}

// decodeErrorResponse converts a response whose status is not 200 to an error.
func (c *Client) decodeErrorResponse(response *http.Response) error {
	var body api.ErrorResponse
	err := json.UnmarshalRead(io.LimitReader(response.Body, maxErrorBodyBytes), &body)
	if err != nil || body.Code == "" {
		return c.wrapUnreachable(unexpectedResponseError{statusCode: response.StatusCode})
	}
	if body.JobIndex != nil {
		return apierror.NewJobError(*body.JobIndex, body.Code, body.Error)
	}
	return &apierror.Error{Code: body.Code, Message: body.Error}
}

func (c *Client) wrapUnreachable(cause error) error {
	if errors.Is(cause, context.Canceled) {
		return interruptedRequestError{cause}
	}
	return fmt.Errorf("%w at %s (%w); check that it runs, and its URL", ErrUnreachable, c.baseURL, cause)
}
