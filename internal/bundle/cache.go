package bundle

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"workaholic/internal/config"
	"workaholic/internal/s3client"
)

const (
	// revalidationTimeout limits the request that checks whether a cached bundle is current.
	revalidationTimeout = 2 * time.Second
	// revalidationBackoff is how long cached bundles are used unchecked after that request fails.
	revalidationBackoff = 10 * time.Second
)

// Names in the cache directory. See Cache for the layout.
const (
	stagingDirName = "part"
	latestLinkName = "latest"
	filesDirName   = "files"
	sizeFileName   = "size"
)

// Cache holds a host's unpacked bundles. Worker processes share it through flock(2) on its directories:
//
//	<entry>/         one per object key and checksum; locked exclusively during a download or an eviction
//	  part/          the staging directory of a download that is running or was killed
//	  latest         a symbolic link to the most recently downloaded revision; removed when the store refuses the zip
//	  <revision>/    each job that uses it holds a shared lock
//	    files/       the unpacked zip
//	    size         its disk usage in bytes
//
// A Cache is not safe for concurrent use.
type Cache struct {
	store           *Store
	dir             string
	maxBytes        int64
	revalidateAfter time.Time
}

// Unpacked is a cached bundle that is neither modified nor evicted until Release.
type Unpacked struct {
	// Dir is the directory that contains the bundle's files.
	Dir string

	lock *os.File
}

// Release allows the cache to evict the bundle.
func (u *Unpacked) Release() { _ = u.lock.Close() }

// NewCache returns the cache in cfg.StateDir. It does not create the directory.
func NewCache(cfg *config.Config) (*Cache, error) {
	store, err := NewStore(cfg.Bundles)
	if err != nil {
		return nil, err
	}
	return &Cache{store: store, dir: filepath.Join(cfg.StateDir, "bundles"), maxBytes: cfg.Bundles.CacheSize}, nil
}

// Open returns a bundle, and downloads it if necessary. If checksum is empty, the result is the store's
// current revision. Otherwise it is the zip with that SHA-256, and a cached copy is not revalidated.
func (c *Cache) Open(ctx context.Context, name, version, checksum string) (*Unpacked, error) {
	key := c.store.GetObjectKey(name, version)
	unpacked, err := c.openEntry(ctx, key, checksum)
	if err != nil {
		return nil, newFetchError(key, err)
	}
	return unpacked, nil
}

func (c *Cache) openEntry(ctx context.Context, key, checksum string) (*Unpacked, error) {
	entryName := filepath.Base(key) + "-" + computeDigest(c.store.config.Host, c.store.config.Bucket, key, checksum)
	entryDir := filepath.Join(c.dir, entryName)
	cached := acquireRevision(filepath.Join(entryDir, latestLinkName))
	if cached == nil {
		current, err := c.store.getRevision(ctx, key)
		if err != nil {
			return nil, err
		}
		return c.fetchRevision(ctx, entryDir, key, current, checksum)
	}
	if checksum != "" || time.Now().Before(c.revalidateAfter) {
		return cached, nil
	}

	c.store.client.RefreshCredentials(ctx) // a slow lookup must not count as an outage of the store
	revalidationCtx, cancel := context.WithTimeout(ctx, revalidationTimeout)
	defer cancel()
	current, err := c.store.getRevision(revalidationCtx, key)
	switch {
	case err == nil && filepath.Base(filepath.Dir(cached.Dir)) == current.getDirName():
		return cached, nil
	case err == nil:
		cached.Release()
		return c.fetchRevision(ctx, entryDir, key, current, checksum)
	case ctx.Err() != nil:
		cached.Release()
		return nil, err
	case !errors.Is(err, s3client.ErrUnavailable):
		// Without the link, no worker runs the bundle unchecked during a later outage.
		_ = os.Remove(filepath.Join(entryDir, latestLinkName))
		cached.Release()
		return nil, err
	default:
		slog.Warn("running the cached bundle unchecked", "bundle", key, "error", err)
		c.revalidateAfter = time.Now().Add(revalidationBackoff)
		return cached, nil
	}
}

// acquireRevision takes a shared lock on the revision at path, which may be a symbolic link.
// It returns nil if the revision does not exist or is being evicted.
func acquireRevision(path string) *Unpacked {
	revisionDir, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil
	}
	lock := tryLockDir(revisionDir, syscall.LOCK_SH)
	if lock == nil {
		return nil
	}
	_ = os.Chtimes(revisionDir, time.Time{}, time.Now()) // eviction uses the modification time as the time of last use
	return &Unpacked{Dir: filepath.Join(revisionDir, filesDirName), lock: lock}
}

func (r revision) getDirName() string { return computeDigest(r.etag, r.size, r.modifiedAt.Unix()) }

// computeDigest returns a short hash of values, for use in a directory name.
func computeDigest(values ...any) string {
	const digestBytes = 8
	hash := sha256.Sum256(fmt.Appendln(nil, values...))
	return hex.EncodeToString(hash[:digestBytes])
}
