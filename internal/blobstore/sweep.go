package blobstore

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const (
	// SweepInterval is the time between two sweeps of a store.
	SweepInterval  = 24 * time.Hour
	sweepBatchSize = 1000
)

// Sweep schedules the deletion of the blobs that Redis does not know, as after its restore from a backup. A blob is
// registered before its first byte, so this is safe during uploads. With a shared Redis, one role sweeps in each
// SweepInterval. It does nothing without a verified store.
func (v *Verifier) Sweep(ctx context.Context) error {
	storeID := v.verifiedID.Load()
	if storeID == nil || v.backend == nil {
		return nil
	}
	if !v.config.Redis.Private {
		if isClaimed, err := v.registry.ClaimBlobSweep(ctx, SweepInterval); !isClaimed {
			return err
		}
	}
	var batch []string
	err := v.backend.ListBlobs(ctx, func(blobID string) (err error) {
		if batch = append(batch, blobID); len(batch) == sweepBatchSize {
			batch, err = nil, v.sweepBatch(ctx, *storeID, batch)
		}
		return err
	})
	if err != nil || len(batch) == 0 {
		return err
	}
	return v.sweepBatch(ctx, *storeID, batch)
}

// sweepBatch fails if another Redis may own some of blobIDs. Its marker is older than its blobs, and so is listed here.
func (v *Verifier) sweepBatch(ctx context.Context, storeID string, blobIDs []string) error {
	markerIDs, err := v.backend.ListMarkers(ctx)
	if err != nil {
		return err
	}
	if index := slices.IndexFunc(markerIDs, func(id string) bool { return id != storeID }); index >= 0 {
		return fmt.Errorf("%s also has the marker %s/%s of another Redis; delete it if that Redis no longer uses the store",
			v.backend, markerDirectory, markerIDs[index])
	}
	return v.registry.DiscardUnknownBlobs(ctx, storeID, blobIDs)
}
