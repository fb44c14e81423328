package queue

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"workaholic/internal/blobstore"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

func TestFilesOfABatchLastUntilItsLastTicketIsDeleted(t *testing.T) {
	f := newBlobFixture(t, worklist.Policy{})
	upload, err := f.CreateUpload(t.Context())
	require.NoError(t, err)
	files, err := blobstore.NewFileSetWriter(upload.BlobID, upload, 1).Commit()
	require.NoError(t, err)
	f.publishTasks(map[string]*worklist.Definition{"a": {Files: &worklist.Files{MaxBytes: 1}}})
	jobs := []ticket.Submission{{ID: uuid.New(), Task: "a", Files: &files}, {ID: uuid.New(), Task: "a", Files: &files}}
	require.NoError(t, f.Submit(t.Context(), jobs))
	upload.Close()
	f.runTimers()

	_, err = f.runScript(t.Context(), "update_upload", upload.BlobID, "begin") // a copy that the network delayed
	require.NoError(t, err)
	f.setClockWithoutOutage(1)
	f.runTimers()
	for _, job := range jobs {
		require.Equal(t, 1, f.countBlobs())
		require.NoError(t, f.Delete(t.Context(), job.ID))
	}
	require.Equal(t, 0, f.countBlobs())
}

// observedStore calls afterDelete after each deletion.
type observedStore struct {
	blobstore.Store
	afterDelete func()
}

func (s observedStore) Delete(ctx context.Context, blobID string) error {
	defer s.afterDelete()
	return s.Store.Delete(ctx, blobID)
}

func TestExpiredUploadThatCommitsDuringItsDeletionIsDeletedAgain(t *testing.T) {
	f := newBlobFixture(t, worklist.Policy{})
	upload, err := f.CreateUpload(t.Context())
	require.NoError(t, err)
	upload.stopRenewing()
	f.runTimers() // the first call counts as the end of an outage
	f.setClockWithoutOutage(1)
	f.runTimers()

	store := f.blobs
	f.SetBlobStore(observedStore{store, func() {
		require.NoError(t, os.WriteFile(filepath.Join(f.directory, upload.BlobID[:2], upload.BlobID), nil, 0o600))
		upload.Close()
	}})
	require.Equal(t, 1, f.countBlobs())
	f.SetBlobStore(store)
	require.Equal(t, 0, f.countBlobs())
}
