// Package maintenance implements the background services that the boss and the front share,
// one per file. Any number of processes may run the same service concurrently.
package maintenance

import (
	"context"
	"sync"
	"time"

	"workaholic/internal/history"
	"workaholic/internal/queue"
)

// Run runs the timer service, the blob cleaner, the blob store, memory and disk monitors and, if store is not nil, the history writer and
// the history pruner. It returns once ctx is done and all of them have stopped. A Publisher is run
// separately, because a thin boss has one but has no access to Redis.
func Run(ctx context.Context, jobQueue *queue.Queue, store *history.Store) {
	var services sync.WaitGroup
	if store != nil {
		services.Go(func() { (&historyWriter{queue: jobQueue, store: store}).run(ctx) })
		services.Go(func() { historyPruner{store: store}.run(ctx) })
	}
	services.Go(func() { memoryMonitor{queue: jobQueue}.run(ctx) })
	if jobQueue.IsPrivate() {
		services.Go(func() { (&diskMonitor{queue: jobQueue}).run(ctx) })
	}
	if verifier := jobQueue.GetBlobVerifier(); verifier != nil {
		services.Go(func() { blobStoreMonitor{verifier: verifier}.run(ctx) })
	}
	blobs := newBlobCleaner(jobQueue)
	services.Go(func() { blobs.run(ctx) })
	timerService{queue: jobQueue, blobs: blobs}.run(ctx)
	services.Wait()
}

// runWithTimeout calls fn, and returns within timeout even if fn does not. It ignores the cancellation of ctx.
func runWithTimeout(ctx context.Context, timeout time.Duration, fn func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	go func() { // a read from an unresponsive Redis outlasts ctx
		defer cancel()
		fn(ctx)
	}()
	<-ctx.Done()
}
