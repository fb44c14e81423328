package integration

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// sentinelACLRules are the rules that docs/production.md gives for a Sentinel's user.
var sentinelACLRules = []any{"+sentinel|get-master-addr-by-name", "+subscribe", "+ping", "&+switch-master"}

// connectionErrorCase is a change to working settings, and fragments of the error that it causes.
type connectionErrorCase struct {
	changes     harness.Config
	expected    []string
	isTransient bool // a role waits for the server instead of exiting
}

func assertConnectionErrors(t *testing.T, settings harness.Config, cases map[string]connectionErrorCase) {
	t.Helper()
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			p := harness.New(t, harness.Setup{Config: settings})
			p.Configure(tc.changes)
			result := p.Run("check")
			assertCommandFailed(t, result, tc.expected...)
			assert.NotContains(t, result.Stderr, "secret")
			if !tc.isTransient {
				require.NotContains(t, result.Stderr, "try again")
				assertCommandFailed(t, p.Run("boss"), tc.expected...)
			}
		})
	}
}

// startMutualTLSRedis returns a server that requires a client certificate, and settings that work with it.
func startMutualTLSRedis(t *testing.T, files harness.RedisTLS, flags ...string) (*harness.Redis, harness.Config) {
	t.Helper()
	port := harness.ReservePort(t)
	settings := files.Config()
	settings["redis.port"] = port
	return harness.StartRedis(t, append(files.ListFlags(port), flags...)...), settings
}

func TestRolesUseRenewedRedisClientCertificateWithoutRestart(t *testing.T) {
	t.Parallel()
	files := harness.CreateRedisTLS(t)
	redis, settings := startMutualTLSRedis(t, files)
	p := harness.New(t, harness.Setup{Config: settings})
	mustRun(t, p, "check")
	p.StartUp()
	p.RunJob("echo")

	renewedCert, renewedKey := harness.CreateCertificate(t)
	require.NoError(t, os.Rename(renewedCert, files.ClientCert))
	require.NoError(t, os.Rename(renewedKey, files.ClientKey))
	redis.Do("CONFIG", "SET", "tls-ca-cert-file", files.ClientCert)
	redis.Do("CLIENT", "KILL", "TYPE", "normal")
	p.RunJob("echo")
}

func TestRolesUseRedisTLSInClusterMode(t *testing.T) {
	t.Parallel()
	busPort := strconv.Itoa(harness.ReservePort(t))
	node, settings := startMutualTLSRedis(t, harness.CreateRedisTLS(t), "--cluster-enabled", "yes", "--tls-cluster", "yes", "--cluster-port", busPort)
	node.Do("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
	p := harness.New(t, harness.Setup{Config: settings})
	p.Configure(harness.Config{"redis.port": nil, "redis.addresses": []string{fmt.Sprintf("127.0.0.1:%d", settings["redis.port"])}})
	p.StartUp()
	p.RunJob("echo")
}

func TestErrorNamesInvalidRedisTLSSetting(t *testing.T) {
	t.Parallel()
	files := harness.CreateRedisTLS(t)
	otherCert, otherKey := harness.CreateCertificate(t)
	for _, protocol := range []string{"TLSv1.2", "TLSv1.3"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			_, settings := startMutualTLSRedis(t, files, "--tls-protocols", protocol)
			assertConnectionErrors(t, settings, map[string]connectionErrorCase{
				"no client certificate": {changes: harness.Config{"redis.tls.cert": nil, "redis.tls.key": nil}, expected: []string{"requires a client certificate", "redis.tls.cert"}},
				"untrusted client":      {changes: harness.Config{"redis.tls.cert": otherCert, "redis.tls.key": otherKey}, expected: []string{"rejected redis.tls.cert " + otherCert}},
				"untrusted server":      {changes: harness.Config{"redis.tls.ca": otherCert}, expected: []string{"unknown authority", "redis.tls.ca"}},
				"wrong host name":       {changes: harness.Config{"redis.host": "localhost"}, expected: []string{"localhost", "a name that the certificate lists"}},
				"missing CA file":       {changes: harness.Config{"redis.tls.ca": "absent.pem"}, expected: []string{"redis.tls.ca", "absent.pem"}},
				"key as CA file":        {changes: harness.Config{"redis.tls.ca": otherKey}, expected: []string{"redis.tls.ca", "contains no certificate"}},
				"mismatched key":        {changes: harness.Config{"redis.tls.key": otherKey}, expected: []string{"redis.tls", "does not match"}},
				"plaintext to TLS port": {
					changes: harness.Config{"redis.tls.ca": nil, "redis.tls.cert": nil, "redis.tls.key": nil}, expected: []string{"set redis.tls"}, isTransient: true,
				},
			})
		})
	}
}

func TestRolesFollowFailoverOfSentinelWithTLSAndACLUser(t *testing.T) {
	t.Parallel()
	sentinel := harness.StartTLSSentinel(t, sentinelACLRules...)
	p := harness.New(t, harness.Setup{Config: sentinel.Config()})
	mustRun(t, p, "check")
	p.StartUp()
	before := p.RunJob("echo", "before")
	sentinel.WaitForReplication()

	sentinel.Demote()
	sentinel.WaitForFailover()
	sentinel.Primary.Crash()
	harness.WaitForValue(t, "/readyz", http.StatusOK, func() int { return p.ProbeStatus("/readyz") })
	p.RunJob("echo", "after")
	assert.Equal(t, before, p.GetRecord(before.Ticket))
}

func TestErrorNamesInvalidSentinelCredentialOrPermission(t *testing.T) {
	t.Parallel()
	sentinel := harness.StartTLSSentinel(t, sentinelACLRules...)
	settings := sentinel.Config()
	closedAddress := harness.NewRedis(t).Address()
	credentialKeys := []string{"redis.sentinel.username", "redis.sentinel.password"}
	cases := map[string]connectionErrorCase{
		"no username":           {changes: harness.Config{"redis.sentinel.username": nil}, expected: credentialKeys},
		"no client certificate": {changes: harness.Config{"redis.tls.cert": nil, "redis.tls.key": nil}, expected: []string{"requires a client certificate"}},
		"wrong password and a stopped Sentinel": {
			changes: harness.Config{
				"redis.sentinel.password": "wrong-secret", "redis.sentinel.addresses": append(settings["redis.sentinel.addresses"].([]string), closedAddress),
			},
			expected: append(credentialKeys, closedAddress), isTransient: true,
		},
		"TLS to plaintext port": {
			changes: harness.Config{"redis.sentinel.addresses": []string{sentinel.Server().Address()}}, expected: []string{"TLS handshake", "tls-port"}, isTransient: true,
		},
		"address of a data server": {
			changes: harness.Config{
				"redis.sentinel.addresses": []string{sentinel.Primary.Address()}, "redis.sentinel.username": nil, "redis.sentinel.password": nil,
				"redis.tls.ca": nil, "redis.tls.cert": nil, "redis.tls.key": nil,
			},
			expected: []string{"does not answer as a Sentinel", "redis.sentinel.addresses"},
		},
	}
	for index, rule := range sentinelACLRules {
		username := "without" + rule.(string)
		otherRules := slices.Delete(slices.Clone(sentinelACLRules), index, index+1)
		sentinel.Server().Do("ACL", append([]any{"SETUSER", username, "on", ">user-secret", "resetchannels"}, otherRules...)...)
		cases[username] = connectionErrorCase{changes: harness.Config{"redis.sentinel.username": username}, expected: []string{"NOPERM", "grant redis.sentinel.username"}}
	}
	assertConnectionErrors(t, settings, cases)
}
