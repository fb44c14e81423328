package blobstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"workaholic/internal/config"
)

// startupTimeout is the longest that an unresponsive store delays the start of a role.
const startupTimeout = 3 * time.Second

// ErrMismatch means that a process is configured with another store than the one that its environment uses.
var ErrMismatch = errors.New("storage does not match the blob store of this environment")

// Binding is what Redis records about an environment's store.
type Binding struct {
	StoreID   string // "" if the environment has no store
	BlobCount int64  // the blobs that are referenced
	OtherRole string // a running role other than the caller, or ""
}

// isReplaceable reports whether the environment may change its store, as bind_blob_store.lua decides it.
func (b Binding) isReplaceable() bool {
	return b.OtherRole == "" && (b.StoreID == "" || b.BlobCount == 0)
}

// Registry is the part of the queue that a Verifier uses.
type Registry interface {
	// ReadBlobStoreBinding returns the binding, as the role roleName sees it.
	ReadBlobStoreBinding(ctx context.Context, roleName string) (Binding, error)
	// BindBlobStore makes storeID the store if it already is, or if expectedID is and may be replaced.
	// It then registers roleName, unless that is "", as running for the next 15 seconds.
	BindBlobStore(ctx context.Context, roleName, expectedID, storeID string) (isBound bool, err error)
	// UnregisterBlobStoreRole ends the registration of roleName.
	UnregisterBlobStoreRole(ctx context.Context, roleName string) error
	// ClaimBlobSweep reports whether the caller is to sweep the store, because none began within interval.
	ClaimBlobSweep(ctx context.Context, interval time.Duration) (bool, error)
	// DiscardUnknownBlobs schedules the deletion of those of blobIDs that are not referenced, if storeID is the store.
	DiscardUnknownBlobs(ctx context.Context, storeID string, blobIDs []string) error
}

// Verifier ensures that all processes of an environment use one store. A store is identified by a marker, whose ID
// Redis records. The marker is created before Redis names it, so a copy of a store is that store, and two processes
// that start concurrently need no lock. It is safe for concurrent use.
type Verifier struct {
	backend    Backend // nil if this process has no store
	registry   Registry
	config     *config.Config
	roleName   string                 // "" for a child of a boss, whose registration covers it
	verifiedID atomic.Pointer[string] // nil until the first successful verification

	cachedHealth healthCache
}

// NewVerifier returns the verifier of the store that cfg describes. It performs no I/O.
func NewVerifier(cfg *config.Config, registry Registry, roleName string) *Verifier {
	return &Verifier{backend: Open(cfg), registry: registry, config: cfg, roleName: roleName}
}

// VerifyAtStartup verifies the store, or makes it the environment's store if that may change. It returns only
// ErrMismatch, and only to a role: an unavailable store must not stop the jobs that do not need it.
func (v *Verifier) VerifyAtStartup(ctx context.Context) error {
	result := make(chan error, 1)
	go func() { result <- v.verify(context.WithoutCancel(ctx), true) }()
	select {
	case err := <-result:
		if v.roleName != "" && errors.Is(err, ErrMismatch) {
			return err
		}
	case <-ctx.Done():
	case <-time.After(startupTimeout):
	}
	return nil // Refresh repeats the verification, and its caller logs the error
}

// Refresh renews the role's registration. It accesses the store only if that is unverified, or Redis has lost its ID.
func (v *Verifier) Refresh(ctx context.Context) error {
	if storeID := v.verifiedID.Load(); storeID != nil {
		if isBound, err := v.registry.BindBlobStore(ctx, v.roleName, "", *storeID); isBound || err != nil {
			return err
		}
		return v.verify(ctx, false)
	}
	return v.verify(ctx, true)
}

// Unregister ends the role's registration, so that the store can change without waiting for its expiry.
func (v *Verifier) Unregister(ctx context.Context) {
	if err := v.registry.UnregisterBlobStoreRole(ctx, v.roleName); err != nil {
		slog.Debug("cannot unregister from the blob store", "error", err)
	}
}

// Check returns the error that verification at start-up would return or log. It changes nothing.
func (v *Verifier) Check(ctx context.Context) error {
	binding, markerIDs, err := v.readState(ctx)
	if err != nil || v.matches(binding, markerIDs) {
		return err
	}
	return v.checkReplacement(binding)
}

// verify records that this process has the environment's store. With mayReplace it can make it that store.
func (v *Verifier) verify(ctx context.Context, mayReplace bool) error {
	for {
		binding, markerIDs, err := v.readState(ctx)
		if err != nil {
			return err
		}
		var isBound bool
		switch {
		case v.matches(binding, markerIDs):
			isBound, err = v.bind(ctx, binding.StoreID, binding.StoreID)
		case mayReplace:
			isBound, err = v.replaceStore(ctx, binding, markerIDs)
		default:
			err = v.newMissingMarkerError(binding)
		}
		if isBound || err != nil { // otherwise another process has changed the binding
			return err
		}
	}
}

// readState reads the binding first, so that the markers include the one that it names.
func (v *Verifier) readState(ctx context.Context) (binding Binding, markerIDs []string, err error) {
	binding, err = v.registry.ReadBlobStoreBinding(ctx, v.roleName)
	if err == nil && v.backend != nil {
		markerIDs, err = v.backend.ListMarkers(ctx)
	}
	return binding, markerIDs, err
}

func (v *Verifier) matches(binding Binding, markerIDs []string) bool {
	return slices.Contains(markerIDs, binding.StoreID) || (v.backend == nil && binding.StoreID == "")
}

func (v *Verifier) bind(ctx context.Context, expectedID, storeID string) (isBound bool, err error) {
	isBound, err = v.registry.BindBlobStore(ctx, v.roleName, expectedID, storeID)
	if isBound {
		v.verifiedID.Store(&storeID)
		if v.roleName != "" && v.backend != nil && !v.wasVerifiedHere(storeID) {
			_ = os.WriteFile(v.getVerificationPath(), []byte(v.formatVerification(storeID)), 0o600) // state_dir may be read-only
		}
	}
	return isBound, err
}

// replaceStore makes this process's store that of the environment, in place of the one of binding.
func (v *Verifier) replaceStore(ctx context.Context, binding Binding, markerIDs []string) (isBound bool, err error) {
	if err := v.checkReplacement(binding); err != nil {
		return false, err
	}
	if v.backend == nil {
		return v.bind(ctx, binding.StoreID, "")
	}
	// A private Redis that has lost its data keeps its marker, so that a sweep deletes its old blobs.
	if index := slices.IndexFunc(markerIDs, v.wasVerifiedHere); index >= 0 && v.config.Redis.Private {
		return v.bind(ctx, binding.StoreID, markerIDs[index])
	}
	storeID := rand.Text()
	if err = v.backend.CreateMarker(ctx, storeID); err == nil {
		if isBound, err = v.bind(ctx, binding.StoreID, storeID); isBound || err != nil { // after an error, Redis may name it
			return isBound, err
		}
	}
	_ = v.backend.DeleteMarker(ctx, storeID) // the next sweep logs a marker that remains
	return false, err
}

// checkReplacement returns the reason why this process's store may not replace that of binding, or nil.
func (v *Verifier) checkReplacement(binding Binding) error {
	isDefaultStore := v.config.Storage == config.Storage{}
	switch {
	case binding.isReplaceable() && isDefaultStore:
		return nil
	case v.wasVerifiedHere(binding.StoreID): // it is unavailable, like a share that is not mounted
		return v.newMissingMarkerError(binding)
	case binding.isReplaceable():
		return nil
	}
	difference := "this role has no storage section"
	if binding.StoreID == "" {
		difference = "the environment runs without one"
	} else if v.backend != nil {
		difference = fmt.Sprintf("%s lacks its marker %s/%s", v.backend, markerDirectory, binding.StoreID)
	}
	if binding.OtherRole != "" {
		return fmt.Errorf("%w: %s, and the %s was running within the last 15 s; give every role the same storage section and the same store, "+
			"and stop all of them before you change it", ErrMismatch, difference, binding.OtherRole)
	}
	return fmt.Errorf("%w: %s, and tickets refer to %d blobs; configure the previous store, or copy all of it to the new one. "+
		"If it is lost, create %s/%s/%s in the new one as an empty file",
		ErrMismatch, difference, binding.BlobCount, v.config.Environment, markerDirectory, binding.StoreID)
}

func (v *Verifier) newMissingMarkerError(binding Binding) error {
	if v.backend == nil {
		return fmt.Errorf("%w: this role has no storage section; give every role the same one", ErrMismatch)
	}
	if binding.StoreID == "" {
		return fmt.Errorf("%s is not initialized yet; see the log of the boss", v.backend)
	}
	return fmt.Errorf("%s lacks the marker %s/%s; mount or restore the store, or if it is lost, create that marker as an empty file",
		v.backend, markerDirectory, binding.StoreID)
}

// wasVerifiedHere reports whether a role with this state_dir has found the marker storeID at the store's location.
// That distinguishes a store that is unavailable from a directory of the same name that this host does not share.
func (v *Verifier) wasVerifiedHere(storeID string) bool {
	content, err := os.ReadFile(v.getVerificationPath())
	return err == nil && v.backend != nil && string(content) == v.formatVerification(storeID)
}

func (v *Verifier) getVerificationPath() string {
	return filepath.Join(v.config.StateDir, v.config.Environment+".storage")
}

func (v *Verifier) formatVerification(storeID string) string {
	return fmt.Sprintf("%s %s %s\n", storeID, v.backend, v.config.Storage.Host)
}
