// Package httpapitest calls the front's handlers in unit tests, without a socket.
package httpapitest

import (
	"encoding/json/v2"
	"strings"
	"testing"

	"github.com/gofiber/fiber/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
)

// Request is a POST request for "/" with the Host localhost:8007.
type Request struct {
	Query   string
	Body    string
	Headers []string // each is "Name: value"
}

// Send passes the request to handler, and returns the response's error code, or "" on success.
// It asserts that the status agrees with the body, and that the error does not contain "secret",
// which the tests use as the password.
func (r Request) Send(t *testing.T, handler fiber.Handler) apierror.Code {
	t.Helper()
	app := fiber.New(fiber.Config{ErrorHandler: httpapi.WriteError})
	app.Post("/", handler)

	var requestCtx fasthttp.RequestCtx
	requestCtx.Request.Header.SetMethod(fiber.MethodPost)
	requestCtx.Request.SetRequestURI("/?" + r.Query)
	requestCtx.Request.Header.SetHost("localhost:8007")
	requestCtx.Request.SetBodyString(r.Body)
	for _, header := range r.Headers {
		name, value, _ := strings.Cut(header, ": ")
		requestCtx.Request.Header.Set(name, value)
	}
	app.Handler()(&requestCtx)

	var response api.ErrorResponse
	require.NoError(t, json.Unmarshal(requestCtx.Response.Body(), &response))
	assert.Equal(t, response.Result, requestCtx.Response.StatusCode() == fiber.StatusOK)
	assert.NotContains(t, response.Error, "secret")
	return response.Code
}
