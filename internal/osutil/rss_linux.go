package osutil

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
	"time"
)

const (
	// maxRSSUnitBytes is the unit of ru_maxrss.
	maxRSSUnitBytes = 1024

	maxRetainedBytes = 32 << 20 // the anonymous memory above which ResetPeakRSS calls ReleaseMemory
	minReleasedBytes = 8 << 20  // a release that frees less is ineffective
	spawnGrowthBytes = 8 << 20  // an upper bound of the RSS that this process gains until a child's exec

	// After maxIneffectiveReleases in a row the memory is live, so there is only one release per releaseBackoff.
	maxIneffectiveReleases = 2
	releaseBackoff         = 10 * time.Second
)

// peakRSSResetter is the state of ResetPeakRSS.
type peakRSSResetter struct {
	clearRefsFD, statmFD    int // -1 if the file could not be opened
	ineffectiveReleaseCount int
	lastReleasedAt          time.Time
}

var resetter = peakRSSResetter{clearRefsFD: -1, statmFD: -1}

// PreparePeakRSSReset opens the files that ResetPeakRSS needs.
// It must precede DisableDumping, after which only root can open clear_refs.
func PreparePeakRSSReset() {
	resetter.clearRefsFD, _ = syscall.Open("/proc/self/clear_refs", syscall.O_WRONLY|syscall.O_CLOEXEC, 0)
	resetter.statmFD, _ = syscall.Open("/proc/self/statm", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
}

// ResetPeakRSS lowers the peak RSS of this process to its current RSS, after releasing a large unused heap.
// A child shares this address space until its exec, so its ru_maxrss begins at that peak.
// It returns an upper bound of that for the next child, or 0 without PreparePeakRSSReset. It is not safe for concurrent use.
func ResetPeakRSS() (inheritedBytes int64) {
	const resetPeakCommand = "5"
	usage := resetter.releaseLargeHeap()
	if _, err := syscall.Write(resetter.clearRefsFD, []byte(resetPeakCommand)); err != nil {
		return 0
	}
	return usage.totalBytes + spawnGrowthBytes
}

// releaseLargeHeap returns the usage afterwards.
func (r *peakRSSResetter) releaseLargeHeap() rssUsage {
	before := r.readUsage()
	if before.anonymousBytes <= maxRetainedBytes {
		r.ineffectiveReleaseCount = 0
		return before
	}
	if r.ineffectiveReleaseCount >= maxIneffectiveReleases && time.Since(r.lastReleasedAt) < releaseBackoff {
		return before
	}
	ReleaseMemory()
	r.lastReleasedAt = time.Now()
	r.ineffectiveReleaseCount++
	after := r.readUsage()
	if before.anonymousBytes-after.anonymousBytes >= minReleasedBytes {
		r.ineffectiveReleaseCount = 0
	}
	return after
}

// rssUsage is the RSS of this process, and the part of it that no file backs.
type rssUsage struct{ totalBytes, anonymousBytes int64 }

// readUsage returns zeros if the usage is unreadable.
func (r *peakRSSResetter) readUsage() rssUsage {
	const residentPagesIndex, sharedPagesIndex = 1, 2
	var buffer [128]byte
	length, _ := syscall.Pread(r.statmFD, buffer[:], 0)
	fields := bytes.Fields(buffer[:max(length, 0)])
	if len(fields) <= sharedPagesIndex {
		return rssUsage{}
	}
	residentPages, _ := strconv.ParseInt(string(fields[residentPagesIndex]), 10, 64)
	sharedPages, _ := strconv.ParseInt(string(fields[sharedPagesIndex]), 10, 64)
	pageBytes := int64(os.Getpagesize())
	return rssUsage{totalBytes: residentPages * pageBytes, anonymousBytes: (residentPages - sharedPages) * pageBytes}
}

// ReadPeakRSS returns the peak RSS of process pid since its exec in bytes, or 0 if it has exited.
func ReadPeakRSS(pid int) int64 {
	return parseKilobytes(readProcField(pid, "status", "VmHWM"))
}
