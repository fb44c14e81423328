package osutil

import (
	"bytes"
	"os"
	"strconv"
)

// forkNoExecFlag is the kernel's PF_FORKNOEXEC: the process has not called exec since its creation.
const forkNoExecFlag = 0x40

// The indexes of the fields of /proc/PID/stat, counted from the one after the command name.
const (
	statStateIndex       = 0
	statParentIndex      = 1
	statFlagsIndex       = 6
	statFirstFaultIndex  = 7 // minor and major faults, of the process and of the children that it has waited for
	statLastFaultIndex   = 10
	statThreadCountIndex = 17
	statVirtualSizeIndex = 20
	statRSSIndex         = 21
)

// ProcessUsage is a sample of a running process.
type ProcessUsage struct {
	RSSBytes     int64
	FaultedBytes int64 // as in ExitInfo

	threadID     int // of a running thread: the PID, unless the main thread has exited
	parentPID    int
	threadCount  int
	virtualBytes int64
	hasExecuted  bool
}

// ReadFaultedBytes returns ProcessUsage.FaultedBytes of pid, or 0 if it is gone.
func ReadFaultedBytes(pid int) int64 {
	usage, _ := sampleThread(pid)
	return usage.FaultedBytes
}

// SampleTrees returns a sample of each running process among roots and their descendants, without zombies.
// If maxCount is positive, it returns as soon as it has more samples than that, since a tree may grow faster than it is read.
func SampleTrees(roots []int, maxCount int) (samples []ProcessUsage) {
	pids := roots
	visited := map[int]bool{} // a process that is reparented during the walk may be listed twice
	for i := 0; i < len(pids) && (maxCount <= 0 || len(samples) <= maxCount); i++ {
		pid := pids[i]
		if visited[pid] {
			continue
		}
		visited[pid] = true
		usage, isRunning := sampleProcess(pid)
		if !isRunning {
			continue
		}
		samples = append(samples, usage)
		if usage.threadCount == 1 {
			pids = append(pids, ListThreadChildren(pid, pid)...)
		} else {
			pids = append(pids, ListChildren(pid)...)
		}
	}
	return samples
}

// sampleProcess reads a process through its main thread or, if only that has exited, through another thread.
func sampleProcess(pid int) (usage ProcessUsage, isRunning bool) {
	if usage, isRunning = sampleThread(pid); isRunning || usage.threadCount <= 1 {
		return usage, isRunning
	}
	for _, threadID := range listNumericEntries("/proc/" + strconv.Itoa(pid) + "/task") {
		if usage, isRunning = sampleThread(threadID); isRunning {
			break
		}
	}
	return usage, isRunning
}

func sampleThread(threadID int) (usage ProcessUsage, isRunning bool) {
	_, stat, _ := bytes.CutLast(readProcFile(threadID, "stat"), []byte(")")) // the command name may contain any byte
	fields := bytes.Fields(stat)
	if len(fields) <= statRSSIndex {
		return usage, false
	}
	state := fields[statStateIndex][0]
	var faultCount int64
	for _, field := range fields[statFirstFaultIndex : statLastFaultIndex+1] {
		faultCount += parseInteger(field)
	}
	return ProcessUsage{
		RSSBytes:     parseInteger(fields[statRSSIndex]) * int64(os.Getpagesize()),
		FaultedBytes: faultCount * int64(os.Getpagesize()),
		threadID:     threadID,
		parentPID:    int(parseInteger(fields[statParentIndex])),
		threadCount:  int(parseInteger(fields[statThreadCountIndex])),
		virtualBytes: parseInteger(fields[statVirtualSizeIndex]),
		hasExecuted:  parseInteger(fields[statFlagsIndex])&forkNoExecFlag == 0,
	}, state != 'Z' && state != 'X'
}

// ReadPSS returns the resident memory of the process in bytes, with each shared page divided among the processes
// that map it. It is slow. It returns 0 for a vfork child, and the RSS if the process denies access to its mappings.
func (u ProcessUsage) ReadPSS() int64 {
	if u.sharesParentMemory() {
		return 0
	}
	if value := readProcField(u.threadID, "smaps_rollup", "Pss"); len(value) > 0 {
		return parseKilobytes(value)
	}
	current, _ := sampleThread(u.threadID)
	return current.RSSBytes
}

// sharesParentMemory reports whether the process runs in its parent's address space, as it does between vfork and exec.
func (u ProcessUsage) sharesParentMemory() bool {
	if u.hasExecuted {
		return false
	}
	if isSame, err := isSameAddressSpace(u.threadID, u.parentPID); err == nil {
		return isSame
	}
	// A seccomp filter may deny the comparison. A fork child differs in RSS, since it inherits no page table entries of files.
	child, _ := sampleThread(u.threadID)
	parent, _ := sampleProcess(u.parentPID)
	return child.virtualBytes == parent.virtualBytes && child.RSSBytes == parent.RSSBytes
}

// ListThreadChildren returns the PIDs of the children of one thread of process pid.
func ListThreadChildren(pid, threadID int) (children []int) {
	for field := range bytes.FieldsSeq(readProcFile(pid, "task/"+strconv.Itoa(threadID)+"/children")) {
		children = append(children, int(parseInteger(field)))
	}
	return children
}
