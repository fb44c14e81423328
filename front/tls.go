package front

import (
	"crypto/tls"
	"net"
	"sync/atomic"

	"workaholic/internal/config"
)

// certificateStore holds the front's current TLS certificate.
type certificateStore struct {
	current atomic.Pointer[tls.Certificate] // nil if TLS is off
}

func (c *certificateStore) isEnabled() bool { return c.current.Load() != nil }

// reload replaces the certificate of a running front. It keeps the current one after an error.
func (c *certificateStore) reload(files config.TLS) error {
	certificate, err := files.Reload(c.isEnabled())
	if err == nil {
		c.current.Store(certificate)
	}
	return err
}

// wrapListener adds TLS to listener if it is enabled. Each handshake uses the current certificate.
func (c *certificateStore) wrapListener(listener net.Listener) net.Listener {
	if !c.isEnabled() {
		return listener
	}
	return tls.NewListener(listener, &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current.Load(), nil },
	})
}
