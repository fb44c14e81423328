package queue

import (
	"context"
	"time"

	"github.com/gomodule/redigo/redis"

	"workaholic/internal/blobstore"
	"workaholic/internal/config"
)

// UseBlobStore is SetBlobStore with the store that cfg describes, if any. WaitForServer then verifies that it is the
// environment's store. roleName describes this process to other roles, and is "" for a child of a boss.
func (q *Queue) UseBlobStore(cfg *config.Config, roleName string) {
	q.blobVerifier = blobstore.NewVerifier(cfg, q, roleName)
	q.SetBlobStore(q.blobVerifier.GetStore())
}

// GetBlobVerifier returns nil before UseBlobStore.
func (q *Queue) GetBlobVerifier() *blobstore.Verifier { return q.blobVerifier }

// ReadBlobStoreBinding implements blobstore.Registry.
func (q *Queue) ReadBlobStoreBinding(ctx context.Context, roleName string) (blobstore.Binding, error) {
	reply, err := q.runScript(ctx, "read_blob_store", roleName)
	reader := newReplyReader(reply)
	return blobstore.Binding{StoreID: reader.readString(), BlobCount: reader.readInt64(), OtherRole: reader.readString()}, err
}

// BindBlobStore implements blobstore.Registry.
func (q *Queue) BindBlobStore(ctx context.Context, roleName, expectedID, storeID string) (bool, error) {
	return redis.Bool(q.runScript(ctx, "bind_blob_store", roleName, expectedID, storeID))
}

// UnregisterBlobStoreRole implements blobstore.Registry.
func (q *Queue) UnregisterBlobStoreRole(ctx context.Context, roleName string) error {
	_, err := q.runScript(ctx, "unregister_blob_store_role", roleName)
	return err
}

// ClaimBlobSweep implements blobstore.Registry.
func (q *Queue) ClaimBlobSweep(ctx context.Context, interval time.Duration) (bool, error) {
	return redis.Bool(q.runScript(ctx, "claim_blob_sweep", interval.Milliseconds()))
}

// DiscardUnknownBlobs implements blobstore.Registry.
func (q *Queue) DiscardUnknownBlobs(ctx context.Context, storeID string, blobIDs []string) error {
	_, err := q.runScript(ctx, "discard_unknown_blobs", redis.Args{storeID}.AddFlat(blobIDs)...)
	return err
}
