// Package blobstore stores immutable byte strings outside Redis. It knows nothing of who refers to them:
// the queue counts the references, and decides when a blob is deleted.
package blobstore

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"workaholic/internal/config"
	"workaholic/internal/ticket"
)

// ErrNotFound means that the store is available, and does not have the blob.
var ErrNotFound = errors.New("the blob store does not have it")

// Store is a blob store. It is safe for concurrent use.
type Store interface {
	// Create begins a blob whose ID was never used. If it is not committed, Delete must remove what remains.
	Create(ctx context.Context, blobID string) (Writer, error)
	// Open returns a reader of a part of a committed blob, or ErrNotFound.
	Open(ctx context.Context, blobRange ticket.BlobRange) (io.ReadCloser, error)
	// Delete removes a blob, committed or not. A missing blob is no error.
	Delete(ctx context.Context, blobID string) error
}

// Backend is a Store with the operations that identify it and enumerate it. A marker is an empty object
// whose name is a store ID (see Verifier).
type Backend interface {
	Store
	// String returns the store's location. It contains no secret.
	String() string
	// CreateMarker initializes the store if necessary, and durably adds a marker.
	CreateMarker(ctx context.Context, storeID string) error
	// DeleteMarker removes a marker.
	DeleteMarker(ctx context.Context, storeID string) error
	// ListMarkers returns the IDs of the markers. A store that is not initialized has none.
	ListMarkers(ctx context.Context) ([]string, error)
	// ListBlobs calls visit with the ID of each blob, committed or not, until it returns an error.
	ListBlobs(ctx context.Context, visit func(blobID string) error) error
	// Probe verifies that this process has the access that it needs. It changes nothing.
	Probe(ctx context.Context) error
}

// markerDirectory contains the markers, relative to the root of a store.
const markerDirectory = "markers"

// isGeneratedID reports whether name has the form of a blob ID or a store ID, which come from rand.Text.
func isGeneratedID(name string) bool {
	const minLength = 26
	return len(name) >= minLength && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == ""
}

// Writer writes one blob, in bounded memory.
type Writer interface {
	io.Writer
	// Commit ends the blob, and returns once it is durable.
	Commit() error
	// Close releases the writer's resources. It must be called, with or without Commit.
	Close()
}

// Open returns the store of cfg's environment, or nil if there is none. It performs no I/O.
func Open(cfg *config.Config) Backend {
	switch {
	case !cfg.HasBlobStore():
		return nil
	case cfg.Storage.Bucket != "":
		return newBucket(cfg.Storage.S3, cfg.Environment, s3IdleTimeout)
	default:
		parent := cmp.Or(cfg.Storage.Directory, filepath.Join(cfg.StateDir, "blobs"))
		return Directory{Path: filepath.Join(parent, cfg.Environment), redis: cfg.Redis}
	}
}
