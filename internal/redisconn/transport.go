package redisconn

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	"workaholic/internal/config"
)

// transport opens the network connections to Redis and to Sentinel, with TLS if it is enabled.
type transport struct {
	settings config.Redis
	timeout  time.Duration // of one round trip
	blocking bool          // see Options.BlockingSockets
}

// dial reads the files of redis.tls for each connection, so that a renewed certificate needs no restart.
func (t transport) dial(network, address string) (net.Conn, error) {
	if !t.settings.TLS {
		conn, err := t.dialSocket(network, address)
		if err != nil || network == "unix" {
			return conn, err
		}
		return &plaintextConn{Conn: conn}, nil
	}
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := t.settings.TLSFiles.Load(host)
	if err != nil {
		return nil, settingsError{err}
	}
	socket, err := t.dialSocket(network, address)
	if err != nil {
		return nil, err
	}
	conn := tls.Client(resetDeferringConn{socket}, tlsConfig)
	ctx, cancel := context.WithTimeout(context.Background(), 2*t.timeout) // TLS 1.2 takes two round trips
	defer cancel()
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, t.explainTLSError(address, err)
	}
	return tlsConn{Conn: conn, explainError: func(err error) error { return t.explainTLSError(address, err) }}, nil
}

func (t transport) dialSocket(network, address string) (net.Conn, error) {
	if t.blocking {
		return dialBlocking(network, address)
	}
	return net.DialTimeout(network, address, t.timeout)
}

// explainTLSError adds the responsible setting to err, if there is one.
func (t transport) explainTLSError(address string, err error) error {
	_, isWrongHost := errors.AsType[x509.HostnameError](err)
	_, isUnknownAuthority := errors.AsType[x509.UnknownAuthorityError](err)
	_, isUnverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, isPlaintext := errors.AsType[tls.RecordHeaderError](err)
	certFile := t.settings.TLSFiles.Client.Cert
	switch {
	case isWrongHost:
		return newSettingsError("cannot trust %s: %w; use, or let the servers announce, a name that the certificate lists", address, err)
	case isUnknownAuthority:
		return newSettingsError("cannot trust %s: %w; name its authority's certificate in redis.tls.ca", address, err)
	case isUnverified:
		return newSettingsError("cannot trust %s: %w; check the server's certificate and redis.tls.ca", address, err)
	case isCertificateAlert(err) && certFile == "":
		return newSettingsError("%s requires a client certificate (%w); set redis.tls.cert and redis.tls.key", address, err)
	case isCertificateAlert(err):
		return newSettingsError("%s rejected redis.tls.cert %s (%w); give a valid client certificate from an authority that it trusts", address, certFile, err)
	case isPlaintext, errors.Is(err, context.DeadlineExceeded): // Redis's plaintext port never answers a ClientHello
		return fmt.Errorf("%s did not complete the TLS handshake: %w; redis.tls and rediss:// need its tls-port", address, err)
	default:
		return err
	}
}

// isCertificateAlert reports whether err is an alert with which a server rejects a client certificate or its
// absence. crypto/tls exports no type for alerts. TLS 1.2 reports a missing certificate as a handshake failure.
func isCertificateAlert(err error) bool {
	opErr, ok := errors.AsType[*net.OpError](err)
	if !ok || opErr.Op != "remote error" {
		return false
	}
	alert := opErr.Err.Error()
	return strings.Contains(alert, "certificate") || alert == "tls: handshake failure" || alert == "tls: error decrypting message"
}

// tlsConn explains read errors, because in TLS 1.3 a server rejects a client after the client's handshake is complete.
type tlsConn struct {
	net.Conn
	explainError func(error) error
}

func (c tlsConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	if err != nil {
		err = c.explainError(err)
	}
	return n, err
}

// resetDeferringConn leaves it to the next read to report a reset, so that an alert that preceded the reset is not lost.
type resetDeferringConn struct{ net.Conn }

func (c resetDeferringConn) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data)
	if isConnectionReset(err) {
		return len(data), nil
	}
	return n, err
}

// plaintextConn explains a connection that is closed before its first reply, which is how a TLS port answers plaintext.
type plaintextConn struct {
	net.Conn
	hasReply bool
}

func (c *plaintextConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	c.hasReply = c.hasReply || bytes.IndexByte(buffer[:n], '\n') >= 0 // some servers first send a TLS alert
	if !c.hasReply && (isConnectionReset(err) || errors.Is(err, io.EOF)) {
		err = fmt.Errorf("%s closed the connection before any reply: %w; if that is its tls-port, set redis.tls", c.RemoteAddr(), err)
	}
	return n, err
}

func isConnectionReset(err error) bool {
	return errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
