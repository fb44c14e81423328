package auth

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/gofiber/fiber/v2"

	"workaholic/front/internal/httpapi"
	"workaholic/internal/apierror"
)

var proxyHeaders = []string{"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip"}

// checkAddress enforces front.allow.
func (p *policy) checkAddress(r httpapi.Request) error {
	if len(p.allowedNetworks) == 0 || isLocalHealthCheck(r) {
		return nil
	}
	client := p.getClientAddress(r)
	if !client.IsValid() {
		return apierror.New(apierror.Forbidden, "cannot determine the client's address; have the proxy put an IP address in X-Forwarded-For")
	}
	if !p.allowedNetworks.Contains(client) {
		return apierror.New(apierror.Forbidden, "the address %s may not call this front; add it to front.allow", client)
	}
	return nil
}

// isLocalHealthCheck reports whether r is a health check from this host. Those are exempt from
// front.allow, so that `workaholic health` always works.
func isLocalHealthCheck(r httpapi.Request) bool {
	if path := r.Route().Path; path != "/healthz" && path != "/readyz" {
		return false
	}
	peer := getPeerAddress(r)
	isLocal := peer.IsLoopback() || peer == extractIP(r.Context().LocalAddr())
	return isLocal && !isProxied(r)
}

// getClientAddress walks X-Forwarded-For from its end to the first hop that is not a trusted proxy.
// The client may have forged the entries before that one.
func (p *policy) getClientAddress(r httpapi.Request) netip.Addr {
	client := getPeerAddress(r)
	for _, header := range slices.Backward(r.Request().Header.PeekAll(fiber.HeaderXForwardedFor)) {
		for _, hop := range slices.Backward(strings.Split(string(header), ",")) {
			if !p.trustedProxies.Contains(client) {
				return client
			}
			client = parseHop(strings.TrimSpace(hop))
		}
	}
	return client
}

// parseHop parses an entry of X-Forwarded-For, to which some load balancers add a port.
// It returns the zero Addr for an invalid entry.
func parseHop(hop string) netip.Addr {
	if addrPort, err := netip.ParseAddrPort(hop); err == nil {
		return addrPort.Addr()
	}
	address, _ := netip.ParseAddr(hop)
	return address
}

func isProxied(r httpapi.Request) bool { return slices.ContainsFunc(proxyHeaders, r.HasHeader) }

func getPeerAddress(r httpapi.Request) netip.Addr { return extractIP(r.Context().RemoteAddr()) }

func extractIP(address net.Addr) netip.Addr {
	tcpAddress, _ := address.(*net.TCPAddr)
	return tcpAddress.AddrPort().Addr().Unmap()
}
