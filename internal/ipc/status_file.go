package ipc

import (
	"encoding/binary"
	"os"
)

// StatusFileDescriptor is the file descriptor at which a worker inherits its StatusFile.
const StatusFileDescriptor = 3

// The layout of a StatusFile, in bytes.
const (
	jobsDoneOffset    = 0 // a little-endian int64
	busyOffset        = 8
	tokenLengthOffset = 9
	tokenOffset       = 10
	statusFileSize    = 128
)

// StatusFile is a small in-memory file that a worker writes and its boss reads, even after the
// worker has exited. Unlike a message per job, a write does not wake the boss.
type StatusFile struct {
	*os.File
}

// WorkerStatus is the content of a StatusFile.
type WorkerStatus struct {
	JobsDone         int64
	Busy             bool
	LastStartedToken string // the lease token of the last run that the worker started
}

// WriteStatus replaces the file's content with status.
func (f StatusFile) WriteStatus(status WorkerStatus) {
	var buffer [statusFileSize]byte
	binary.LittleEndian.PutUint64(buffer[jobsDoneOffset:], uint64(status.JobsDone))
	if status.Busy {
		buffer[busyOffset] = 1
	}
	tokenLength := copy(buffer[tokenOffset:], status.LastStartedToken)
	buffer[tokenLengthOffset] = byte(tokenLength)
	_, _ = f.WriteAt(buffer[:], 0)
}

// ReadStatus returns the last status written, or the zero WorkerStatus if there is none.
func (f StatusFile) ReadStatus() WorkerStatus {
	var buffer [statusFileSize]byte
	_, _ = f.ReadAt(buffer[:], 0)
	tokenLength := int(buffer[tokenLengthOffset])
	return WorkerStatus{
		JobsDone:         int64(binary.LittleEndian.Uint64(buffer[jobsDoneOffset:])),
		Busy:             buffer[busyOffset] == 1,
		LastStartedToken: string(buffer[tokenOffset : tokenOffset+tokenLength]),
	}
}
