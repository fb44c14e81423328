package diskspace

import "golang.org/x/sys/unix"

// getBlockSize returns the unit of stat's block counts, in bytes.
func getBlockSize(stat *unix.Statfs_t) int64 { return int64(stat.Bsize) }
