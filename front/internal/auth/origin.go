package auth

import (
	"bytes"
	"net/netip"
	"strings"

	"github.com/gofiber/fiber/v2"
	"github.com/gofiber/fiber/v2/utils"

	"workaholic/front/internal/httpapi"
	"workaholic/internal/apierror"
)

// checkOrigin rejects a browser's cross-origin request. Sec-Fetch-Site also identifies those that
// have no Origin header, such as the request for an image.
func (p *policy) checkOrigin(r httpapi.Request) error {
	site := string(r.PeekHeader("Sec-Fetch-Site"))
	isCrossOrigin := site != "" && site != "same-origin" && site != "none"
	if origin := r.PeekHeader(fiber.HeaderOrigin); len(origin) > 0 {
		_, host, hasScheme := bytes.Cut(origin, []byte("://"))
		isCrossOrigin = isCrossOrigin || !hasScheme || !bytes.EqualFold(host, p.getPublicHost(r))
	}
	if isCrossOrigin {
		return apierror.New(apierror.Forbidden, "a web page of another origin may not call the front; call it from that page's server")
	}
	return nil
}

// getPublicHost returns the host that the browser addressed, which a trusted proxy may have rewritten.
func (p *policy) getPublicHost(r httpapi.Request) []byte {
	forwardedHosts := r.PeekHeader(fiber.HeaderXForwardedHost)
	if len(forwardedHosts) > 0 && p.trustedProxies.Contains(getPeerAddress(r)) {
		firstHost, _, _ := bytes.Cut(forwardedHosts, []byte(","))
		return bytes.TrimSpace(firstHost)
	}
	return r.Request().Header.Host()
}

// isTopLevelNavigation reports whether a browser is following a link. That is safe across origins:
// the linking page cannot read the response, and no GET of a Page or Public route changes state.
func isTopLevelNavigation(r httpapi.Request) bool {
	return r.Method() == fiber.MethodGet &&
		!r.HasHeader(fiber.HeaderOrigin) &&
		string(r.PeekHeader("Sec-Fetch-Mode")) == "navigate" &&
		string(r.PeekHeader("Sec-Fetch-Dest")) == "document"
}

// checkLocalRequest protects a front that has no credentials. A non-loopback Host indicates DNS
// rebinding, which makes a browser treat the front as the origin of another site's page.
func checkLocalRequest(r httpapi.Request) error {
	if isProxied(r) {
		return apierror.New(apierror.Forbidden, "a front with no credential accepts no request through a proxy; set front.password")
	}
	if host := r.Request().Header.Host(); len(host) > 0 && !isLoopbackHost(utils.UnsafeString(host)) {
		return apierror.New(apierror.Forbidden, "a front with no credential accepts only a loopback Host; call it as localhost, or set front.password")
	}
	return nil
}

// isLoopbackHost reports whether host, which may have a port, is localhost or a loopback address.
// It makes no DNS lookup.
func isLoopbackHost(host string) bool {
	if portSeparator := strings.LastIndexByte(host, ':'); portSeparator > strings.LastIndexByte(host, ']') {
		host = host[:portSeparator]
	}
	if strings.EqualFold(host, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err == nil && address.IsLoopback()
}
