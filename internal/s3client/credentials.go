package s3client

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	// iamTimeout limits a request for the credentials of an IAM role.
	iamTimeout = 2 * time.Second
	// lookupBackoff is how long the result of a failed credential lookup is reused.
	lookupBackoff = time.Minute
)

// credentialSource is one provider of a credentialChain.
type credentialSource struct {
	provider credentials.Provider
	// describeFailure explains why provider returned no keys. err is nil if it returned no error either.
	describeFailure func(err error) string
}

// credentialChain is a credentials.Provider that uses the first source with keys. Unlike credentials.Chain,
// it records why a lookup failed, and keeps unexpired credentials when their renewal fails.
// Without credentials, requests are unsigned, which a public bucket accepts.
type credentialChain struct {
	sources []credentialSource

	mutex      sync.Mutex
	provider   credentials.Provider // the origin of value; nil if the last lookup failed
	value      credentials.Value
	lookupErr  error // not nil while requests are unsigned
	retryAfter time.Time
}

// newCredentialChain returns the AWS sources: the environment, the shared files, then the IAM role.
func newCredentialChain() *credentialChain {
	return &credentialChain{sources: []credentialSource{
		{&credentials.EnvAWS{}, func(error) string { return "AWS_ACCESS_KEY_ID or AWS_SECRET_ACCESS_KEY is unset" }},
		{&credentials.FileAWSCredentials{}, describeProfileFailure},
		{&credentials.IAM{Client: &http.Client{Timeout: iamTimeout}}, describeRoleFailure},
	}}
}

// describeProfileFailure includes only a file system error, because a syntax error may quote a secret.
func describeProfileFailure(err error) string {
	profile := cmp.Or(os.Getenv("AWS_PROFILE"), "default")
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Sprintf("AWS profile %q: %v", profile, pathErr)
	}
	return fmt.Sprintf("AWS profile %q is missing, invalid or expired", profile)
}

// describeRoleFailure omits the request's URL, whose path grants access to a container's credentials.
func describeRoleFailure(err error) string {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	return fmt.Sprintf("IAM role: %v", cmp.Or(err, errors.New("the response has no keys")))
}

// RetrieveWithCredContext implements credentials.Provider. It fails only if the context of credContext is done.
// getLookupError reports any other failure.
func (c *credentialChain) RetrieveWithCredContext(credContext *credentials.CredContext) (credentials.Value, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var failures []string
	for _, source := range c.sources {
		value, err := source.provider.RetrieveWithCredContext(credContext)
		if err == nil && value.AccessKeyID != "" && value.SecretAccessKey != "" {
			c.provider, c.value, c.lookupErr = source.provider, value, nil
			return value, nil
		}
		failures = append(failures, source.describeFailure(err))
	}
	if credContext != nil && credContext.Context != nil && credContext.Context.Err() != nil {
		return credentials.Value{}, credContext.Context.Err() // a cancelled job must not affect the next one
	}
	c.provider = nil
	if remaining := time.Until(c.value.Expiration); remaining > 0 {
		c.retryAfter = time.Now().Add(min(remaining, lookupBackoff))
		return c.value, nil
	}
	c.retryAfter = time.Now().Add(lookupBackoff)
	c.lookupErr = fmt.Errorf("the credential lookup failed (%s)", strings.Join(failures, "; "))
	return credentials.Value{SignerType: credentials.SignatureAnonymous}, nil
}

// Retrieve implements credentials.Provider.
func (c *credentialChain) Retrieve() (credentials.Value, error) {
	return c.RetrieveWithCredContext(nil)
}

// IsExpired implements credentials.Provider.
func (c *credentialChain) IsExpired() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.provider == nil {
		return !time.Now().Before(c.retryAfter)
	}
	return c.provider.IsExpired()
}

// getLookupError returns why requests are unsigned, or nil if they are signed.
func (c *credentialChain) getLookupError() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.lookupErr
}
