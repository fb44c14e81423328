package dashboard

import (
	"context"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/dashboard/view"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/apierror"
)

const sessionLifetime = 7 * 24 * time.Hour

// ShowSignIn handles GET /ui/sign-in.
func (h *Handler) ShowSignIn(_ context.Context, r auth.Request) error {
	nextPage := sanitizePageURL(r.Query("next"))
	if !h.authorizer.HasCredentials() {
		return redirect(r.Request, nextPage)
	}
	return render(r, view.SignIn{Next: nextPage})
}

// SignIn handles POST /ui/sign-in.
func (h *Handler) SignIn(_ context.Context, r auth.Request) error {
	fields, err := r.DecodeFields("password", "next")
	if err != nil {
		return err
	}
	secret := []byte(fields[0])
	nextPage := sanitizePageURL(fields[1])
	principal := h.authorizer.FindPrincipal(secret)
	if err := checkDashboardAccess(principal); err != nil {
		return render(r, view.SignIn{Next: nextPage, Error: r.PrepareErrorResponse(err).Error})
	}
	if nextPage == "/" && !principal.HasScope(auth.ScopeRead) {
		nextPage = "/ui/run"
	}
	expiry := time.Now().Add(sessionLifetime)
	h.setSessionCookie(r.Request, auth.DeriveSessionCookie(secret, expiry), expiry)
	return redirect(r.Request, nextPage)
}

func checkDashboardAccess(principal *auth.Principal) error {
	if principal == nil {
		return apierror.New(apierror.Unauthorized, "that is neither the password nor a token's secret")
	}
	if !principal.HasScope(auth.ScopeRead | auth.ScopeSubmit) {
		return apierror.New(apierror.Forbidden, `this token is not authorized for any page; use one with the scope "read", "submit" or "admin"`)
	}
	return nil
}

// SignOut handles POST /ui/sign-out. An expiry in the past makes the browser delete the cookie.
func (h *Handler) SignOut(_ context.Context, r auth.Request) error {
	h.setSessionCookie(r.Request, "", time.Unix(1, 0))
	return redirect(r.Request, "/ui/sign-in")
}

func (h *Handler) setSessionCookie(r httpapi.Request, value string, expiry time.Time) {
	hasHTTPSOrigin := strings.HasPrefix(r.Get(fiber.HeaderOrigin), "https://") // as behind a proxy that terminates TLS
	r.Cookie(&fiber.Cookie{
		Name:     auth.SessionCookieName,
		Value:    value,
		Path:     "/",
		Expires:  expiry,
		HTTPOnly: true,
		SameSite: fiber.CookieSameSiteLaxMode, // a link from another site keeps the session
		Secure:   h.usesTLS || hasHTTPSOrigin,
	})
}
