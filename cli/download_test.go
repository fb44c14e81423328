package cli

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/client"
	"workaholic/internal/ticket"
)

const downloadContent = "0123456789"

// downloadFromHandler saves a file with downloadContent as name in directory, from a server that runs handler.
func downloadFromHandler(t *testing.T, directory, name string, handler http.HandlerFunc) error {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	front, err := client.New(server.URL, "")
	require.NoError(t, err)
	file := ticket.File{Name: name, Size: int64(len(downloadContent)), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(downloadContent)))}
	return saveOutputFiles(t.Context(), front, &ticket.Record{Files: []ticket.File{file}}, directory)
}

func TestDownloadResumesAfterDisconnect(t *testing.T) {
	for _, supportsRange := range []bool{true, false} {
		directory := t.TempDir()
		require.NoError(t, downloadFromHandler(t, directory, "file", func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Range") == "" {
				w.Header().Set("Content-Length", strconv.Itoa(len(downloadContent)))
				_, _ = io.WriteString(w, downloadContent[:4])
				return
			}
			assert.Equal(t, "bytes=4-", r.Header.Get("Range"))
			assert.NoFileExists(t, directory+"/file")
			if !supportsRange {
				r.Header.Del("Range")
			}
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(downloadContent))
		}))
		content, err := os.ReadFile(directory + "/file")
		require.NoError(t, err)
		assert.Equal(t, downloadContent, string(content))
	}
}

func TestFailedDownloadLeavesNoFile(t *testing.T) {
	for _, test := range []struct{ name, content, expected string }{
		{"file", "012345678X", "its sha256 is"},
		{"file", "0123", "it has 4 bytes, but the record has 10"},
		{"../file", downloadContent, "invalid file name"},
	} {
		directory := t.TempDir()
		err := downloadFromHandler(t, directory, test.name, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, test.content) })
		require.ErrorContains(t, err, test.expected)
		entries, err := os.ReadDir(directory)
		require.NoError(t, err)
		assert.Empty(t, entries)
	}
}
