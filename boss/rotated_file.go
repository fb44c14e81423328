package boss

import (
	"sync/atomic"

	"github.com/DeRuina/timberjack"
)

const (
	maxLogMegabytes = 10
	maxLogBackups   = 3
)

// rotatedFile is a log file that is opened by its first write. Only Write accesses the file
// system, so a blocked file blocks no other caller. Calls of Write must not overlap.
type rotatedFile struct {
	path       string
	generation *atomic.Int64 // an increment makes the next write reopen path

	logger           *timberjack.Logger
	openedGeneration int64
}

// Write appends lines to the file, and rotates it at maxLogMegabytes.
func (f *rotatedFile) Write(lines []byte) (int, error) {
	if generation := f.generation.Load(); f.logger == nil || generation != f.openedGeneration {
		if f.logger != nil {
			_ = f.logger.Close()
		}
		f.logger = &timberjack.Logger{Filename: f.path, MaxSize: maxLogMegabytes, MaxBackups: maxLogBackups}
		f.openedGeneration = generation
	}
	return f.logger.Write(lines)
}
