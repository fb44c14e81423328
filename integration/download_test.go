package integration

import (
	"crypto/sha256"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// mirrorWorklist has a task whose output files are its input files.
const mirrorWorklist = `{"mirror": {"execFile": "cp", "files": true, "arguments": [], "args": ["-R", "{inputDir}/.", "{outputDir}"]}}`

// runMirrorJob uploads fileParts, and returns the ticket once it has succeeded.
func runMirrorJob(p *harness.Project, fileParts ...string) string {
	fields := formatFieldPart("ticketing", "true") + formatFieldPart("data[taskName]", "mirror")
	ticket := harness.Decode[harness.SubmitResponse](postFormParts(p.Client, "/work/new", fields, strings.Join(fileParts, ""))).Ticket
	p.WaitForSuccess(ticket)
	return ticket
}

func buildDownloadPath(ticket, name string) string {
	return "/work/file?ticket=" + ticket + "&name=" + url.QueryEscape(name)
}

func TestDownloadIsAnAttachmentUnderTheUploadedName(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: mirrorWorklist})
	p.StartUp()
	const page = "<html><body>a page</body></html>"
	plainNames := []string{"page.html", "nested/directory/a.svg", "写真 1; 'é' 100%+.txt", "..a"}
	encodedNames := []string{`say "hi"`, "line\r\nbreak", `back\slash %22`}
	var parts []string
	for _, name := range plainNames {
		parts = append(parts, formatFilePart(name, page))
	}
	for _, name := range encodedNames {
		parts = append(parts, formatPartHeader(`name="files"; filename*=UTF-8''`+url.PathEscape(name))+page+"\r\n")
	}
	ticket := runMirrorJob(p, parts...)

	for _, name := range append(encodedNames, plainNames...) {
		response := p.Get(buildDownloadPath(ticket, name))
		require.Equal(t, page, response.Body, name)
		disposition, parameters, err := mime.ParseMediaType(response.Header.Get("Content-Disposition"))
		require.NoError(t, err)
		assert.Equal(t, "attachment", disposition)
		assert.Equal(t, path.Base(name), parameters["filename"])
		assert.Equal(t, "application/octet-stream", response.Header.Get("Content-Type"))
		assert.Equal(t, "nosniff", response.Header.Get("X-Content-Type-Options"))
		assert.Contains(t, response.Header.Get("Content-Security-Policy"), "sandbox")
	}
	for _, name := range plainNames {
		curl := exec.CommandContext(t.Context(), "curl", "-fsSOJ", "--noproxy", "*", p.URL+buildDownloadPath(ticket, name))
		curl.Dir = p.Dir
		require.NoError(t, curl.Run())
		assert.Equal(t, page, p.ReadFile(path.Base(name)), name)
	}
}

func TestDownloadSupportsRangesAndScopes(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: mirrorWorklist, Config: harness.Config{
		"front.tokens": []harness.Config{newTokenConfig("owner", "submit", "mirror"), newTokenConfig("other", "admin", "other")},
	}})
	p.Credential = "owner-secret"
	p.StartUp()
	p.EnableKeepAlive()
	largeContent := strings.Repeat("large content\n", 100_000)
	ticket := runMirrorJob(p, formatFilePart("a", largeContent), formatFilePart("b", "0123456789"), formatFilePart("c", ""), formatFilePart("d", "last"))
	assert.Equal(t, sha256.Sum256([]byte(largeContent)), sha256.Sum256([]byte(p.Get(buildDownloadPath(ticket, "a")).Body)))
	assert.Equal(t, "0", p.Get(buildDownloadPath(ticket, "c")).Header.Get("Content-Length"))
	filePath := buildDownloadPath(ticket, "b")
	assert.Equal(t, "10", p.Send(http.MethodHead, filePath, "").Header.Get("Content-Length"))

	etag := fmt.Sprintf(`"%x"`, sha256.Sum256([]byte("0123456789")))
	for headers, expected := range map[string]string{
		"Range: bytes=2-4":                   "206|bytes 2-4/10|234",
		"Range: bytes=7-":                    "206|bytes 7-9/10|789",
		"Range: bytes=8-99":                  "206|bytes 8-9/10|89",
		"Range: bytes=-2":                    "206|bytes 8-9/10|89",
		"Range: bytes=0-1,4-5":               "200||0123456789",
		"Range: bytes=9-\nIf-Range: " + etag: "206|bytes 9-9/10|9",
		"Range: bytes=9-\nIf-Range: \"old\"": "200||0123456789",
		"If-None-Match: " + etag:             "304||",
	} {
		response := p.Get(filePath, strings.Split(headers, "\n")...)
		assert.Equal(t, expected, fmt.Sprintf("%d|%s|%s", response.Status, response.Header.Get("Content-Range"), response.Body), headers)
		assert.Equal(t, etag, response.Header.Get("ETag"), headers)
	}
	response := p.Get(filePath, "Range: bytes=10-")
	response.RequireError(http.StatusRequestedRangeNotSatisfiable, "bad_request")
	assert.Equal(t, "bytes */10", response.Header.Get("Content-Range"))

	p.WithCredential("other-secret").Get(filePath).RequireError(http.StatusNotFound, "unknown_ticket")
	p.Get(buildDownloadPath(ticket, "absent")).RequireError(http.StatusNotFound, "not_found")
	p.Get(buildDownloadPath(ticket, "")).RequireError(http.StatusBadRequest, "bad_request")
	for _, blobPath := range p.DefaultBlobStore().ListBlobs() {
		require.NoError(t, os.Remove(blobPath))
	}
	p.Get(filePath).RequireError(http.StatusServiceUnavailable, "storage_unavailable")
}

func TestHistoryListsFilesThatHaveExpired(t *testing.T) {
	t.Parallel()
	store := harness.NewBlobDirectory(t)
	p := newHistoryProject(t, harness.StartPostgres(t), store.Config(nil))
	p.WriteFile("worklist.json", mirrorWorklist)
	p.StartUp()
	ticket := runMirrorJob(p.Project, formatFilePart("é.txt", "content"))
	p.waitForTicketExpiry()

	expected := []any{map[string]any{"name": "é.txt", "size": 7.0, "sha256": fmt.Sprintf("%x", sha256.Sum256([]byte("content")))}}
	assert.Equal(t, expected, harness.Decode[map[string]any](p.Get("/work/result?ticket=" + ticket))["files"])
	assert.Contains(t, p.Get(buildDownloadPath(ticket, "é.txt")).RequireError(http.StatusNotFound, "not_found"), "expired")
}
