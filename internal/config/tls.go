package config

import (
	"crypto/tls"
	"errors"
	"fmt"
)

// TLS holds the paths of a certificate and its key, as PEM files. Only the front reads the Key of front.tls.
type TLS struct {
	Cert string `json:"cert"`
	Key  string `json:"key"`
}

// IsEnabled reports whether a certificate is configured.
func (t TLS) IsEnabled() bool { return t.Cert != "" }

// Load reads the certificate and the key of front.tls. It returns nil if TLS is disabled.
func (t TLS) Load() (*tls.Certificate, error) { return t.loadKeyPair("front.tls") }

// Reload is Load for a running front, whose listener cannot switch between HTTP and HTTPS.
func (t TLS) Reload(wasEnabled bool) (*tls.Certificate, error) {
	if t.IsEnabled() != wasEnabled {
		return nil, errors.New("turning front.tls on or off takes a restart")
	}
	return t.Load()
}

// loadKeyPair returns nil if no certificate is configured. Its error names the config key section.
func (t TLS) loadKeyPair(section string) (*tls.Certificate, error) {
	if !t.IsEnabled() {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(t.Cert, t.Key)
	if err != nil {
		return nil, fmt.Errorf("cannot load %s: %w; give a PEM certificate and its own key, with no passphrase", section, err)
	}
	return &certificate, nil
}

// parseKeyPair resolves the paths in files, which are the keys cert and key of section. It requires both or neither.
func (l *loader) parseKeyPair(section string, files TLS) TLS {
	certSetting, keySetting := section+".cert", section+".key"
	if files.Cert != "" && files.Key != "" {
		return TLS{Cert: l.parsePath(certSetting, files.Cert), Key: l.parsePath(keySetting, files.Key)}
	}
	if files.Cert != "" {
		l.fail(keySetting, "is missing; name the file with the key of %s", certSetting)
	}
	if files.Key != "" {
		l.fail(certSetting, "is missing; name the file with the certificate of %s", keySetting)
	}
	return TLS{}
}
