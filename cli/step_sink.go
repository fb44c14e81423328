package cli

import (
	"bytes"
	"os"
	"sync"
)

// maxBufferedLineBytes limits the incomplete line that a stepSink buffers.
const maxBufferedLineBytes = 256 << 10

// lineMerger is the state that the stepSinks of one workflow run share.
type lineMerger struct {
	mu           sync.Mutex // held while a sink writes, and until the line that it began is complete
	lastStepName string
}

// stepSink writes one stream of a step to a file in whole lines. It prints the step's name on stderr if another step
// wrote last. A line longer than maxBufferedLineBytes is written in parts, and the other sinks wait for its end.
type stepSink struct {
	merger              *lineMerger
	stepName            string
	file                *os.File
	waitForEarlierSteps func() error

	buffer    []byte // the unwritten part of the last line
	holdsLock bool
}

func (s *stepSink) write(data []byte) error {
	if lineEnd := bytes.LastIndexByte(data, '\n') + 1; lineEnd > 0 {
		s.buffer = append(s.buffer, data[:lineEnd]...)
		if err := s.flush(); err != nil {
			return err
		}
		data = data[lineEnd:]
	}
	s.buffer = append(s.buffer, data...)
	if len(s.buffer) > maxBufferedLineBytes {
		return s.writeBuffer()
	}
	return nil
}

// flush writes the buffer, even if it ends in mid-line, and lets other sinks write.
func (s *stepSink) flush() error {
	err := s.writeBuffer()
	if s.holdsLock {
		s.holdsLock = false
		s.merger.mu.Unlock()
	}
	return err
}

// close ends an incomplete line of stderr, where the next step's name follows. Stdout receives only the step's bytes.
func (s *stepSink) close() error {
	if s.file == os.Stderr && (s.holdsLock || len(s.buffer) > 0) {
		s.buffer = append(s.buffer, '\n')
	}
	return s.flush()
}

// writeBuffer writes a non-empty buffer, and returns with the merger's lock held.
func (s *stepSink) writeBuffer() error {
	data := s.buffer
	s.buffer = s.buffer[:0]
	if len(data) == 0 {
		return nil
	}
	if !s.holdsLock {
		if err := s.waitForEarlierSteps(); err != nil {
			return err
		}
		s.merger.mu.Lock()
		s.holdsLock = true
	}
	if s.merger.lastStepName != s.stepName {
		s.merger.lastStepName = s.stepName
		printMessage("step %s:", s.stepName)
	}
	return jobProgress.writeAbove(s.file, data)
}
