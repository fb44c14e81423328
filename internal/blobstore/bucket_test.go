package blobstore

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/config"
	"workaholic/internal/s3client"
	"workaholic/internal/ticket"
)

func startBucket(t *testing.T, idleTimeout time.Duration, handler http.HandlerFunc) *bucket {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	settings := config.S3{Host: server.Listener.Addr().String(), Bucket: "jobs", Prefix: "a/", Region: "us-east-1", AccessKey: "id", SecretKey: "secret"}
	return newBucket(settings, "staging", idleTimeout)
}

func TestSmallBlobTakesOnePut(t *testing.T) {
	var requestCount atomic.Int32
	store := startBucket(t, time.Minute, func(_ http.ResponseWriter, request *http.Request) {
		requestCount.Add(1)
		body, _ := io.ReadAll(request.Body)
		assert.Equal(t, "PUT /jobs/a/staging/ID content", request.Method+" "+request.RequestURI+" "+string(body))
	})
	writer, err := store.Create(t.Context(), "ID")
	require.NoError(t, err)
	defer writer.Close()
	_, err = io.WriteString(writer, "content")
	require.NoError(t, err)
	require.NoError(t, writer.Commit())
	assert.EqualValues(t, 1, requestCount.Load())
}

func TestUnresponsiveBucketTimesOut(t *testing.T) {
	store := startBucket(t, 500*time.Millisecond, func(response http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		if request.Method == http.MethodGet {
			response.Header().Set("Content-Length", "2")
			response.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
			_, _ = response.Write([]byte("a"))
			_ = http.NewResponseController(response).Flush()
		}
		<-request.Context().Done()
	})
	reader, err := store.Open(t.Context(), ticket.BlobRange{BlobID: "ID", Length: 2})
	require.NoError(t, err)
	defer reader.Close()
	_, err = io.ReadAll(reader)
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	require.ErrorIs(t, store.CreateMarker(t.Context(), "ID"), s3client.ErrUnavailable)
}
