package integration

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// withSourceAddress returns a copy of c that connects from another loopback address, to simulate another host.
func withSourceAddress(c harness.Client, address string) harness.Client {
	transport := c.HTTP.Transport.(*http.Transport).Clone()
	transport.DialContext = (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(address)}}).DialContext
	c.HTTP = &http.Client{Timeout: harness.DefaultTimeout, Transport: transport}
	return c
}

// newTLSClient returns a copy of c that connects to an HTTPS port and trusts only the certificate in certFile.
func newTLSClient(t *testing.T, c harness.Client, port int, certFile string) harness.Client {
	t.Helper()
	text, err := os.ReadFile(certFile)
	require.NoError(t, err)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(text))
	c.URL = "https://127.0.0.1:" + strconv.Itoa(port)
	c.HTTP = &http.Client{Timeout: harness.DefaultTimeout, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}}
	return c
}

func TestAllowListChecksClientAddressBehindTrustedProxies(t *testing.T) {
	t.Parallel()
	const listed, unlisted, proxy = "127.0.1.5", "127.0.2.5", "127.0.3.1"
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Config: harness.Config{
		"front.password": "password-secret", "front.allow": []string{"127.0.1.0/24", "192.0.2.7", "2001:db8::/32"},
		"front.trusted_proxies": []string{"127.0.3.0/24"},
	}})
	p.StartFront()

	for _, tc := range []struct {
		from, forwardedFor string
		allowed            bool
	}{
		{listed, "", true},
		{unlisted, "", false},
		{proxy, "", false},
		{unlisted, "192.0.2.7", false},
		{listed, "192.0.2.8", true},
		{proxy, "192.0.2.7", true},
		{proxy, "192.0.2.8", false},
		{proxy, "192.0.2.7, 192.0.2.8", false},
		{proxy, "192.0.2.8, 192.0.2.7, 127.0.3.2", true},
		{proxy, "192.0.2.7, unknown", false},
		{proxy, "::ffff:192.0.2.7", true},
		{proxy, "[2001:db8::1]:4711", true},
	} {
		var headers []string
		if tc.forwardedFor != "" {
			headers = []string{"X-Forwarded-For: " + tc.forwardedFor}
		}
		client := withSourceAddress(p.Client, tc.from)
		actual := []int{
			client.Get("/tasks", headers...).Status,
			client.WithCredential("wrong").Get("/tasks", headers...).Status,
			client.WithCredential("").Get("/info", headers...).Status,
		}
		expected := []int{http.StatusForbidden, http.StatusForbidden, http.StatusForbidden}
		if tc.allowed {
			expected = []int{http.StatusOK, http.StatusUnauthorized, http.StatusOK}
		}
		assert.Equal(t, expected, actual, "%+v", tc)
	}

	browserHeaders := []string{"Origin: https://jobs.example", "X-Forwarded-Host: jobs.example", "X-Forwarded-For: 192.0.2.7"}
	assert.Equal(t, http.StatusOK, withSourceAddress(p.Client, proxy).Get("/tasks", browserHeaders...).Status)
	assert.Contains(t, withSourceAddress(p.Client, listed).Get("/tasks", browserHeaders...).RequireError(http.StatusForbidden, "forbidden"), "another origin")

	assert.Zero(t, p.Run("health").Code, "health must pass although front.allow omits this host")
	withSourceAddress(p.Client, proxy).Get("/readyz", "X-Forwarded-For: 192.0.2.8").RequireError(http.StatusForbidden, "forbidden")
}

func TestFrontServesTLSAndReloadsCertificate(t *testing.T) {
	t.Parallel()
	cert, key := harness.CreateCertificate(t)
	p := harness.New(t, harness.Setup{Config: harness.Config{
		"front.tls.cert": cert, "front.tls.key": key,
		"front.tokens": []harness.Config{newTokenConfig("reader", "read"), newTokenConfig("boss", "admin")},
	}})
	plaintext := p.Client
	p.Client = newTLSClient(t, p.WithCredential("boss-secret"), p.Port, cert)
	up := p.StartUp()
	assert.Equal(t, "hello\n", p.RunJob("echo", "hello").Stdout)
	assert.NotEqual(t, http.StatusOK, plaintext.ProbeStatus("/info"))
	assert.Zero(t, p.Run("health").Code)

	t.Run("commands trust the configured certificate under any name", func(t *testing.T) {
		assert.Empty(t, p.WithTest(t).Run("scale", "default", "1").Stderr)
		assert.Empty(t, p.WithTest(t).Run("scale", "--url", "https://localhost:"+strconv.Itoa(p.Port), "default", "1").Stderr)
	})
	t.Run("other certificates need SSL_CERT_FILE and a matching host name", func(t *testing.T) {
		otherCert, otherKey := harness.CreateCertificate(t)
		for _, config := range []harness.Config{nil, {"front.tls.cert": otherCert, "front.tls.key": otherKey}} {
			remote := harness.New(t, harness.Setup{Config: config, Env: []string{"WORKAHOLIC_TOKEN=boss-secret"}})
			assertCommandFailed(t, remote.Run("scale", "--url", p.URL, "default", "1"), "certificate")
			remote.Env = append(remote.Env, "SSL_CERT_FILE="+cert)
			assert.Empty(t, remote.Run("scale", "--url", p.URL, "default", "1").Stderr)
			assertCommandFailed(t, remote.Run("scale", "--url", strings.Replace(p.URL, "127.0.0.1", "localhost", 1), "default", "1"), "certificate")
		}
	})

	newCert, newKey := harness.CreateCertificate(t)
	renewed := newTLSClient(t, p.Client, p.Port, newCert)
	require.NoError(t, os.Rename(newCert, cert))
	assertCommandFailed(t, p.Run("check"), "front.tls")
	p.Configure(harness.Config{"front.tokens": []harness.Config{newTokenConfig("boss", "admin")}})
	up.Signal(syscall.SIGHUP)
	up.WaitForOutput("cannot reload the certificate")
	assert.Equal(t, http.StatusUnauthorized, p.WithCredential("reader-secret").ProbeStatus("/tasks"), "the old certificate is still served, and the token is revoked")

	require.NoError(t, os.Rename(newKey, key))
	up.Signal(syscall.SIGHUP)
	up.WaitUntil("the new certificate", func() bool { return renewed.ProbeStatus("/tasks") == http.StatusOK })
}
