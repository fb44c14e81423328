package dashboard

import (
	"bytes"
	"errors"
	"net/http"
	"net/url"

	"github.com/gofiber/fiber/v2"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/dashboard/view"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/apierror"
)

const contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// SetSecurityHeaders sets the headers that every response of an auth.Page route needs.
func SetSecurityHeaders(r httpapi.Request) {
	r.Set(fiber.HeaderContentSecurityPolicy, contentSecurityPolicy)
	r.Set(fiber.HeaderXFrameOptions, "DENY")
	r.Set(fiber.HeaderXContentTypeOptions, "nosniff")
	r.Set(fiber.HeaderCrossOriginResourcePolicy, "same-origin")
	r.Set(fiber.HeaderReferrerPolicy, "same-origin") // with no-referrer, a form's Origin would be "null"
	r.Set(fiber.HeaderCacheControl, "no-store")
}

// HandleError responds to a browser with an error page, or with a redirect to the sign-in page.
// For any other client it returns err, which then becomes a JSON response. r.Principal may be nil.
func HandleError(r auth.Request, err error) error {
	if !acceptsHTML(r.Request) {
		return err
	}
	isGet := r.Method() == fiber.MethodGet
	if errors.Is(err, apierror.Unauthorized) {
		nextPage := getReferringPage(r.Request)
		if isGet {
			nextPage = sanitizePageURL(r.OriginalURL())
		}
		return redirect(r.Request, "/ui/sign-in?next="+url.QueryEscape(nextPage))
	}
	message := r.PrepareErrorResponse(err).Error
	status := r.Response().StatusCode()
	return render(r, view.ErrorPage{
		Title:       http.StatusText(status),
		Error:       message,
		IsTransient: isGet && status == fiber.StatusServiceUnavailable,
	})
}

func acceptsHTML(r httpapi.Request) bool {
	return bytes.Contains(r.PeekHeader(fiber.HeaderAccept), []byte(fiber.MIMETextHTML))
}

func render(r auth.Request, page view.View) error {
	r.Response().Header.SetContentType(fiber.MIMETextHTMLCharsetUTF8)
	return view.Render(r.Ctx, newViewer(r.Principal), page)
}

func newViewer(principal *auth.Principal) view.Viewer {
	if principal == nil {
		return view.Viewer{}
	}
	isAdmin := principal.HasScope(auth.ScopeAdmin)
	return view.Viewer{
		SignedIn: principal.UsedCookie(),
		Token:    principal.TokenName(),
		Read:     principal.HasScope(auth.ScopeRead),
		Submit:   principal.HasScope(auth.ScopeSubmit),
		Admin:    isAdmin,
		Scale:    isAdmin && principal.CanAccessAllTasks(),
	}
}
