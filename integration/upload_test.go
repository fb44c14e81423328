package integration

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// newUploadProject starts a project whose jobs never run, so that its blobs are exactly the accepted uploads.
func newUploadProject(t *testing.T) *harness.Project {
	p := harness.New(t, harness.Setup{Worklist: `{
		"large": {"execFile": "true", "files": true, "arguments": [], "runtime": "none"},
		"small": {"execFile": "true", "files": {"maxSize": "1kb"}, "runtime": "none"},
		"plain": {"execFile": "true", "runtime": "none"}
	}`, Config: harness.Config{
		"front.password": "password-secret",
		"front.tokens":   []harness.Config{newTokenConfig("small", "submit", "small"), newTokenConfig("read", "read")},
	}})
	p.Credential = "password-secret"
	p.StartUp()
	return p
}

func waitForUploadCount(t *testing.T, p *harness.Project, expected int) {
	t.Helper()
	harness.WaitForValue(t, "the number of blobs", expected, func() int { return len(p.DefaultBlobStore().ListBlobs()) })
}

// beginUpload sends the headers of a request with contentLength, and prefix as the start of its body.
func beginUpload(t *testing.T, p *harness.Project, credential string, contentLength int, prefix string) net.Conn {
	conn, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", p.Port))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(harness.DefaultTimeout)))
	_, err = fmt.Fprintf(conn, "POST /work/new HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n%s\r\nContent-Length: %d\r\n\r\n%s",
		credential, formContentType, contentLength, prefix)
	require.NoError(t, err)
	return conn
}

func TestUploadIsRejectedBeforeItsFileArrives(t *testing.T) {
	t.Parallel()
	p := newUploadProject(t)
	for _, test := range []struct {
		credential, job string
		expectedStatus  int
	}{
		{"wrong", `{"taskName": "large"}`, http.StatusUnauthorized},
		{"read-secret", `{"taskName": "large"}`, http.StatusForbidden},
		{"small-secret", `{"taskName": "large"}`, http.StatusNotFound},
		{p.Credential, `{"taskName": "absent"}`, http.StatusNotFound},
		{p.Credential, `{"taskName": "large", "argument": ["surplus"]}`, http.StatusBadRequest},
		{p.Credential, `{"taskName": "plain"}`, http.StatusBadRequest},
		{p.Credential, `{"taskName": "large"}`, http.StatusRequestEntityTooLarge},
	} {
		prefix := formatFieldPart("data", test.job) + formatFilePart("a", strings.Repeat("x", 16<<10))
		response, err := http.ReadResponse(bufio.NewReader(beginUpload(t, p, test.credential, 2<<30, prefix)), nil)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, test.expectedStatus, response.StatusCode, "%+v", test)
		assert.Empty(t, p.DefaultBlobStore().ListBlobs())
	}
}

func TestCurlSeesTheRejectionOfAnOversizedUpload(t *testing.T) {
	t.Parallel()
	p := newUploadProject(t)
	p.WriteFile("sparse", "")
	require.NoError(t, os.Truncate(p.Path("sparse"), 200<<20))
	for _, header := range []string{"Expect: 100-continue", "Expect:", "Transfer-Encoding: chunked"} {
		output, err := exec.CommandContext(t.Context(), "curl", "-sS", "--noproxy", "*", "-w", " %{http_code}", "-H", header,
			"-F", "password="+p.Credential, "-F", "data[taskName]=small", "-F", "files=@"+p.Path("sparse"), p.URL+"/work/new").CombinedOutput()
		require.NoError(t, err, "%s: %s", header, output)
		assert.Regexp(t, `files.maxSize of 1024 bytes.* 413$`, string(output), header)
	}
	waitForUploadCount(t, p, 0)
}

func TestInvalidUploadLeavesNoTicketOrBlob(t *testing.T) {
	t.Parallel()
	p := newUploadProject(t)
	task, file := formatFieldPart("data[taskName]", "small"), formatFilePart("a", "content")
	rejectParts := func(expectedMessage string, parts ...string) {
		t.Helper()
		assert.Contains(t, postFormParts(p.Client, "/work/new", parts...).RequireError(http.StatusBadRequest, "bad_request"), expectedMessage)
	}
	rejectParts("send the files last", file, task)
	rejectParts("send the files last", task, file, formatFieldPart("ticketing", "true"))
	rejectParts("has no filename", task, formatFieldPart("files", "photo.png"))
	rejectParts("conflicts", task, file, file)
	rejectParts("takes no files", formatFieldPart("data[taskName]", "plain"), file)
	rejectParts("as JSON", formatFieldPart("data", `{"taskName": `), file)
	for _, name := range []string{"..", "../a", "a/../b", "/etc/a", "a/", "\xff", strings.Repeat("a", 256)} {
		rejectParts("invalid file name", task, formatFilePart(name, "content"))
	}
	for _, name := range []string{"a%22b", "a%0Ab", `a\\b`, `a\(b`, `a\`, `a"b`} {
		rejectParts("filename*=", task, formatFilePart(name, "content"))
	}
	rejectParts("malformed", task, file, formatFilePart(strings.Repeat("a", 100<<10), ""))
	for _, ending := range []string{"", "--test-boundary\r\n", "--test-boundary\r\nContent-Disposition: form-data"} {
		p.Post("/work/new", task+file+ending, formContentType).RequireError(http.StatusBadRequest, "bad_request")
	}

	overLimit := []string{formatFilePart("a", strings.Repeat("x", 1024)), formatFilePart("b", "x")}
	batch := formatFieldPart("data", `[{"taskName": "large"}, {"taskName": "small"}]`)
	for _, path := range []string{"/work/batch", "/work/batch?check=1"} {
		postFormParts(p.Client, path, batch, overLimit[0], overLimit[1]).RequireError(http.StatusRequestEntityTooLarge, "too_large")
	}
	postFormParts(p.Client, "/work/batch?check=1", batch, overLimit[0]).RequireOK()
	waitForUploadCount(t, p, 0)

	conn := beginUpload(t, p, p.Credential, 1<<20, formatFieldPart("data[taskName]", "large")+formatFilePart("a", strings.Repeat("x", 64<<10)))
	waitForUploadCount(t, p, 1)
	require.NoError(t, conn.Close())
	waitForUploadCount(t, p, 0)
	assert.Empty(t, p.ListRecords(""))
}

func TestUploadIsStoredOnce(t *testing.T) {
	t.Parallel()
	p := newUploadProject(t)
	p.EnableKeepAlive()
	content := strings.Repeat("--test-boundar\r\n", 600<<10) // over the limit of a buffered body
	largeInput := strings.Repeat("i", 40<<10)
	jobs := fmt.Sprintf(`[{"taskName": "large", "input": %q}, {"taskName": "large", "input": %[1]q}]`, largeInput)
	postBatch := func(content string) harness.Response {
		form := formatFieldPart("password", p.Credential) + formatFieldPart("data", jobs) + formatFilePart("a", content) + formClosingDelimiter
		return p.WithCredential("").Post("/work/batch", form, formContentType, "Idempotency-Key: once")
	}
	tickets := harness.Decode[map[string]any](postBatch(content))["tickets"]
	require.Len(t, tickets, 2)
	assert.Equal(t, tickets, harness.Decode[map[string]any](postBatch(content))["tickets"])
	postBatch("other content").RequireError(http.StatusConflict, "conflict")
	// A browser sends an empty file input as a part without a name or content.
	postFormParts(p.Client, "/work/new", formatFieldPart("data[taskName]", "plain"), formatFilePart("", "")).RequireOK()

	waitForUploadCount(t, p, 1)
	blob, err := os.Open(p.DefaultBlobStore().ListBlobs()[0])
	require.NoError(t, err)
	defer blob.Close()
	stored, err := io.ReadAll(io.LimitReader(blob, int64(len(content))))
	require.NoError(t, err)
	assert.Equal(t, sha256.Sum256([]byte(content)), sha256.Sum256(stored), "the blob must begin with the file")
}
