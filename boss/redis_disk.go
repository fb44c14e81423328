package boss

import (
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"workaholic/internal/config"
	"workaholic/internal/diskspace"
	"workaholic/internal/ipc"
	"workaholic/internal/retry"
)

const (
	reserveFileName = "reserve" // beside the data of the private Redis

	// reserveDivisor makes the reserve file a sixteenth of the headroom, and so at most 4 MiB.
	reserveDivisor       = 16
	reserveCheckInterval = 5 * time.Second

	diskPollInterval = 100 * time.Millisecond
)

// waitForDiskSpace returns once the disk is not full or ctx is done. On a full disk, Redis would
// start, and exit at one of its first writes.
func (r *privateRedis) waitForDiskSpace(ctx context.Context) {
	for ctx.Err() == nil && diskspace.Measure(r.config.Redis).IsFull() {
		retry.Sleep(ctx, diskPollInterval)
	}
}

// removeIncompleteRewrites removes the temporary files of the rewrites that a crash interrupted, which Redis
// never removes. The caller must hold the lock on dataDir.
func removeIncompleteRewrites(dataDir string) {
	entries, _ := os.ReadDir(dataDir)
	for _, entry := range entries {
		if isMatch, _ := filepath.Match("temp-rewriteaof-*.aof", entry.Name()); isMatch {
			_ = os.Remove(filepath.Join(dataDir, entry.Name()))
		}
	}
}

// maintainReserveFile keeps the reserve file in place until the boss stops or ctx is done. A stop removes the
// file, so that Redis can store the results of the last jobs even if another program has filled the disk.
// The stop of any boss that shares the Redis does so, which is why the file is checked periodically.
func (b *boss) maintainReserveFile(ctx context.Context) {
	settings := b.options.Config.Redis
	defer removeReserveFile(settings)
	for ; ctx.Err() == nil; retry.Sleep(ctx, reserveCheckInterval) {
		b.withLock(func() {
			if b.stopMode == ipc.StopNone {
				createReserveFile(settings)
			}
		})
	}
}

// createReserveFile does nothing if the file exists, or if it would take space from the headroom.
func createReserveFile(settings config.Redis) {
	usage := diskspace.Measure(settings)
	byteCount := usage.GetHeadroom() / reserveDivisor
	if byteCount <= 0 || !usage.HasFree(usage.GetHeadroom()+byteCount) {
		return
	}
	file, err := os.OpenFile(getReserveFilePath(settings), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	// Random bytes take their full size on a file system that compresses.
	if _, err := io.CopyN(file, rand.Reader, byteCount); err != nil {
		slog.Warn("cannot write the reserve file", "error", err)
		removeReserveFile(settings)
	}
}

// removeReserveFile does nothing unless settings are those of the private Redis.
func removeReserveFile(settings config.Redis) {
	if settings.Private {
		_ = os.Remove(getReserveFilePath(settings))
	}
}

func getReserveFilePath(settings config.Redis) string {
	return filepath.Join(filepath.Dir(settings.Socket), reserveFileName)
}
