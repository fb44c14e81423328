package front

import (
	"bytes"
	"context"
	"strings"
	"sync"

	"github.com/gofiber/fiber/v2"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/dashboard"
	"workaholic/front/internal/openapi"
	"workaholic/internal/api"
)

// docsHandler handles the endpoints that describe the front and its API.
type docsHandler struct {
	version string
	// renderReference caches the page, since unauthenticated clients can request it.
	renderReference func() ([]byte, error)
}

func newDocsHandler(version string) *docsHandler {
	return &docsHandler{
		version:         version,
		renderReference: sync.OnceValues(func() ([]byte, error) { return openapi.Page(version) }),
	}
}

// getInfo handles GET /info.
func (h *docsHandler) getInfo(_ context.Context, r auth.Request) error {
	return r.WriteJSON(api.InfoResponse{
		Name:        "workaholic",
		Version:     h.version,
		Description: "Runs the commands of a worklist as background jobs",
	})
}

// getOpenAPI handles GET /openapi.json.
func (h *docsHandler) getOpenAPI(_ context.Context, r auth.Request) error {
	return r.WriteRawJSON(openapi.OpenAPI(h.version))
}

// showReference handles GET /docs. Its curl commands use the request's origin.
func (h *docsHandler) showReference(_ context.Context, r auth.Request) error {
	page, err := h.renderReference()
	if err != nil {
		return err
	}
	dashboard.SetSecurityHeaders(r.Request)
	r.Set(fiber.HeaderContentType, fiber.MIMETextHTMLCharsetUTF8)
	if origin := r.BaseURL(); isPlainOrigin(origin) {
		page = bytes.ReplaceAll(page, []byte(openapi.DefaultOrigin), []byte(origin))
	}
	return r.Send(page)
}

// isPlainOrigin reports whether origin, which comes from request headers, needs no escaping in HTML or in a quoted shell word.
func isPlainOrigin(origin string) bool {
	const maxOriginBytes = 270
	return len(origin) <= maxOriginBytes && strings.Trim(strings.ToLower(origin), "abcdefghijklmnopqrstuvwxyz0123456789.-_:/[]") == ""
}
