package maintenance

import (
	"context"
	"log/slog"
	"time"

	"workaholic/internal/blobstore"
	"workaholic/internal/logging"
	"workaholic/internal/redisconn"
	"workaholic/internal/retry"
)

const (
	// blobStoreRefreshInterval is a third of ROLE_TTL in bind_blob_store.lua.
	blobStoreRefreshInterval = 5 * time.Second
	blobStoreRetryInterval   = time.Second
)

// blobStoreMonitor keeps a role registered as a user of the blob store, verifies a store that was unavailable
// at start-up, and sweeps the store for blobs that Redis does not know.
type blobStoreMonitor struct{ verifier *blobstore.Verifier }

func (m blobStoreMonitor) run(ctx context.Context) {
	failures := logging.FailureLogger{Operation: "verify the blob store"}
	isSweeping := false
	for ctx.Err() == nil {
		err := m.verifier.Refresh(ctx)
		if ctx.Err() == nil && !redisconn.IsUnavailable(err) { // the timer service reports an outage of Redis
			failures.Record(err)
		}
		if err != nil {
			retry.Sleep(ctx, blobStoreRetryInterval)
			continue
		}
		if !isSweeping {
			isSweeping = true
			go m.runSweeps(ctx)
		}
		retry.Sleep(ctx, blobStoreRefreshInterval)
	}
	UnregisterRole(ctx, m.verifier)
}

func (m blobStoreMonitor) runSweeps(ctx context.Context) {
	for ctx.Err() == nil {
		if err := m.verifier.Sweep(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("cannot sweep the blob store for unknown blobs", "error", err)
		}
		retry.Sleep(ctx, blobstore.SweepInterval)
	}
}

// UnregisterRole tells Redis that this role no longer uses the blob store, as Run does before it returns.
// verifier may be nil. It ignores the cancellation of ctx, and returns within unpublishTimeout.
func UnregisterRole(ctx context.Context, verifier *blobstore.Verifier) {
	if verifier != nil {
		runWithTimeout(ctx, unpublishTimeout, verifier.Unregister)
	}
}
