package harness

import (
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// The credentials and the bucket of every Store.
const (
	StoreAccessKey = "access-key-of-the-tests"
	StoreSecretKey = "secret-key-of-the-tests"
	StoreBucket    = "jobs"
)

// Store is `rclone serve s3` on loopback, behind a proxy that counts downloads and can stall them.
type Store struct {
	*Process
	URL       string
	Downloads atomic.Int32
	Stalling  atomic.Bool // a download that starts while this is set stops after its first bytes

	t         testing.TB
	port      int
	directory string
}

// StartStore starts an object store with one empty bucket.
func StartStore(t testing.TB) *Store {
	t.Helper()
	s := &Store{t: t, port: ReservePort(t), directory: createTestDirectory(t)}
	require.NoError(t, os.MkdirAll(s.Path(""), 0o755))
	s.Start()
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: formatLoopbackAddress(s.port)})
	proxy.FlushInterval = -1 // flush after each write
	proxy.ModifyResponse = s.interceptDownload
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	server := httptest.NewServer(proxy)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Start starts the server, or restarts it after Crash.
func (s *Store) Start() {
	s.t.Helper()
	// Tests change the files directly, so the cache must be short. With 0, rclone uses a whole core.
	cmd := exec.Command("rclone", "serve", "s3", "data", "--config=", "--dir-cache-time=1ms",
		"--addr", formatLoopbackAddress(s.port), "--auth-key", StoreAccessKey+","+StoreSecretKey)
	cmd.Dir = s.directory
	cmd.Env = []string{"HOME=" + s.directory}
	s.Process = startProcess(s.t, cmd, s.directory)
	s.WaitUntil("the store to listen", func() bool {
		conn, err := net.Dial("tcp", formatLoopbackAddress(s.port))
		return err == nil && conn.Close() == nil
	})
}

// Config returns a project's settings for this store, merged with overrides.
func (s *Store) Config(overrides Config) Config {
	config := Config{
		"bundles.endpoint": s.URL, "bundles.bucket": StoreBucket,
		"bundles.access_key": StoreAccessKey, "bundles.secret_key": StoreSecretKey,
	}
	maps.Copy(config, overrides)
	return config
}

// Path returns the path of the file that stores the object key.
func (s *Store) Path(key string) string { return filepath.Join(s.directory, "data", StoreBucket, key) }

// Put stores an object without validation, as any S3 client could.
func (s *Store) Put(key string, content []byte) {
	s.t.Helper()
	require.NoError(s.t, os.WriteFile(s.Path(key), content, 0o644))
}

// interceptDownload counts each bundle download, and stalls it if Stalling is set. A range request is not a download.
func (s *Store) interceptDownload(response *http.Response) error {
	request := response.Request
	if request.Method == http.MethodGet && strings.HasSuffix(request.URL.Path, ".zip") && request.Header.Get("Range") == "" {
		if s.Stalling.Load() {
			response.Body = &stalledBody{ReadCloser: response.Body, disconnected: request.Context().Done()}
		}
		s.Downloads.Add(1)
	}
	return nil
}

// bytesBeforeStall is the most that a stalled download delivers.
const bytesBeforeStall = 32

// stalledBody serves one short read, then blocks until the client disconnects.
type stalledBody struct {
	io.ReadCloser
	disconnected <-chan struct{} // closed when the client disconnects
	started      bool
}

func (b *stalledBody) Read(buffer []byte) (int, error) {
	if b.started {
		<-b.disconnected
		return 0, io.EOF
	}
	b.started = true
	return b.ReadCloser.Read(buffer[:bytesBeforeStall])
}
