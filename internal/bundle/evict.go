package bundle

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"workaholic/internal/osutil"
)

// cachedRevision describes a revision directory.
type cachedRevision struct {
	dir        string
	diskBytes  int64
	lastUsedAt time.Time
}

// evict removes the least recently used revisions until additionalBytes more fit in the cache, skipping
// those in use. It also removes abandoned staging directories. The caller holds the lock on lockedEntryDir.
func (c *Cache) evict(lockedEntryDir string, additionalBytes int64) {
	var revisions []cachedRevision
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		entryDir := filepath.Join(c.dir, entry.Name())
		if entryDir != lockedEntryDir {
			cleanEntry(entryDir, func() { osutil.RemoveTempDir(filepath.Join(entryDir, stagingDirName)) })
		}
		revisions = append(revisions, listRevisions(entryDir)...)
	}

	totalBytes := additionalBytes
	for _, revision := range revisions {
		totalBytes += revision.diskBytes
	}
	slices.SortFunc(revisions, func(a, b cachedRevision) int { return a.lastUsedAt.Compare(b.lastUsedAt) })
	for _, revision := range revisions {
		if totalBytes <= c.maxBytes {
			return
		}
		removed := false
		if entryDir := filepath.Dir(revision.dir); entryDir == lockedEntryDir {
			removed = tryRemoveRevision(revision.dir)
		} else {
			cleanEntry(entryDir, func() { removed = tryRemoveRevision(revision.dir) })
		}
		if removed {
			totalBytes -= revision.diskBytes
		}
	}
}

func listRevisions(entryDir string) []cachedRevision {
	var revisions []cachedRevision
	children, _ := os.ReadDir(entryDir)
	for _, child := range children {
		info, err := child.Info()
		if err != nil || !child.IsDir() || child.Name() == stagingDirName {
			continue
		}
		dir := filepath.Join(entryDir, child.Name())
		sizeText, _ := os.ReadFile(filepath.Join(dir, sizeFileName))
		diskBytes, _ := strconv.ParseInt(string(sizeText), 10, 64)
		revisions = append(revisions, cachedRevision{dir: dir, diskBytes: diskBytes, lastUsedAt: info.ModTime()})
	}
	return revisions
}

// cleanEntry calls cleanup with the lock on entryDir, then removes entryDir if it has no revisions.
// It does nothing if another worker holds the lock.
func cleanEntry(entryDir string, cleanup func()) {
	lock := tryLockDir(entryDir, syscall.LOCK_EX)
	if lock == nil {
		return
	}
	defer lock.Close()
	cleanup()
	if len(listRevisions(entryDir)) == 0 {
		osutil.RemoveTempDir(entryDir)
	}
}

// tryRemoveRevision removes revisionDir unless a job uses it, and reports whether it did. The directory
// is first moved into the staging directory, so that a killed process leaves no partial revision.
func tryRemoveRevision(revisionDir string) bool {
	lock := tryLockDir(revisionDir, syscall.LOCK_EX)
	if lock == nil {
		return false
	}
	defer lock.Close()
	stagingDir := filepath.Join(filepath.Dir(revisionDir), stagingDirName)
	if err := os.MkdirAll(stagingDir, 0o700); err != nil {
		return false
	}
	evictedDir := filepath.Join(stagingDir, "evicted")
	if err := os.Rename(revisionDir, evictedDir); err != nil {
		return false
	}
	osutil.RemoveTempDir(evictedDir)
	return true
}
