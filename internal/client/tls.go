package client

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/url"
	"os"
)

// TrustCertificate makes the client accept the first certificate in the PEM file certFile,
// regardless of its names and issuer, in addition to those that the system trusts. A front's
// certificate is rarely valid for the local address at which its own host calls it.
// If certFile has no readable certificate, TrustCertificate does nothing.
func (c *Client) TrustCertificate(certFile string) {
	trustedDER := readFirstCertificate(certFile)
	frontURL, err := url.Parse(c.baseURL)
	if trustedDER == nil || err != nil {
		return
	}
	c.transport.TLSClientConfig = &tls.Config{
		InsecureSkipVerify: true, // VerifyConnection replaces the default verification
		VerifyConnection: func(state tls.ConnectionState) error {
			if bytes.Equal(state.PeerCertificates[0].Raw, trustedDER) {
				return nil
			}
			return verifyChain(state.PeerCertificates, frontURL.Hostname())
		},
	}
}

// readFirstCertificate returns the DER bytes of the first certificate in the PEM file at path, or nil.
func readFirstCertificate(path string) []byte {
	remaining, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	for {
		var block *pem.Block
		block, remaining = pem.Decode(remaining)
		if block == nil {
			return nil
		}
		if block.Type == "CERTIFICATE" {
			return block.Bytes
		}
	}
}

// verifyChain verifies chain for hostname against the system's roots, as crypto/tls does by default.
func verifyChain(chain []*x509.Certificate, hostname string) error {
	intermediates := x509.NewCertPool()
	for _, certificate := range chain[1:] {
		intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{DNSName: hostname, Intermediates: intermediates})
	if err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}
