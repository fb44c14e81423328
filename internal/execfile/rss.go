package execfile

import (
	"time"

	"workaholic/internal/osutil"
)

// The kernel's peak of a process begins at its parent's RSS, so it is exact only above that. A smaller tree is
// sampled instead, at intervals of its age. Its page faults show what the samples have missed.
const (
	firstRSSSampleAge   = 50 * time.Millisecond // on a busy host, even the shortest jobs last several milliseconds
	maxSampledProcesses = 32                    // a larger tree is too costly to sample again
)

// rssSampler is the state of Process.sampleRSSIfDue.
type rssSampler struct {
	inheritedBytes int64 // an upper bound of the peak with which the main process began; 0 if the kernel's is exact
	startedAt      time.Time
	nextSampleAge  time.Duration
	faultedBytes   int64 // of the tree, at the last sample
	processCount   int
}

func newRSSSampler() rssSampler {
	return rssSampler{inheritedBytes: osutil.ResetPeakRSS(), startedAt: time.Now(), nextSampleAge: firstRSSSampleAge}
}

// SampleRSS calls RecordRSS with the peak of each process of the tree.
func (p *Process) SampleRSS() {
	pids := p.ListTree()
	p.rssSampler.processCount = len(pids)
	p.rssSampler.faultedBytes = 0
	for _, pid := range pids {
		p.RecordRSS(osutil.ReadPeakRSS(pid))
		p.rssSampler.faultedBytes += osutil.ReadFaultedBytes(pid)
	}
}

func (p *Process) sampleRSSIfDue() {
	s := &p.rssSampler
	if p.GetMaxRSS() >= s.inheritedBytes || s.processCount > maxSampledProcesses || p.HasExited() || p.command.InContainer {
		return
	}
	if age := time.Since(s.startedAt); age >= s.nextSampleAge {
		p.SampleRSS()
		s.nextSampleAge = 2 * age
	}
}

// RecordRSS raises Result.MaxRSSBytes to rssBytes, such as a sampled total of the tree.
// It is safe for concurrent use.
func (p *Process) RecordRSS(rssBytes int64) {
	for previous := p.GetMaxRSS(); previous < rssBytes; previous = p.GetMaxRSS() {
		p.maxRSSBytes.CompareAndSwap(previous, rssBytes)
	}
}

// GetMaxRSS returns the value of Result.MaxRSSBytes so far.
func (p *Process) GetMaxRSS() int64 { return p.maxRSSBytes.Load() }

// addUsage accounts for the resources of a reaped process.
func (p *Process) addUsage(exit osutil.ExitInfo) {
	p.cpuTime += exit.CPU
	peakBytes := exit.MaxRSSBytes
	if exit.PID == p.pid && peakBytes <= p.rssSampler.inheritedBytes {
		// All faults count at least once, since a child may have lived between two samples.
		peakBytes = min(peakBytes, exit.FaultedBytes+max(p.GetMaxRSS()-p.rssSampler.faultedBytes, 0))
	}
	p.RecordRSS(peakBytes)
}
