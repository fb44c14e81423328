package httpapi

import (
	"errors"
	"log/slog"

	"github.com/gofiber/fiber/v2"

	"workaholic/internal/api"
	"workaholic/internal/apierror"
)

var statusByCode = map[apierror.Code]int{
	apierror.BadRequest:         fiber.StatusBadRequest,
	apierror.BadArguments:       fiber.StatusBadRequest,
	apierror.Unauthorized:       fiber.StatusUnauthorized,
	apierror.Forbidden:          fiber.StatusForbidden,
	apierror.UnknownTask:        fiber.StatusNotFound,
	apierror.UnknownTicket:      fiber.StatusNotFound,
	apierror.NotFound:           fiber.StatusNotFound,
	apierror.Conflict:           fiber.StatusConflict,
	apierror.TooLarge:           fiber.StatusRequestEntityTooLarge,
	apierror.RedisUnavailable:   fiber.StatusServiceUnavailable,
	apierror.RedisFull:          fiber.StatusServiceUnavailable,
	apierror.HistoryUnavailable: fiber.StatusServiceUnavailable,
	apierror.StorageUnavailable: fiber.StatusServiceUnavailable,
	apierror.NotReady:           fiber.StatusServiceUnavailable,
}

// fiberErrorResponses replace the HTTP server's own messages, which may quote the request and its password.
var fiberErrorResponses = map[int]api.ErrorResponse{
	fiber.StatusBadRequest:                   {Code: apierror.BadRequest, Error: "cannot read the request as HTTP; check its method and headers"},
	fiber.StatusNotFound:                     {Code: apierror.NotFound, Error: "there is no such endpoint; check the path"},
	fiber.StatusMethodNotAllowed:             {Code: apierror.BadRequest, Error: "this endpoint takes another method; use the one in the Allow header"},
	fiber.StatusRequestTimeout:               {Code: apierror.BadRequest, Error: "the request stalled, or did not arrive within a minute; send it again"},
	fiber.StatusRequestEntityTooLarge:        {Code: apierror.TooLarge, Error: "the body is over the limit of 8 MiB; send less, or upload it to a task with files"},
	fiber.StatusRequestedRangeNotSatisfiable: {Code: apierror.BadRequest, Error: "the Range header selects no byte of the file; the Content-Range header has its size"},
	fiber.StatusRequestHeaderFieldsTooLarge:  {Code: apierror.TooLarge, Error: "the URL and headers are over the limit of 8 KiB; send less"},
}

// NewBadRequest returns an API error with the code bad_request.
func NewBadRequest(format string, args ...any) error {
	return apierror.New(apierror.BadRequest, format, args...)
}

// WriteError writes err as a JSON error response. It is the server's fiber.ErrorHandler.
func WriteError(c *fiber.Ctx, err error) error {
	r := Request{Ctx: c}
	return r.WriteJSON(r.PrepareErrorResponse(err))
}

// PrepareErrorResponse sets the status and headers for err, discards any body written so far, and
// returns the data of the new body. It logs an internal error, whose cause the client does not get.
func (r Request) PrepareErrorResponse(err error) api.ErrorResponse {
	status, response := ConvertError(err)
	switch status {
	case fiber.StatusInternalServerError:
		slog.Error("cannot handle a request", "path", r.Route().Path, "error", err)
	case fiber.StatusUnauthorized:
		r.Set(fiber.HeaderWWWAuthenticate, "Bearer")
	case fiber.StatusServiceUnavailable:
		r.Set(fiber.HeaderRetryAfter, "1")
	}
	r.Status(status).Response().ResetBody()
	return response
}

// ConvertError returns the HTTP status and the response body for err.
func ConvertError(err error) (status int, response api.ErrorResponse) {
	if apiErr, ok := errors.AsType[*apierror.Error](err); ok && statusByCode[apiErr.Code] != 0 {
		response = api.ErrorResponse{Code: apiErr.Code, Error: err.Error()}
		if jobErr, ok := errors.AsType[*apierror.JobError](err); ok {
			response.JobIndex = new(jobErr.Index)
		}
		return statusByCode[apiErr.Code], response
	}
	if fiberErr, ok := errors.AsType[*fiber.Error](err); ok {
		if response, known := fiberErrorResponses[fiberErr.Code]; known {
			return fiberErr.Code, response
		}
		return fiber.StatusBadRequest, fiberErrorResponses[fiber.StatusBadRequest]
	}
	return fiber.StatusInternalServerError, api.ErrorResponse{Code: apierror.Internal, Error: "internal error; the front's log has the cause"}
}
