package harness

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// BlobStore is a blob store that several projects can share. Pass the result of Config as Setup.Config.
type BlobStore struct {
	S3   *Store // nil for a directory
	Path string // the directory that contains the files of all environments

	t testing.TB
}

// NewBlobDirectory returns an empty blob store in a directory.
func NewBlobDirectory(t testing.TB) *BlobStore {
	t.Helper()
	path := filepath.Join(createTestDirectory(t), "blobs")
	require.NoError(t, os.Mkdir(path, 0o700))
	return &BlobStore{Path: path, t: t}
}

// StartBlobBucket starts an S3 server, and returns an empty blob store in its bucket.
func StartBlobBucket(t testing.TB) *BlobStore {
	t.Helper()
	server := StartStore(t)
	return &BlobStore{S3: server, Path: server.Path("blobs"), t: t}
}

// DefaultBlobStore returns the store that the project has with a private Redis and no storage section.
func (p *Project) DefaultBlobStore() *BlobStore {
	return &BlobStore{Path: filepath.Join(p.Dir, ".workaholic", "blobs"), t: p.t}
}

// Config returns a project's settings for this store, merged with overrides.
func (s *BlobStore) Config(overrides Config) Config {
	config := Config{"storage.directory": s.Path}
	if s.S3 != nil {
		config = Config{
			"storage.endpoint": s.S3.URL, "storage.bucket": StoreBucket, "storage.prefix": "blobs",
			"storage.access_key": StoreAccessKey, "storage.secret_key": StoreSecretKey,
		}
	}
	maps.Copy(config, overrides)
	return config
}

// Stop begins an outage: it kills the S3 server, or renames the directory as if it were unmounted.
func (s *BlobStore) Stop() {
	s.t.Helper()
	if s.S3 != nil {
		s.S3.Crash()
		return
	}
	require.NoError(s.t, os.Rename(s.Path, s.Path+".unmounted"))
}

// Start ends the outage that Stop began.
func (s *BlobStore) Start() {
	s.t.Helper()
	if s.S3 != nil {
		s.S3.Start()
		return
	}
	require.NoError(s.t, os.Rename(s.Path+".unmounted", s.Path))
}

// ListBlobs returns the path of each blob's file. It omits the store's markers.
func (s *BlobStore) ListBlobs() []string {
	var paths []string
	_ = filepath.WalkDir(s.Path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Base(filepath.Dir(path)) != "markers" {
			paths = append(paths, path)
		}
		return nil // a concurrent deletion is no error
	})
	return paths
}
