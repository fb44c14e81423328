package harness

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// RedisTLS is the files of mutual TLS between Redis servers and their clients.
type RedisTLS struct {
	ServerCert, ServerKey string
	ClientCert, ClientKey string

	serverCA string // both certificates, since servers are also clients of each other
}

// CreateRedisTLS writes a server certificate and a client certificate.
func CreateRedisTLS(t testing.TB) RedisTLS {
	t.Helper()
	files := RedisTLS{serverCA: filepath.Join(t.TempDir(), "ca.pem")}
	files.ServerCert, files.ServerKey = createNamedCertificate(t, "server")
	files.ClientCert, files.ClientKey = createNamedCertificate(t, "client")
	require.NoError(t, os.WriteFile(files.serverCA, []byte(readFileOrEmpty(files.ServerCert)+readFileOrEmpty(files.ClientCert)), 0o600))
	return files
}

// ListFlags returns the flags with which a server accepts TLS on port. By default it requires a client certificate.
func (f RedisTLS) ListFlags(port int) []string {
	return []string{
		"--tls-port", strconv.Itoa(port), "--tls-replication", "yes",
		"--tls-cert-file", f.ServerCert, "--tls-key-file", f.ServerKey, "--tls-ca-cert-file", f.serverCA,
	}
}

// Config returns the settings of a client.
func (f RedisTLS) Config() Config {
	return Config{"redis.tls.ca": f.ServerCert, "redis.tls.cert": f.ClientCert, "redis.tls.key": f.ClientKey}
}

// TLSSentinel is a Sentinel whose three servers use mutual TLS. Their plaintext ports serve only the methods of Redis.
type TLSSentinel struct {
	*Sentinel

	files   RedisTLS
	tlsPort int
}

// StartTLSSentinel starts the three servers and waits until a failover is possible.
// The Sentinel has the ACL user "jobs" with aclRules.
func StartTLSSentinel(t testing.TB, aclRules ...any) *TLSSentinel {
	t.Helper()
	files := CreateRedisTLS(t)
	primaryPort := ReservePort(t)
	s := &Sentinel{
		Primary: StartRedis(t, append(files.ListFlags(primaryPort), "--repl-diskless-sync-delay", "0")...),
		Replica: StartRedis(t, append(files.ListFlags(ReservePort(t)), "--replicaof", "127.0.0.1", strconv.Itoa(primaryPort))...),
		server:  NewRedis(t),
	}
	s.WaitForReplication()
	tlsPort := ReservePort(t)
	s.startServer(primaryPort, 60000, files.ListFlags(tlsPort)...)
	s.server.Do("ACL", append([]any{"SETUSER", "jobs", "on", ">user-secret", "resetchannels"}, aclRules...)...)
	return &TLSSentinel{Sentinel: s, files: files, tlsPort: tlsPort}
}

// Config returns the settings for the Sentinel's TLS port and ACL user.
func (s *TLSSentinel) Config() Config {
	config := s.files.Config()
	config["redis.sentinel.master"] = "jobs"
	config["redis.sentinel.addresses"] = []string{formatLoopbackAddress(s.tlsPort)}
	config["redis.sentinel.username"] = "jobs"
	config["redis.sentinel.password"] = "user-secret"
	return config
}

// Server returns the Sentinel process, at its plaintext port.
func (s *TLSSentinel) Server() *Redis { return s.server }
