package testbed

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"
)

// maxConnections is the number of requests in flight under load.
const maxConnections = 64

// FrontAddress returns the host and port of the target's front.
func (tb *Testbed) FrontAddress() string { return formatLoopbackAddress(tb.frontPort) }

// URL returns the URL of path on the target's front.
func (tb *Testbed) URL(path string) string { return "http://" + tb.FrontAddress() + path }

// Call sends a request, requires status 200, and decodes the JSON response into result.
// If result is nil the body is discarded, and if it is a *[]byte it receives the raw body.
func (tb *Testbed) Call(method, path, body string, result any) error {
	responseStream, err := tb.OpenResponse(method, path, "application/json", strings.NewReader(body))
	if err != nil {
		return err
	}
	defer responseStream.Close()
	responseBody, err := io.ReadAll(responseStream)
	if err != nil {
		return err
	}
	switch result := result.(type) {
	case nil:
		return nil
	case *[]byte:
		*result = responseBody
		return nil
	default:
		return json.Unmarshal(responseBody, result)
	}
}

// OpenResponse sends a request, requires status 200, and returns the response's body. The caller must close it.
func (tb *Testbed) OpenResponse(method, path, contentType string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(tb.ctx, method, tb.URL(path), body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	if tb.Credential != "" {
		request.Header.Set("Authorization", "Bearer "+tb.Credential)
	}
	maps.Copy(request.Header, tb.Header)
	response, err := tb.httpClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	message, _ := io.ReadAll(response.Body) // the status is the error
	return nil, fmt.Errorf("%s %s returned %s: %s", method, path, response.Status, message)
}

// PostField posts a JSON object with one field, which is the body of every action on a ticket or a task.
func (tb *Testbed) PostField(path, field, value string) error {
	return tb.Call(http.MethodPost, path, fmt.Sprintf(`{%q:%q}`, field, value), nil)
}

// RunConcurrently calls fn with each index from 0 to count-1, at most maxConnections at a time.
// It starts no further calls after an error.
func (tb *Testbed) RunConcurrently(count int, fn func(index int) error) error {
	group, ctx := errgroup.WithContext(tb.ctx)
	group.SetLimit(maxConnections)
	for index := range count {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error { return fn(index) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return tb.ctx.Err()
}
