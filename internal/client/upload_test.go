package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUploadOfResizedFileIsIncompleteAndNotRetried(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		assert.Positive(t, r.ContentLength)
		_, err := io.Copy(io.Discard, r.Body)
		assert.Error(t, err)
	}))
	defer server.Close()
	client, err := New(server.URL, "")
	require.NoError(t, err)
	path := t.TempDir() + "/file"
	require.NoError(t, os.WriteFile(path, []byte("12345"), 0o600))
	for _, size := range []int64{4, 6} {
		_, err = client.Submit(t.Context(), Job{Task: "a", Files: []LocalFile{{Path: path, Name: "file", Size: size}}})
		require.ErrorContains(t, err, "its size is no longer")
		assert.False(t, IsTransient(err))
	}
}
