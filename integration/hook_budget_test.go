package integration

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestSlowHooksWithInvalidSignaturesDoNotBlockValidDelivery(t *testing.T) {
	t.Parallel()
	p := startHookProject(t)
	host := strings.TrimPrefix(p.URL, "http://")
	const slowUploadCount = 3 // together they exceed the budget
	statuses := make(chan int, slowUploadCount)
	for range slowUploadCount {
		conn, err := net.Dial("tcp", host)
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		require.NoError(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
		_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: %s\r\nX-Hub-Signature-256: sha256=00\r\nContent-Length: %d\r\n\r\n%s",
			hookPath, host, maxHookBodyBytes, strings.Repeat("x", 100<<10))
		require.NoError(t, err)
		go func() { // never stalls
			for range time.Tick(50 * time.Millisecond) {
				if _, err := conn.Write([]byte("x")); err != nil {
					return
				}
			}
		}()
		go func() {
			status := 0
			if response, err := http.ReadResponse(bufio.NewReader(conn), nil); err == nil {
				status = response.StatusCode
				_ = response.Body.Close()
			}
			statuses <- status
		}()
	}
	require.Equal(t, http.StatusRequestTimeout, <-statuses, "a slow upload yields to those that wait")

	payload := strings.Repeat("y", 200_000)
	response := p.WithCredential("").Post(hookPath, payload, buildGitHubHeaders("forge-secret", payload, "push", "1")...)
	assert.Equal(t, "push\n"+payload, p.WaitForSuccess(harness.Decode[harness.SubmitResponse](response).Ticket).Stdout)
}
