package integration

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const maxHookBodyBytes = 25 << 20

// formatHookPayload returns a compact JSON object of size bytes, whose last member is "ref".
func formatHookPayload(size int) string {
	const format = `{"padding":"%s","ref":"main"}`
	return fmt.Sprintf(format, strings.Repeat("x", size-len(format)+len("%s")))
}

// postChunkedDelivery posts payload without a Content-Length, and returns the status, or 0 if there is no response.
func postChunkedDelivery(p *harness.Project, task, payload string, headers ...string) int {
	request, err := http.NewRequest(http.MethodPost, p.URL+"/hooks/"+task, io.MultiReader(strings.NewReader(payload)))
	if err != nil {
		return 0
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := p.HTTP.Do(request)
	if err != nil {
		return 0
	}
	_ = response.Body.Close()
	return response.StatusCode
}

func TestHookBodyLimitAppliesToEveryCredentialAndEncoding(t *testing.T) {
	t.Parallel()
	const secret = "password-secret"
	p := harness.New(t, harness.Setup{
		Worklist: `{"deploy": {"execFile": "true", "hook": {"match": {"ref": "release"}}}}`,
		Config:   harness.Config{"front.password": secret},
	})
	frontPID := p.WaitForReady(p.Start("up")).WaitForFrontPID()
	anonymous := p.WithCredential("")
	payload := formatHookPayload(maxHookBodyBytes)
	signedHeaders := buildGitHubHeaders(secret, payload, "push", "1")
	for _, headers := range [][]string{signedHeaders, {"X-Gitlab-Token: " + secret}} {
		response := anonymous.Post("/hooks/deploy", payload, headers...)
		assert.Contains(t, harness.Decode[map[string]any](response)["ignored"], "ref")
		assert.Equal(t, http.StatusOK, postChunkedDelivery(p, "deploy", payload, headers...))
		assert.Contains(t, anonymous.Post("/hooks/deploy", payload+" ", headers...).RequireError(http.StatusRequestEntityTooLarge, "too_large"), "25 MiB")
		assert.Equal(t, http.StatusRequestEntityTooLarge, postChunkedDelivery(p, "deploy", payload+" ", headers...))
	}
	anonymous.Post("/hooks/deploy", payload, "X-Gitlab-Token: wrong").RequireError(http.StatusUnauthorized, "unauthorized")

	form := "payload=" + strings.Repeat("x+", (maxHookBodyBytes-len("payload="))/2)
	var senders sync.WaitGroup
	startSenders := func(count, expectedStatus int, body string, headers ...string) {
		for range count {
			senders.Go(func() {
				validStatuses := []int{expectedStatus, http.StatusServiceUnavailable, http.StatusRequestTimeout, 0}
				assert.Contains(t, validStatuses, postChunkedDelivery(p, "deploy", body, headers...))
			})
		}
	}
	startSenders(1, http.StatusOK, payload, signedHeaders...)
	startSenders(2, http.StatusOK, payload, "X-Gitlab-Token: "+secret)
	startSenders(1, http.StatusUnauthorized, form, buildGiteaHeaders("wrong", "", "2")...)
	startSenders(8, http.StatusUnauthorized, payload, buildGitHubHeaders("wrong", "", "push", "3")...) // buffered, but not parsed
	senders.Wait()
	assertPeakMemoryWithinLimit(t, frontPID)
}

func TestLargestHookBodyReachesEveryKindOfJob(t *testing.T) {
	t.Parallel()
	const worklist = `{
	  "process":  {"execFile": "sha256sum"},
	  "resident": {"execFile": "python3", "args": ["resident.py"], "resident": true},
	  "remote":   {"remote": true}
	}`
	const residentProgram = `import hashlib, json, sys
for line in sys.stdin:
    job = json.loads(line)
    payload = json.dumps(job["input"], separators=(",", ":")).encode()
    print(json.dumps({"ticket": job["ticket"], "message": hashlib.sha256(payload).hexdigest()}), flush=True)
`
	// Each kind of job gets the largest body in one deployment. In the other, it gets one that is still too large to be inline.
	const smallBodyBytes = 128 << 10
	for name, deployment := range map[string]struct {
		start            func(p *harness.Project)
		largestBodyTasks []string
	}{
		"direct worker with a blob store": {func(p *harness.Project) { p.StartUp() }, []string{"process", "remote"}},
		"thin worker without a blob store": {func(p *harness.Project) {
			p.StartThinFront("*")
			p.StartThinBoss()
		}, []string{"resident"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := harness.New(t, harness.Setup{Worklist: worklist})
			p.WriteFile("resident.py", residentProgram)
			deployment.start(p)
			deliverPayload := func(task string) (ticket, payload string) {
				size := smallBodyBytes
				if slices.Contains(deployment.largestBodyTasks, task) {
					size = maxHookBodyBytes
				}
				payload = formatHookPayload(size)
				return harness.Decode[harness.SubmitResponse](p.Post("/hooks/"+task, payload)).Ticket, payload
			}
			ticket, payload := deliverPayload("process")
			assert.Equal(t, fmt.Sprintf("%x  -\n", sha256.Sum256([]byte(payload))), p.WaitForSuccess(ticket).Stdout)
			ticket, payload = deliverPayload("resident")
			assert.Equal(t, fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(payload))), string(p.WaitForSuccess(ticket).Message))
			_, payload = deliverPayload("remote")
			input := string(p.WaitForRemoteJob("remote").InputData)
			hasPayload := strings.Contains(input, payload[1:len(payload)-1]) // a failed Contains assertion would format 25 MiB
			require.True(t, hasPayload, "inputData of %d bytes lacks the payload", len(input))
		})
	}
}
