package blobstore

import (
	"context"
	"errors"
	"io"

	"workaholic/internal/ticket"
)

// verifiedStore is a Store that uses a backend only if that has the marker that Redis names.
type verifiedStore struct{ verifier *Verifier }

// GetStore returns the verified store, or nil if there is none.
func (v *Verifier) GetStore() Store {
	if v.backend == nil {
		return nil
	}
	return verifiedStore{v}
}

func (s verifiedStore) verifyOnce(ctx context.Context) error {
	if s.verifier.verifiedID.Load() != nil {
		return nil
	}
	return s.verifier.verify(ctx, false)
}

func (s verifiedStore) Create(ctx context.Context, blobID string) (Writer, error) {
	if err := s.verifyOnce(ctx); err != nil {
		return nil, err
	}
	return s.verifier.backend.Create(ctx, blobID)
}

// Open needs no verification for a blob that exists, since IDs are unique. ErrNotFound is permanent, so it always has one.
func (s verifiedStore) Open(ctx context.Context, blobRange ticket.BlobRange) (io.ReadCloser, error) {
	reader, err := s.verifier.backend.Open(ctx, blobRange)
	if errors.Is(err, ErrNotFound) {
		if err := s.verifier.verify(ctx, false); err != nil {
			return nil, err
		}
	}
	return reader, err
}

func (s verifiedStore) Delete(ctx context.Context, blobID string) error {
	if err := s.verifyOnce(ctx); err != nil {
		return err
	}
	return s.verifier.backend.Delete(ctx, blobID)
}
