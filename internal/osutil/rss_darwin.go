package osutil

// maxRSSUnitBytes is the unit of ru_maxrss.
const maxRSSUnitBytes = 1

// PreparePeakRSSReset is a no-op on macOS.
func PreparePeakRSSReset() {}

// ResetPeakRSS returns 0 on macOS, which has no means of resetting the peak.
func ResetPeakRSS() int64 { return 0 }

// ReadPeakRSS returns 0: macOS has no /proc.
func ReadPeakRSS(int) int64 { return 0 }
