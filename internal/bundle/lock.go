package bundle

import (
	"context"
	"os"
	"syscall"
	"time"

	"workaholic/internal/osutil"
	"workaholic/internal/retry"
)

const lockPollInterval = 20 * time.Millisecond

// tryLockDir locks dir without blocking; mode is syscall.LOCK_SH or syscall.LOCK_EX. Closing the
// returned file releases the lock. It returns nil if a conflicting lock is held or dir was removed.
func tryLockDir(dir string, mode int) *os.File {
	file, err := os.Open(dir)
	if err != nil {
		return nil
	}
	err = syscall.Flock(int(file.Fd()), mode|syscall.LOCK_NB)
	if err != nil || !osutil.IsFileAtPath(file, dir) {
		_ = file.Close()
		return nil
	}
	return file
}

// lockEntry waits for the exclusive lock on entryDir. It creates the directory before each attempt,
// because the lock's previous owner may have removed it.
func lockEntry(ctx context.Context, entryDir string) (*os.File, error) {
	for {
		if err := os.MkdirAll(entryDir, 0o700); err != nil {
			return nil, err
		}
		if lock := tryLockDir(entryDir, syscall.LOCK_EX); lock != nil {
			return lock, nil
		}
		if !retry.Sleep(ctx, lockPollInterval) {
			return nil, ctx.Err()
		}
	}
}
