package boss

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"workaholic/internal/logging"
)

// The sizes of relayChildLog's buffer, in bytes. It starts small, since most children are idle.
const (
	initialRelayBufferSize = 1024
	minRelayReadSize       = 512
	maxRelayReadSize       = 32 << 10 // reads of this size no longer grow the buffer
)

// logWriter writes the boss's own log, which includes its children's lines, and a rotated file for each child.
// Each destination has its own queue, so that one that blocks delays neither the others nor the caller.
type logWriter struct {
	dir        string
	suffix     string // of each file name, for the environment
	stdoutPath string // the file that stdout is redirected to, or ""
	stderrPath string
	bossLog    *logging.AsyncWriter // to stdout, or to a rotated file in a daemon without --stdout
	generation atomic.Int64         // see rotatedFile.generation

	mu        sync.Mutex
	childLogs map[string]*logging.AsyncWriter // by log name
}

// openLogs redirects stdout and stderr as options specify. baseName names a daemon's files in dir.
func openLogs(options Options, dir, baseName string) (*logWriter, error) {
	l := &logWriter{dir: dir, suffix: formatEnvironmentSuffix(options.Config), stdoutPath: options.Stdout, stderrPath: options.Stderr}
	l.childLogs = map[string]*logging.AsyncWriter{}
	l.bossLog = logging.NewAsyncWriter(os.Stdout, 0)
	if options.Daemon {
		l.stderrPath = cmp.Or(options.Stderr, filepath.Join(dir, baseName+l.suffix+".err"))
		if options.Stdout == "" {
			l.bossLog = l.newRotatedLog(baseName)
		}
	}
	return l, l.reopenFiles()
}

// reopenFiles makes every log use the file that is now at its path, since logrotate may have moved it.
func (l *logWriter) reopenFiles() error {
	l.generation.Add(1)
	stdoutErr := redirectDescriptor(unix.Stdout, l.stdoutPath)
	stderrErr := redirectDescriptor(unix.Stderr, l.stderrPath)
	return cmp.Or(stdoutErr, stderrErr)
}

// redirectDescriptor makes fd append to the file at path. It does nothing if path is empty.
func redirectDescriptor(fd int, path string) error {
	if path == "" {
		return nil
	}
	file, err := openLogFile(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return unix.Dup2(int(file.Fd()), fd)
}

func openLogFile(path string) (*os.File, error) {
	accessMode := os.O_WRONLY
	if info, err := os.Stat(path); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		accessMode = os.O_RDWR // O_WRONLY blocks until the pipe has a reader
	}
	file, err := os.OpenFile(path, accessMode|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return nil, fmt.Errorf("cannot open a log: %w", err)
	}
	return file, nil
}

func (l *logWriter) newRotatedLog(name string) *logging.AsyncWriter {
	return logging.NewAsyncWriter(&rotatedFile{path: filepath.Join(l.dir, name+l.suffix+".log"), generation: &l.generation}, 0)
}

// getChildLog returns the log of that name, and creates it on first use.
func (l *logWriter) getChildLog(name string) *logging.AsyncWriter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.childLogs[name] == nil {
		l.childLogs[name] = l.newRotatedLog(name)
	}
	return l.childLogs[name]
}

// flushBeforeExit calls logging.FlushBeforeExit for every log.
func (l *logWriter) flushBeforeExit() {
	l.mu.Lock()
	logs := slices.Collect(maps.Values(l.childLogs))
	l.mu.Unlock()
	logging.FlushBeforeExit(append(logs, l.bossLog)...)
}

// relayChildLog copies source to the boss's log and the log named childLog until end of file, and closes source.
// It writes only complete lines, so that the lines of different children do not interleave.
func (l *logWriter) relayChildLog(source io.ReadCloser, childLog string) {
	defer func() { _ = source.Close() }()
	buffer := bytes.NewBuffer(make([]byte, 0, initialRelayBufferSize))
	for {
		buffer.Grow(max(buffer.Len(), minRelayReadSize))
		available := buffer.AvailableBuffer()
		available = available[:cap(available)]
		n, err := source.Read(available)
		buffer.Write(available[:n])

		completeBytes := bytes.LastIndexByte(buffer.Bytes(), '\n') + 1
		if completeBytes > 0 {
			lines := buffer.Next(completeBytes)
			_, _ = l.getChildLog(childLog).Write(lines)
			_, _ = l.bossLog.Write(lines)
		}
		if err != nil {
			return
		}
		if n == len(available) && n < maxRelayReadSize {
			buffer.Grow(2 * n)
		}
	}
}
