package front

import (
	"context"
	"errors"
	"strings"

	"github.com/gofiber/fiber/v2"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/apierror"
)

// newErrorHandler returns the handler of all errors. It treats a GET of an unknown path under /ui/
// as a dashboard page, so that a browser gets HTML and not JSON.
func (s *server) newErrorHandler() fiber.ErrorHandler {
	showUnknownPage := s.wrapRoute(route{fiber.MethodGet, "/ui/", auth.Page | auth.ScopeSubmit | auth.ScopeRead, func(context.Context, auth.Request) error {
		return apierror.New(apierror.NotFound, "there is no such page; check the address")
	}})
	return func(c *fiber.Ctx, err error) error {
		fiberError, isFiberError := errors.AsType[*fiber.Error](err)
		if isFiberError && fiberError.Code == fiber.StatusNotFound && c.Method() == fiber.MethodGet && strings.HasPrefix(c.Path(), "/ui/") {
			if err = showUnknownPage(c); err == nil {
				return nil
			}
		}
		return httpapi.WriteError(c, err)
	}
}
