package integration

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func init() {
	openapi3filter.RegisterBodyDecoder("text/html", openapi3filter.PlainBodyDecoder)
	openapi3filter.RegisterBodyDecoder("application/x-ndjson", openapi3filter.JSONBodyDecoder) // validates only the first line
}

func loadOpenAPI(t *testing.T, text string) (api *openapi3.T, operations map[string]*openapi3.Operation) {
	api, err := openapi3.NewLoader().LoadFromData([]byte(text))
	require.NoError(t, err)
	require.NoError(t, api.Validate(t.Context()))
	operations = map[string]*openapi3.Operation{}
	for path, item := range api.Paths.Map() {
		for method, operation := range item.Operations() {
			operations[method+" "+path] = operation
		}
	}
	return api, operations
}

// openAPIValidator is a proxy in front of a front. It validates each request and response against the OpenAPI
// description.
type openAPIValidator struct {
	t        *testing.T
	frontURL string
	router   routers.Router

	mu        sync.Mutex
	uncovered map[string]*openapi3.Operation // operations that have not returned 200 yet
	options   openapi3filter.Options
}

func (validator *openAPIValidator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	requestBody, _ := io.ReadAll(r.Body)
	request, _ := http.NewRequestWithContext(r.Context(), r.Method, validator.frontURL+r.RequestURI, bytes.NewReader(requestBody))
	request.Header = r.Header
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil { // the client has disconnected
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil {
		r.Body = io.NopCloser(bytes.NewReader(requestBody))
		assert.NoError(validator.t, validator.validateExchange(r, response, body), "%s %s", r.Method, r.URL)
	}
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(body)
}

// validateExchange validates a response and, if its status is 200, the request.
func (validator *openAPIValidator) validateExchange(r *http.Request, response *http.Response, body []byte) error {
	validator.mu.Lock()
	defer validator.mu.Unlock()
	route, parameters, err := validator.router.FindRoute(r)
	if err != nil {
		return err
	}
	r.Header.Set("Content-Type", cmp.Or(r.Header.Get("Content-Type"), "application/json")) // the front's default
	request := &openapi3filter.RequestValidationInput{Request: r, PathParams: parameters, Route: route, Options: &validator.options}
	if response.StatusCode == http.StatusOK {
		delete(validator.uncovered, route.Method+" "+route.Path)
		if err := openapi3filter.ValidateRequest(r.Context(), request); err != nil {
			return err
		}
	}
	return openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: request, Status: response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(body)), Options: &validator.options,
	})
}

// formatUncovered lists the operations that have not returned 200 yet.
func (validator *openAPIValidator) formatUncovered() string {
	validator.mu.Lock()
	defer validator.mu.Unlock()
	return strings.Join(slices.Sorted(maps.Keys(validator.uncovered)), ", ")
}

// forbidAdditionalProperties modifies the schemas in value so that an undocumented field is an error. The
// published schemas allow additional fields, for forward compatibility.
func forbidAdditionalProperties(value any) {
	object, _ := value.(map[string]any)
	if object["properties"] != nil && object["additionalProperties"] == nil {
		object["additionalProperties"] = false
	}
	for _, member := range object {
		forbidAdditionalProperties(member)
	}
}
