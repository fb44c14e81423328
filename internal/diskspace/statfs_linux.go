package diskspace

import "golang.org/x/sys/unix"

// getBlockSize returns the unit of stat's block counts, in bytes. On Linux, Bsize is only the preferred I/O size.
func getBlockSize(stat *unix.Statfs_t) int64 {
	return int64(stat.Frsize) //nolint:unconvert // it is an int32 on 32-bit platforms
}
