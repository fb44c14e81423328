package integration

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestReloadUnderUpFailsIfTLSSettingsCannotBeApplied(t *testing.T) {
	t.Parallel()
	cert, key := harness.CreateCertificate(t)
	p := harness.New(t, harness.Setup{Config: harness.Config{"front.tls.cert": cert, "front.tls.key": key}})
	p.Client = newTLSClient(t, p.Client, p.Port, cert)
	p.StartUp()
	mustRun(t, p, "reload")

	_, otherKey := harness.CreateCertificate(t)
	require.NoError(t, os.Rename(otherKey, key))
	assertCommandFailed(t, p.Run("reload"), "front.tls", "private key does not match")

	p.Configure(harness.Config{"front.tls.cert": nil, "front.tls.key": nil})
	assertCommandFailed(t, p.Run("reload"), "front.tls", "restart")
	p.RunJob("echo", "the previous certificate is still served")
}
