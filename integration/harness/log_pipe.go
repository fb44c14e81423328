package harness

import (
	"bytes"
	"io"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// LogPipe is a named pipe whose reader copies it to a log file of the project, and can stall.
type LogPipe struct {
	Path string

	t       testing.TB
	pipe    *os.File
	logFile *os.File
	reader  sync.WaitGroup
}

// NewLogPipe creates a LogPipe at the project file name, and starts its reader.
func (p *Project) NewLogPipe(name string) *LogPipe {
	p.t.Helper()
	l := &LogPipe{Path: p.Path(name), t: p.t}
	require.NoError(p.t, syscall.Mkfifo(l.Path, 0o600))
	var err error
	l.pipe, err = os.OpenFile(l.Path, os.O_RDWR, 0)
	require.NoError(p.t, err)
	l.logFile, err = os.CreateTemp(p.directory, "pipe-*.log")
	require.NoError(p.t, err)
	p.t.Cleanup(func() {
		_ = l.pipe.Close()
		l.reader.Wait()
		_ = l.logFile.Close()
	})
	l.Resume()
	return l
}

// Stall stops the reader and fills the pipe with newlines, so that the next write blocks.
func (l *LogPipe) Stall() {
	require.NoError(l.t, l.pipe.SetReadDeadline(time.Now()))
	l.reader.Wait()
	rawConn, err := l.pipe.SyscallConn()
	require.NoError(l.t, err)
	newlines := bytes.Repeat([]byte{'\n'}, os.Getpagesize())
	require.NoError(l.t, rawConn.Control(func(fd uintptr) {
		for _, chunk := range [][]byte{newlines, newlines[:1]} {
			for err = nil; err == nil; {
				_, err = syscall.Write(int(fd), chunk)
			}
		}
	}))
	require.ErrorIs(l.t, err, syscall.EAGAIN)
}

// Resume starts the reader after Stall.
func (l *LogPipe) Resume() {
	require.NoError(l.t, l.pipe.SetReadDeadline(time.Time{}))
	l.reader.Go(func() { _, _ = io.Copy(l.logFile, l.pipe) })
}

// ReadText returns what the reader has read so far.
func (l *LogPipe) ReadText() string { return readFileOrEmpty(l.logFile.Name()) }

// OpenWriter returns a new write end of the pipe, which is closed when the test ends.
func (l *LogPipe) OpenWriter() *os.File {
	file, err := os.OpenFile(l.Path, os.O_WRONLY, 0)
	require.NoError(l.t, err)
	l.t.Cleanup(func() { _ = file.Close() })
	return file
}
