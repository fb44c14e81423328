package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHistoryListsVariablesThatURLDoesNotOverride(t *testing.T) {
	const tlsParameters = "sslkey=key.pem&sslpassword=secret"
	for url, expected := range map[string][]string{
		"":                             nil,
		"postgres://user@db/db":        {"PGPASSWORD", "PGPASSFILE", "PGSSLKEY", "PGSSLCERT", "PGSSLPASSWORD"},
		"postgres://user:secret@db/db": {"PGSSLKEY", "PGSSLCERT", "PGSSLPASSWORD"},
		"postgres://user:@db/db?" + tlsParameters:           {"PGPASSWORD", "PGPASSFILE"},
		"postgres://db/db?passfile=file&" + tlsParameters:   {"PGPASSWORD"},
		"postgres://db/db?password=secret&" + tlsParameters: nil,
	} {
		assert.Equal(t, expected, History{URL: url}.ListCredentialVariables(), url)
	}
}

func TestBundlesListCredentialsFileOnlyWithoutKeyVariables(t *testing.T) {
	bundles := S3{Bucket: "jobs"}
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	t.Setenv("AWS_SECRET_KEY", "")
	assert.Contains(t, bundles.ListCredentialVariables(), "AWS_SHARED_CREDENTIALS_FILE")
	t.Setenv("AWS_SECRET_KEY", "secret")
	assert.NotContains(t, bundles.ListCredentialVariables(), "AWS_SHARED_CREDENTIALS_FILE")
}
