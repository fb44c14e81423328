// Package diskspace measures the file system of the private Redis, and defines how much free space each
// operation needs. Redis exits when a write to its append-only file fails, so operations stop before that:
// first new jobs, then claims, and last the results of running jobs.
package diskspace

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"workaholic/internal/apierror"
	"workaholic/internal/config"
)

const (
	// MinBytes is the free space below which the file system counts as full, and Redis is not restarted.
	MinBytes = 256 << 10

	maxHeadroomBytes = 64 << 20
	headroomDivisor  = 4 // the headroom is at most this fraction of a small file system

	maxWarningMarginBytes = 1 << 30
	warningMarginDivisor  = 10 // the margin is at most this fraction of a small file system
)

// Usage is one measurement of a file system. Without TotalBytes it is unknown, and has space for everything.
type Usage struct {
	StateDir   string
	FreeBytes  int64 // available to an unprivileged user
	TotalBytes int64
}

// Measure returns the usage of the file system that holds the data of the private Redis. It returns
// an unknown Usage for any other Redis, and if the file system does not report its size.
func Measure(settings config.Redis) Usage {
	if !settings.Private {
		return Usage{}
	}
	dataDir := filepath.Dir(settings.Socket)
	usage := MeasureDirectory(dataDir)
	usage.StateDir = filepath.Dir(dataDir)
	return usage
}

// MeasureDirectory returns the usage of the file system that holds path, without StateDir.
func MeasureDirectory(path string) Usage {
	var stat unix.Statfs_t
	if err := unix.Statfs(path, &stat); err != nil {
		return Usage{}
	}
	blockSize := getBlockSize(&stat)
	return Usage{FreeBytes: int64(stat.Bavail) * blockSize, TotalBytes: int64(stat.Blocks) * blockSize}
}

// HasFree reports whether at least byteCount bytes are free.
func (u Usage) HasFree(byteCount int64) bool { return u.TotalBytes <= 0 || u.FreeBytes >= byteCount }

// IsFull reports whether less than MinBytes are free.
func (u Usage) IsFull() bool { return !u.HasFree(MinBytes) }

// IsNearlyFull reports whether the free space is within the warning margin of requiredBytes, or below it.
func (u Usage) IsNearlyFull(requiredBytes int64) bool {
	return !u.HasFree(requiredBytes + min(maxWarningMarginBytes, u.TotalBytes/warningMarginDivisor))
}

// GetHeadroom returns the bytes that new jobs must leave free, for the results of accepted jobs.
func (u Usage) GetHeadroom() int64 { return min(maxHeadroomBytes, u.TotalBytes/headroomDivisor) }

// GetClaimThreshold returns the free bytes that starting a job requires.
func (u Usage) GetClaimThreshold() int64 { return u.GetHeadroom() / 2 }

// DescribeShortage states that operation, a noun phrase, needs requiredBytes, and the remedy.
func (u Usage) DescribeShortage(operation string, requiredBytes int64) string {
	return fmt.Sprintf("the disk of state_dir %s has %s free, and %s needs %s; free space on that disk",
		u.StateDir, humanize.IBytes(uint64(u.FreeBytes)), operation, humanize.IBytes(uint64(requiredBytes)))
}

// NewError returns an API error with the message of DescribeShortage, for which IsShortage is true.
func (u Usage) NewError(code apierror.Code, operation string, requiredBytes int64) error {
	return shortageError{apierror.New(code, "%s", u.DescribeShortage(operation, requiredBytes))}
}

// CheckFull returns an apierror.RedisUnavailable error if the file system is full.
func (u Usage) CheckFull() error {
	if !u.IsFull() {
		return nil
	}
	return u.NewError(apierror.RedisUnavailable, "the private Redis", MinBytes)
}

// IsShortage reports whether err is caused by a lack of disk space.
func IsShortage(err error) bool {
	_, isShortage := errors.AsType[shortageError](err)
	return isShortage
}

type shortageError struct{ error }

func (e shortageError) Unwrap() error { return e.error }

// GetBlobThreshold returns the free bytes that a write to a blob store on the same file system must leave to Redis.
// It is below the claim threshold, so that running jobs can store their results.
func (u Usage) GetBlobThreshold() int64 { return max(u.GetClaimThreshold()/2, 2*MinBytes) }
