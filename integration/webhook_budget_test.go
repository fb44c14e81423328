package integration

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestAnonymousUploadsDoNotStarveSignedWebhooks(t *testing.T) {
	t.Parallel()
	const secret = "password-secret"
	p := harness.New(t, harness.Setup{
		Worklist: `{"count": {"execFile": "wc", "args": ["-c"], "arguments": []}}`,
		Config:   harness.Config{"front.password": secret},
	})
	p.StartUp()
	for _, path := range []string{"/work/new", "/hooks/count"} {
		for range 4 {
			conn, err := net.Dial("tcp", strings.TrimPrefix(p.URL, "http://"))
			require.NoError(t, err)
			t.Cleanup(func() { _ = conn.Close() })
			_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", path, 8<<20, strings.Repeat(" ", 70<<10))
			require.NoError(t, err)
		}
	}

	payload := strings.Repeat("x", 100_000)
	for _, headers := range [][]string{buildGitHubHeaders(secret, payload, "push", "1"), buildGiteaHeaders(secret, payload, "2")} {
		response := p.WithCredential("").Post("/hooks/count", payload, headers...)
		require.Equal(t, http.StatusOK, response.Status, response.Body)
		ticket := harness.Decode[map[string]any](response)["ticket"].(string)
		assert.Equal(t, "100000\n", p.WaitForSuccess(ticket).Stdout)
	}
}
