package dashboard

import (
	"context"
	"net/url"
	"slices"

	"github.com/gofiber/fiber/v2"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
)

// redirectablePaths are the pages that a client can name as a redirect's target.
var redirectablePaths = []string{"/", "/ui/tickets", "/ui/ticket", "/ui/output", "/ui/file", "/ui/schedules", "/ui/workers", "/ui/run"}

// WithRedirect adapts a REST handler to an HTML form: on success it redirects to the referring page.
func WithRedirect(handle auth.HandlerFunc) auth.HandlerFunc {
	return func(ctx context.Context, r auth.Request) error {
		if err := handle(ctx, r); err != nil {
			return err
		}
		return redirect(r.Request, getReferringPage(r.Request))
	}
}

func redirect(r httpapi.Request, location string) error {
	r.Response().ResetBody()
	return r.Redirect(location, fiber.StatusSeeOther)
}

func getReferringPage(r httpapi.Request) string { return sanitizePageURL(r.Get(fiber.HeaderReferer)) }

// sanitizePageURL returns the path and query of rawURL if it names a dashboard page, and otherwise "/".
// So no redirect leads to another site or contains a password.
func sanitizePageURL(rawURL string) string {
	parsed, err := url.Parse(rawURL)
	if err != nil || !slices.Contains(redirectablePaths, parsed.Path) {
		return "/"
	}
	query := parsed.Query()
	query.Del("password")
	sanitized := url.URL{Path: parsed.Path, RawQuery: query.Encode()}
	return sanitized.String()
}
