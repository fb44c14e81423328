package s3client

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fakeProvider returns value and err, and always needs renewal.
type fakeProvider struct {
	credentials.Provider
	value credentials.Value
	err   error
}

func (p *fakeProvider) IsExpired() bool { return true }

func (p *fakeProvider) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	return p.value, p.err
}

func TestFailedRenewalKeepsCredentialsUntilExpiration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		provider := &fakeProvider{value: credentials.Value{AccessKeyID: "id", SecretAccessKey: "secret", Expiration: time.Now().Add(time.Second)}}
		chain := &credentialChain{sources: []credentialSource{{provider, describeRoleFailure}}}
		cached := credentials.New(chain)
		getAccessKey := func() string {
			value, err := cached.GetWithContext(nil)
			require.NoError(t, err)
			return value.AccessKeyID
		}
		assert.Equal(t, "id", getAccessKey())

		provider.err = errors.New("503 Service Unavailable")
		assert.Equal(t, "id", getAccessKey())
		require.NoError(t, chain.getLookupError())

		time.Sleep(time.Second)
		assert.Empty(t, getAccessKey())
		require.ErrorContains(t, chain.getLookupError(), "IAM role: 503 Service Unavailable")

		provider.err = nil
		time.Sleep(lookupBackoff)
		assert.Equal(t, "id", getAccessKey())
		assert.NoError(t, chain.getLookupError())
	})
}
