package queue

import (
	"cmp"
	"context"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
)

// maxConcurrentDeletes lets the cleanup keep up with many workers despite the latency of S3.
const maxConcurrentDeletes = 16

// ProcessBlobs deletes a bounded batch of the blobs that nothing refers to, and moves a few large results of finished
// tickets to the blob store. Call it when TimerResult.HasBlobWork is set, and again while hasMore is true.
// What fails becomes due again after some seconds.
func (q *Queue) ProcessBlobs(ctx context.Context) (hasMore bool, err error) {
	if q.blobs == nil {
		return false, errNoBlobStore
	}
	reply, err := q.runScript(ctx, "take_blob_work")
	reader := newReplyReader(reply)
	blobIDs, ticketIDs := reader.readArray(), reader.readArray()
	hasWork := blobIDs.hasNext() || ticketIDs.hasNext()
	deletedIDs, deleteErr := q.deleteBlobs(ctx, blobIDs)
	err = cmp.Or(err, deleteErr)
	var moveErr error
	if len(deletedIDs) > 0 {
		_, ackErr := q.runScript(ctx, "ack_deleted_blobs", deletedIDs...)
		err = cmp.Or(err, ackErr)
	}
	for ticketIDs.hasNext() && moveErr == nil {
		moveErr = q.moveFinishedResult(ctx, uuid.UUID(ticketIDs.readBytes()))
	}
	err = cmp.Or(err, moveErr)
	return hasWork && err == nil, err
}

// deleteBlobs deletes blobs from the store, and returns the IDs of those that it deleted, and the first error.
func (q *Queue) deleteBlobs(ctx context.Context, blobIDs *replyReader) (deletedIDs []any, err error) {
	var mutex sync.Mutex
	var group errgroup.Group
	group.SetLimit(maxConcurrentDeletes)
	for blobIDs.hasNext() && ctx.Err() == nil {
		blobID := blobIDs.readString()
		group.Go(func() error {
			if err := q.blobs.Delete(ctx, blobID); err != nil {
				return newStorageError(err)
			}
			mutex.Lock()
			defer mutex.Unlock()
			deletedIDs = append(deletedIDs, blobID)
			return nil
		})
	}
	err = group.Wait()
	return deletedIDs, err
}
