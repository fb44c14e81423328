package config

import (
	"cmp"
	"net/url"
	"os"
)

// ListS3CredentialVariables returns the credential variables of the bundle store and the blob store.
func (c *Config) ListS3CredentialVariables() []string {
	return append(c.Bundles.ListCredentialVariables(), c.Storage.ListCredentialVariables()...)
}

// ListCredentialVariables returns the names of the environment variables from which the store takes
// its credentials. It omits those that only select a profile or the host's role: without them, a job
// would silently use another identity.
func (s S3) ListCredentialVariables() []string {
	if s.Bucket == "" || s.AccessKey != "" {
		return nil
	}
	names := []string{"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"}
	accessKey := cmp.Or(os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_ACCESS_KEY"))
	secretKey := cmp.Or(os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SECRET_KEY"))
	if accessKey == "" || secretKey == "" { // the chain continues with its other providers
		names = append(names, "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")
	}
	return names
}

// ListCredentialVariables returns the names of the environment variables from which the connection
// takes its credentials. A setting in h.URL overrides its variable, which is then not listed.
func (h History) ListCredentialVariables() []string {
	if h.URL == "" {
		return nil
	}
	parsed, err := url.Parse(h.URL)
	if err != nil { // the driver accepts host lists that net/url rejects
		parsed = &url.URL{}
	}
	parameters := parsed.Query()
	var names []string
	if password, _ := parsed.User.Password(); password == "" && parameters.Get("password") == "" {
		names = append(names, "PGPASSWORD")
		if parameters.Get("passfile") == "" {
			names = append(names, "PGPASSFILE")
		}
	}
	if parameters.Get("sslkey") == "" {
		names = append(names, "PGSSLKEY", "PGSSLCERT") // libpq rejects a certificate without its key
	}
	if parameters.Get("sslpassword") == "" {
		names = append(names, "PGSSLPASSWORD")
	}
	return names
}
