package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

const loopbackHost = "127.0.0.1"

// ErrCredentialRequired rejects a reload that would leave a front on a non-loopback address with no credential.
var ErrCredentialRequired = errors.New("the front may not listen beyond loopback without a credential; " +
	"set front.password, or set front.host to 127.0.0.1 and restart")

// Front configures the listen address and the access control of the HTTP server.
type Front struct {
	Host           string
	Port           int
	Password       string
	Tokens         []Token
	Allow          Networks // empty allows every address
	TrustedProxies Networks
	TLS            TLS
}

// AdminSecret returns the credential of local commands: the password if it is set,
// else the secret of the first admin token, else "".
func (f Front) AdminSecret() string {
	if f.Password != "" {
		return f.Password
	}
	for _, token := range f.Tokens {
		if slices.Contains(token.Scopes, ScopeAdmin) {
			return token.Secret
		}
	}
	return ""
}

func (f Front) hasCredential() bool { return f.Password != "" || len(f.Tokens) > 0 }

// ValidateReload checks that a front that started with f can switch to the credentials of next.
// A reload does not change the listen address.
func (f Front) ValidateReload(next Front) error {
	address, _ := f.ListenAddress() // it succeeded when the front started
	boundAddress, _ := netip.ParseAddrPort(address)
	if !next.hasCredential() && !boundAddress.Addr().IsLoopback() {
		return ErrCredentialRequired
	}
	return nil
}

// ListenAddress returns the host:port to listen on. With no credential, the host defaults to loopback,
// and any other host is an error.
func (f Front) ListenAddress() (string, error) {
	host := f.Host
	if strings.EqualFold(host, "localhost") || (host == "" && !f.hasCredential()) {
		host = loopbackHost
	}
	ip, _ := netip.ParseAddr(host)
	if !f.hasCredential() && !ip.IsLoopback() {
		return "", fmt.Errorf("front.host %q would let other machines run jobs with no credential; "+
			"set front.password, or set front.host to %s", host, loopbackHost)
	}
	return net.JoinHostPort(host, strconv.Itoa(f.Port)), nil
}

// URL returns the base URL of the front for a client on the same machine.
func (f Front) URL() string {
	host := f.Host
	ip, _ := netip.ParseAddr(host)
	if ip == netip.IPv6Unspecified() {
		host = "::1"
	} else if host == "" || ip.IsUnspecified() || strings.EqualFold(host, "localhost") {
		host = loopbackHost
	}
	scheme := "http://"
	if f.TLS.IsEnabled() {
		scheme = "https://"
	}
	escapedHost := strings.Replace(host, "%", "%25", 1) // % starts an IPv6 zone
	return scheme + net.JoinHostPort(escapedHost, strconv.Itoa(f.Port))
}

func (l *loader) buildFront() Front {
	section := l.settings.Front
	return Front{
		Host:           l.parseHost("front.host", section.Host),
		Port:           l.parsePort("front.port", section.Port),
		Password:       l.parseSecret("front.password", section.Password),
		Tokens:         l.buildTokens(),
		Allow:          l.parseNetworks("front.allow", section.Allow),
		TrustedProxies: l.parseNetworks("front.trusted_proxies", section.TrustedProxies),
		TLS:            l.parseKeyPair("front.tls", l.settings.Front.TLS),
	}
}
