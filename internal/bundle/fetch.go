package bundle

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"

	"github.com/dustin/go-humanize"

	"workaholic/internal/osutil"
)

// fetchRevision downloads rev into entryDir and makes it the latest revision. It skips the download
// if another worker completed it while this one waited for the entry's lock.
func (c *Cache) fetchRevision(ctx context.Context, entryDir, key string, rev revision, checksum string) (*Unpacked, error) {
	entryLock, err := lockEntry(ctx, entryDir)
	if err != nil {
		return nil, err
	}
	defer entryLock.Close()

	stagingDir := filepath.Join(entryDir, stagingDirName)
	osutil.RemoveTempDir(stagingDir)
	defer osutil.RemoveTempDir(stagingDir)

	revisionDir := filepath.Join(entryDir, rev.getDirName())
	if _, err := os.Stat(revisionDir); err != nil {
		if err := c.stageRevision(ctx, stagingDir, key, rev, checksum); err != nil {
			return nil, err
		}
		if err := os.Rename(stagingDir, revisionDir); err != nil {
			return nil, err
		}
		slog.Info("fetched a bundle", "bundle", key, "size", humanize.IBytes(uint64(rev.size)))
	}

	latestLink := filepath.Join(entryDir, latestLinkName)
	_ = os.Remove(latestLink)
	if err := os.Symlink(filepath.Base(revisionDir), latestLink); err != nil {
		return nil, err
	}
	unpacked := acquireRevision(revisionDir)
	if unpacked == nil {
		return nil, fmt.Errorf("cannot lock %s", revisionDir)
	}
	c.evict(entryDir, 0) // other workers may have added revisions concurrently
	return unpacked, nil
}

// stageRevision downloads, verifies and unpacks rev into stagingDir.
func (c *Cache) stageRevision(ctx context.Context, stagingDir, key string, rev revision, expectedChecksum string) error {
	if err := c.checkCapacity(rev.size); err != nil {
		return err
	}
	if err := os.Mkdir(stagingDir, 0o700); err != nil {
		return err
	}
	zipFile, err := os.Create(filepath.Join(stagingDir, "zip"))
	if err != nil {
		return err
	}
	defer zipFile.Close()
	_ = os.Remove(zipFile.Name()) // an unlinked file is freed even if this process is killed

	checksum, err := c.store.download(ctx, key, rev, zipFile)
	if err != nil {
		return err
	}
	if expectedChecksum != "" && checksum != expectedChecksum {
		return fmt.Errorf("its checksum is %s, not the sha256 in the worklist; upload the right zip, or change sha256", checksum)
	}
	archive, err := inspectArchive(zipFile, rev.size)
	if err != nil {
		return err
	}
	if err := c.checkCapacity(archive.diskBytes); err != nil {
		return err
	}

	c.evict(filepath.Dir(stagingDir), archive.diskBytes)
	if err := unpackArchive(ctx, archive.Reader, filepath.Join(stagingDir, filesDirName)); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(stagingDir, sizeFileName), strconv.AppendInt(nil, archive.diskBytes, 10), 0o600); err != nil {
		return err
	}
	// Without a sync before the rename, a power failure could leave a revision of empty files.
	return osutil.SyncFileSystem(zipFile)
}

// checkCapacity returns an error if requiredBytes exceeds the size of the whole cache.
func (c *Cache) checkCapacity(requiredBytes int64) error {
	if requiredBytes > c.maxBytes {
		return fmt.Errorf("it needs %s, more than the whole cache; raise bundles.cache_size", humanize.IBytes(uint64(requiredBytes)))
	}
	return nil
}
