package config

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLoadRejectsInvalidAccessSettings(t *testing.T) {
	const token = `"name": "a", "secret": "hunter2", "scopes": ["read"]`
	for section, expected := range map[string]string{
		`"tokens": [{"secret": "hunter2", "scopes": ["read"]}]`:                "front.tokens.0.name",
		`"tokens": [{"name": "a", "scopes": ["read"]}]`:                        "front.tokens.0.secret",
		`"tokens": [{"name": "a", "secret": "<insert_hunter2>"}]`:              "placeholder",
		`"tokens": [{"name": "a", "secret": "hunter2\n"}]`:                     "control character",
		`"tokens": [{"name": "a", "secret": "hunter2"}]`:                       "front.tokens.0.scopes",
		`"tokens": [{"name": "a", "secret": "hunter2", "scopes": ["sumbit"]}]`: `did you mean "submit"`,
		`"tokens": [{` + token + `, "tasks": []}]`:                             "front.tokens.0.tasks",
		`"tokens": [{` + token + `, "task": ["a"]}]`:                           `unknown key "task"`,
		`"tokens": [{` + token + `}, {` + token + `}]`:                         "front.tokens.1.name",
		`"tokens": [{` + token + `}, {"name": "b", "secret": "hunter2"}]`:      "front.tokens.1.secret",
		`"password": "hunter2", "tokens": [{` + token + `}]`:                   "front.tokens.0.secret",
		`"allow": ["10.0.0.0/8", "example.com"]`:                               "front.allow.1",
		`"trusted_proxies": ["10.0.0.0/33"]`:                                   "front.trusted_proxies.0",
		`"tls": {"cert": "cert.pem"}`:                                          "front.tls.key",
		`"tls": {"key": "key.pem"}`:                                            "front.tls.cert",
	} {
		_, err := loadText(t, `{"front": {`+section+`}}`)
		require.ErrorContains(t, err, expected, section)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestFrontAcceptsTokensAsOnlyCredential(t *testing.T) {
	t.Setenv("WORKAHOLIC_FRONT_TOKENS", `[{"name": "a", "secret": "1", "scopes": ["read"]}, {"name": "b", "secret": "2", "scopes": ["admin"]}]`)
	front := mustLoadText(t, `{}`).Front
	address, err := front.ListenAddress()
	require.NoError(t, err)
	assert.Equal(t, ":8007", address)
	assert.Equal(t, "2", front.AdminSecret())
	front.Password = "3"
	assert.Equal(t, "3", front.AdminSecret())
}

func FuzzNetworkContainsItsOwnAddress(f *testing.F) {
	for _, seed := range []string{"192.0.2.7", "10.1.2.3/8", "::ffff:10.0.0.0/104", "::ffff:10.0.0.1", "2001:db8::/32", "::/0", "fe80::1%eth0", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if network, err := parseNetwork(text); err == nil {
			assert.True(t, Networks{network}.Contains(network.Addr()))
			assert.False(t, Networks{network}.Contains(netip.Addr{}))
		}
	})
}

func TestFrontDerivesListenAddressAndURLFromHost(t *testing.T) {
	for _, testCase := range []struct{ host, password, expectedAddress, expectedURL string }{
		{"", "", "127.0.0.1:9", "http://127.0.0.1:9"},
		{"localhost", "", "127.0.0.1:9", "http://127.0.0.1:9"},
		{"::1", "", "[::1]:9", "http://[::1]:9"},
		{"", "p", ":9", "http://127.0.0.1:9"},
		{"0.0.0.0", "p", "0.0.0.0:9", "http://127.0.0.1:9"},
		{"::", "p", "[::]:9", "http://[::1]:9"},
		{"jobs.example", "p", "jobs.example:9", "http://jobs.example:9"},
	} {
		front := Front{Host: testCase.host, Port: 9, Password: testCase.password}
		address, err := front.ListenAddress()
		require.NoError(t, err)
		assert.Equal(t, testCase.expectedAddress, address)
		assert.Equal(t, testCase.expectedURL, front.URL())
	}
	for _, host := range []string{"0.0.0.0", "::", "192.0.2.1", "127.0.0.1.example"} {
		_, err := Front{Host: host, Port: 9}.ListenAddress()
		assert.ErrorContains(t, err, "set front.password")
	}
}
