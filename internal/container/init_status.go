package container

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"syscall"
	"time"
)

const (
	// statusMarkerStart is the first byte of a status line, and occurs nowhere else in its marker.
	statusMarkerStart = '\x1e'

	maxStatusBytes = 64 << 10 // the job can read the marker, and write a line that never ends
)

// initStatus is what the init process reports: before it starts the job, when the main process exits, and when the
// last descendant has exited. Each report is one line on stderr, since only the standard streams reach the worker from
// every engine. The line has a marker with a random token, and then JSON.
type initStatus struct {
	HasExited          bool // the main process has exited, or could not start
	ExitCode           int
	Signal             string
	StartError         string
	TerminatedChildren int
	MaxRSSBytes        int64
	ExceededLimit      string // the error message, if the job exceeded one of its limits
}

func formatStatusMarker(token string) []byte { return append([]byte{statusMarkerStart}, token...) }

func formatStatusLine(token string, status initStatus) []byte {
	encoded, _ := json.Marshal(status) // it has no value that can fail
	return append(append(formatStatusMarker(token), encoded...), '\n')
}

// writeStatus reports status in a single write, which a pipe does not interleave with the job's.
func writeStatus(token string, status initStatus) error {
	for {
		// The job shares the pipe, and may have made it non-blocking.
		if _, err := os.Stderr.Write(formatStatusLine(token, status)); !errors.Is(err, syscall.EAGAIN) {
			return err
		}
		time.Sleep(initPollTimeout)
	}
}

// statusReader separates the status lines from the rest of a container's stderr.
type statusReader struct {
	token      string
	pending    []byte // may be the beginning of a status line
	status     initStatus
	hasStarted bool // a status has been read
}

// FilterStderr reads the next data of the container's stderr, and returns the part that belongs to no status line.
func (s *statusReader) FilterStderr(data []byte) (output []byte) {
	marker, unread := formatStatusMarker(s.token), slices.Concat(s.pending, data)
	for {
		index := bytes.Index(unread, marker)
		if index < 0 {
			if index = bytes.LastIndexByte(unread, statusMarkerStart); index < 0 || !bytes.HasPrefix(marker, unread[index:]) {
				index = len(unread)
			}
		}
		output, unread = append(output, unread[:index]...), unread[index:]
		line, rest, isComplete := bytes.Cut(unread, []byte("\n"))
		switch {
		case isComplete && json.Unmarshal(line[len(marker):], &s.status) == nil:
			s.hasStarted, unread = true, rest
		case isComplete || len(line) > maxStatusBytes:
			output, unread = append(output, marker...), unread[len(marker):]
		default:
			s.pending = bytes.Clone(unread)
			return output
		}
	}
}

// FlushStderr returns what FilterStderr has withheld. Call it at the end of the stream.
func (s *statusReader) FlushStderr() (output []byte) {
	output, s.pending = s.pending, nil
	return output
}

// HasStarted reports whether the init process has started. If it has not, neither has the job.
func (s *statusReader) HasStarted() bool { return s.hasStarted }
