package harness

import (
	"encoding/json/v2"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Client sends requests to a front. A transport error fails the test, except in TrySend and ProbeStatus.
type Client struct {
	URL        string
	Credential string // sent as a bearer token, if set
	HTTP       *http.Client

	t testing.TB
}

// newHTTPClient disables keep-alive, because a reused connection would fail the first request after a front
// restarts.
func newHTTPClient() *http.Client {
	return &http.Client{Timeout: DefaultTimeout, Transport: &http.Transport{DisableKeepAlives: true}}
}

// EnableKeepAlive makes the client reuse its connections, for tests of many calls to one front.
func (c Client) EnableKeepAlive() {
	c.HTTP.Transport = &http.Transport{}
	c.t.Cleanup(c.HTTP.CloseIdleConnections)
}

// WithCredential returns a copy of the client that sends credential, or no credential if it is empty.
func (c Client) WithCredential(credential string) Client {
	c.Credential = credential
	return c
}

// Response is an HTTP response whose body has been read.
type Response struct {
	Status int
	Header http.Header
	Body   string

	t testing.TB
}

// TrySend sends a request and returns any transport error, so it is safe in any goroutine. Each header has the
// form "Name: value".
func (c Client) TrySend(method, path, body string, headers ...string) (Response, error) {
	request, err := http.NewRequest(method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	if c.Credential != "" {
		request.Header.Set("Authorization", "Bearer "+c.Credential)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := c.HTTP.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	return Response{Status: response.StatusCode, Header: response.Header, Body: string(content), t: c.t}, err
}

// ProbeStatus returns the status code of a GET request, or 0 after a transport error.
func (c Client) ProbeStatus(path string) int {
	response, _ := c.TrySend(http.MethodGet, path, "")
	return response.Status
}

// Send is like TrySend, but a transport error fails the test.
func (c Client) Send(method, path, body string, headers ...string) Response {
	c.t.Helper()
	response, err := c.TrySend(method, path, body, headers...)
	require.NoError(c.t, err)
	return response
}

// Get sends a GET request.
func (c Client) Get(path string, headers ...string) Response {
	c.t.Helper()
	return c.Send(http.MethodGet, path, "", headers...)
}

// Post sends a POST request. A string body is sent unchanged, and any other value as JSON. Content-Type is
// application/json unless headers override it.
func (c Client) Post(path string, body any, headers ...string) Response {
	c.t.Helper()
	text, isText := body.(string)
	if !isText {
		encoded, err := json.Marshal(body)
		require.NoError(c.t, err)
		text = string(encoded)
	}
	return c.Send(http.MethodPost, path, text, append([]string{"Content-Type: application/json"}, headers...)...)
}

// Decode requires status 200 and decodes the JSON body.
func Decode[T any](response Response) (value T) {
	response.t.Helper()
	require.Equal(response.t, http.StatusOK, response.Status, response.Body)
	require.NoError(response.t, json.Unmarshal([]byte(response.Body), &value), response.Body)
	return value
}

// RequireError requires an error response in the documented format, with status and code, and returns its message.
func (r Response) RequireError(status int, code string) string {
	r.t.Helper()
	var body struct {
		Result   *bool  `json:"result"`
		Code     string `json:"code"`
		Error    string `json:"error"`
		JobIndex *int   `json:"jobIndex"`
	}
	require.Equal(r.t, status, r.Status, r.Body)
	require.NoError(r.t, json.Unmarshal([]byte(r.Body), &body, json.RejectUnknownMembers(true)), r.Body)
	assert.Contains(r.t, r.Header.Get("Content-Type"), "application/json")
	assert.Equal(r.t, new(false), body.Result, r.Body)
	assert.Equal(r.t, code, body.Code, r.Body)
	assert.NotEmpty(r.t, body.Error, r.Body)
	return body.Error
}

// RequireOK requires status 200 and the body {"result": true}.
func (r Response) RequireOK() {
	r.t.Helper()
	require.Equal(r.t, http.StatusOK, r.Status, r.Body)
	require.JSONEq(r.t, `{"result": true}`, r.Body)
}
