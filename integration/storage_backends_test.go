package integration

import (
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
	"workaholic/internal/blobstore"
	"workaholic/internal/config"
	"workaholic/internal/ticket"
)

// openBackend returns an initialized client of store.
func openBackend(t *testing.T, store *harness.BlobStore) blobstore.Backend {
	t.Helper()
	cfg, err := config.Load(config.Options{Path: harness.New(t, harness.Setup{Config: store.Config(nil)}).Path("config.json")})
	require.NoError(t, err)
	backend := blobstore.Open(cfg)
	require.NoError(t, backend.CreateMarker(t.Context(), rand.Text()))
	return backend
}

// writeBlob writes content to a new blob in small pieces, and returns its ID.
func writeBlob(t *testing.T, backend blobstore.Backend, content []byte, shouldCommit bool) string {
	t.Helper()
	blobID := rand.Text()
	writer, err := backend.Create(t.Context(), blobID)
	require.NoError(t, err)
	defer writer.Close()
	for chunk := range slices.Chunk(content, 100_000) {
		_, err := writer.Write(chunk)
		require.NoError(t, err)
	}
	if shouldCommit {
		require.NoError(t, writer.Commit())
	}
	return blobID
}

func listBlobIDs(t *testing.T, backend blobstore.Backend) (blobIDs []string) {
	t.Helper()
	require.NoError(t, backend.ListBlobs(t.Context(), func(blobID string) error {
		blobIDs = append(blobIDs, blobID)
		return nil
	}))
	return blobIDs
}

func TestBlobBackendsReadRangesAndDeleteIncompleteBlobs(t *testing.T) {
	t.Parallel()
	const partBytes = 5 << 20
	content := make([]byte, 2*partBytes+1)
	_, _ = rand.Read(content)
	for name, store := range map[string]*harness.BlobStore{"directory": harness.NewBlobDirectory(t), "bucket": harness.StartBlobBucket(t)} {
		backend := openBackend(t, store)
		var blobIDs []string
		for _, size := range []int64{0, 9, partBytes, 2*partBytes + 1} {
			blobID := writeBlob(t, backend, content[:size], true)
			blobIDs = append(blobIDs, blobID)
			reader, err := backend.Open(t.Context(), ticket.BlobRange{BlobID: blobID, Offset: size / 3, Length: size - size/3})
			require.NoError(t, err)
			actual, err := io.ReadAll(reader)
			require.NoError(t, err)
			require.NoError(t, reader.Close())
			assert.True(t, slices.Equal(content[size/3:size], actual), "%s, %d bytes", name, size)
		}
		blobIDs = append(blobIDs, writeBlob(t, backend, content[:partBytes+1], false))
		assert.ElementsMatch(t, blobIDs, listBlobIDs(t, backend), name)

		for _, blobID := range append(blobIDs, rand.Text()) {
			require.NoError(t, backend.Delete(t.Context(), blobID), name)
		}
		assert.Empty(t, listBlobIDs(t, backend), name)
		deletedRange := ticket.BlobRange{BlobID: blobIDs[1], Length: 1}
		_, err := backend.Open(t.Context(), deletedRange)
		require.ErrorIs(t, err, blobstore.ErrNotFound, name)

		store.Stop()
		_, err = backend.Open(t.Context(), deletedRange)
		require.Error(t, err, name)
		require.NotErrorIs(t, err, blobstore.ErrNotFound, name)
		require.Error(t, backend.Delete(t.Context(), deletedRange.BlobID), name)
	}
}

func TestBlobsAreAccessibleToThoseWhoCanWriteTheDirectory(t *testing.T) {
	t.Parallel()
	for directoryMode, expectedMode := range map[os.FileMode]os.FileMode{0o755: 0o600, 0o775: 0o660, 0o777: 0o666} {
		store := harness.NewBlobDirectory(t)
		require.NoError(t, os.Chmod(store.Path, directoryMode))
		writeBlob(t, openBackend(t, store), []byte("content"), true)
		path := store.ListBlobs()[0]
		for path, expected := range map[string]os.FileMode{path: expectedMode, filepath.Dir(path): expectedMode | expectedMode&0o444>>2} {
			info, err := os.Stat(path)
			require.NoError(t, err)
			assert.Equal(t, expected, info.Mode().Perm(), path)
		}
	}
}
