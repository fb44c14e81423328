package maintenance

import (
	"context"

	"workaholic/internal/logging"
	"workaholic/internal/queue"
	"workaholic/internal/retry"
)

// blobCleaner deletes the blobs that nothing refers to, and moves the large results that finished tickets
// still have in Redis. It is apart from timerService, so that a slow store delays no deadline.
type blobCleaner struct {
	queue *queue.Queue
	due   chan struct{}
}

func newBlobCleaner(jobQueue *queue.Queue) blobCleaner {
	return blobCleaner{queue: jobQueue, due: make(chan struct{}, 1)}
}

// notify makes run process the work that is due. It never blocks.
func (c blobCleaner) notify() { retry.Notify(c.due) }

func (c blobCleaner) run(ctx context.Context) {
	failures := logging.FailureLogger{Operation: "clean up the blob store"}
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.due:
		}
		hasMore, err := c.queue.ProcessBlobs(ctx)
		if ctx.Err() == nil {
			failures.Record(err)
		}
		if hasMore {
			c.notify()
		}
	}
}
