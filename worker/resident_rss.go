package worker

import (
	"time"
)

// peakRSSSampleInterval bounds the cost of reading /proc for a program whose jobs take microseconds.
const peakRSSSampleInterval = 50 * time.Millisecond

// samplePeakRSS returns the peak RSS of the program since its start, as of at most
// peakRSSSampleInterval before res.lastUsedAt, or 0 if it cannot be measured.
func (res *resident) samplePeakRSS() int64 {
	if res.workspace.container != nil { // the tree is that of the engine's command
		return 0
	}
	if res.lastUsedAt.Sub(res.rssSampledAt) >= peakRSSSampleInterval {
		res.rssSampledAt = res.lastUsedAt
		res.process.SampleRSS()
	}
	return res.process.GetMaxRSS()
}
