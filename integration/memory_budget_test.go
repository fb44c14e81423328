package integration

import (
	"debug/buildinfo"
	"fmt"
	"io"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// assertPeakMemoryWithinLimit allows a binary with the race detector more, for its shadow memory.
func assertPeakMemoryWithinLimit(t *testing.T, pid int) {
	t.Helper()
	info, err := buildinfo.ReadFile(fmt.Sprintf("/proc/%d/exe", pid))
	require.NoError(t, err)
	limit := 400_000_000
	if slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		limit *= 4
	}
	peak := harness.GetPeakMemory(t, pid)
	t.Logf("peak RSS: %d MB", peak/1_000_000)
	assert.Less(t, peak, limit)
}

func TestLargeBodiesShareMemoryBudget(t *testing.T) {
	const worklist = `{"echo": {"execFile": "echo"}, "large": {"execFile": "head", "outputLimit": 8388608}}`
	p := harness.New(t, harness.Setup{Worklist: worklist, Config: harness.Config{"front.password": "password-secret"}})
	frontPID := p.WaitForReady(p.Start("up")).WaitForFrontPID()
	ticket := p.Submit("large", "-c", "8000000", "/dev/zero")
	p.WaitForStatus(ticket, "end")
	body := `{"data": [{"taskName": "echo", "input": "` + strings.Repeat("x", 8<<20-100) + `"}]}`
	postBody := func(password string, reader io.Reader) int {
		response, err := p.HTTP.Post(p.URL+"/work/batch?check=1&password="+password, "application/json", reader)
		if err != nil {
			return 0 // the front closed the connection during the upload
		}
		_ = response.Body.Close()
		return response.StatusCode
	}
	chunked := func(text string) io.Reader { return io.MultiReader(strings.NewReader(text)) }
	assert.Equal(t, http.StatusOK, postBody("password-secret", chunked(body)))
	assert.Equal(t, http.StatusRequestEntityTooLarge, postBody("password-secret", chunked(body+strings.Repeat(" ", 100))))

	var clients sync.WaitGroup
	for i := range 100 {
		clients.Go(func() {
			reader := []io.Reader{strings.NewReader(body), chunked(body)}[i%2]
			status := postBody([]string{"password-secret", "wrong"}[i/50], reader)
			assert.Contains(t, []int{[]int{http.StatusOK, http.StatusUnauthorized}[i/50], http.StatusServiceUnavailable, 0}, status)
		})
	}
	assert.Equal(t, "small\n", p.RunJob("echo", "small").Stdout)
	clients.Wait()
	assertPeakMemoryWithinLimit(t, frontPID)

	// Unauthenticated uploads that stall, and clients that never read their response.
	for range 10 {
		reader, writer := io.Pipe()
		defer writer.Close()
		go postBody("wrong", reader)
		_, err := io.WriteString(writer, body[:100<<10])
		require.NoError(t, err)
	}
	assert.Equal(t, http.StatusOK, postBody("password-secret", strings.NewReader(body)))
	statuses := make([]int, 50)
	for i := range statuses {
		clients.Go(func() {
			response, err := p.HTTP.Get(fmt.Sprintf("%s/work/output?password=password-secret&follow=%d&ticket=%s", p.URL, i%2, ticket))
			if assert.NoError(t, err) {
				t.Cleanup(func() { _ = response.Body.Close() })
				statuses[i] = response.StatusCode
			}
		})
	}
	assert.Equal(t, "small\n", p.RunJob("echo", "small").Stdout)
	clients.Wait()
	assert.Contains(t, statuses, http.StatusOK)
	assert.Contains(t, statuses, http.StatusServiceUnavailable)
	assertPeakMemoryWithinLimit(t, frontPID)
}
