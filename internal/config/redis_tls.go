package config

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// RedisTLSFiles holds the paths of the PEM files for connections to Redis and Sentinel.
type RedisTLSFiles struct {
	CA     string // "" selects the system's certificate authorities
	Client TLS    // the client certificate, which is optional
}

// Load reads the files and returns the configuration of a connection to host.
func (f RedisTLSFiles) Load(host string) (*tls.Config, error) {
	tlsConfig := &tls.Config{ServerName: host}
	if f.CA != "" {
		bundle, err := os.ReadFile(f.CA)
		if err != nil {
			return nil, fmt.Errorf("cannot load redis.tls.ca: %w; give a PEM file that this user can read", err)
		}
		tlsConfig.RootCAs = x509.NewCertPool()
		if !tlsConfig.RootCAs.AppendCertsFromPEM(bundle) {
			return nil, fmt.Errorf("cannot load redis.tls.ca: %s contains no certificate; give a PEM file", f.CA)
		}
	}
	certificate, err := f.Client.loadKeyPair("redis.tls")
	if certificate != nil {
		// With Config.Certificates, a certificate whose issuer the server does not list would be
		// withheld, and the server would report it as missing.
		tlsConfig.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	}
	return tlsConfig, err
}

// applyRedisTLS applies redis.tls. Each of its files enables TLS, as a rediss:// URL does.
func (l *loader) applyRedisTLS(redis *Redis) {
	section := l.settings.Redis.TLS
	redis.TLSFiles.Client = l.parseKeyPair("redis.tls", TLS{Cert: section.Cert, Key: section.Key})
	if section.CA != "" {
		redis.TLSFiles.CA = l.parsePath("redis.tls.ca", section.CA)
	}
	redis.TLS = redis.TLS || section.Enabled || redis.TLSFiles != RedisTLSFiles{}
	if redis.TLS && !section.Enabled && l.isSet("redis.tls.enabled") {
		l.fail("redis.tls.enabled", "is false, but a file in redis.tls or a rediss:// URL enables TLS; remove one of the two")
	}
	if redis.TLS && redis.Private {
		l.fail("redis.host", "is missing; redis.tls applies only to a shared Redis")
	}
}
