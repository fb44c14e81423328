package logging

import (
	"bytes"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// faultyDestination blocks each write until unblocked is closed, and then fails with err if that is set.
type faultyDestination struct {
	written   bytes.Buffer
	unblocked chan struct{}
	err       error
}

func (d *faultyDestination) Write(lines []byte) (int, error) {
	<-d.unblocked
	if d.err != nil {
		return 0, d.err
	}
	return d.written.Write(lines)
}

func flushWriter(w *AsyncWriter) int { return w.Flush(time.Now().Add(FlushTimeout)) }

func TestAsyncWriterCountsLinesDroppedWhileBlocked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		destination := &faultyDestination{unblocked: make(chan struct{})}
		w := NewAsyncWriter(destination, 0)
		_, _ = w.Write([]byte("first\n"))
		assert.Equal(t, 1, flushWriter(w))
		line := strings.Repeat("x", 1023) + "\n"
		queuedLines := maxPendingBytes / len(line)
		for range queuedLines + 7 {
			_, _ = w.Write([]byte(line))
		}
		assert.Equal(t, 1+queuedLines+7, flushWriter(w))

		close(destination.unblocked)
		assert.Zero(t, flushWriter(w))
		report, found := strings.CutPrefix(destination.written.String(), "first\n"+strings.Repeat(line, queuedLines))
		assert.True(t, found)
		assert.Regexp(t, `^time=.* dropped_lines=7\n$`, report)
	})
}

func TestAsyncWriterReportsFailedWritesAfterRecovery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		destination := &faultyDestination{unblocked: make(chan struct{}), err: syscall.ENOSPC}
		close(destination.unblocked)
		w := NewAsyncWriter(destination, time.Hour)
		_, _ = w.Write([]byte("a\nb\n"))
		assert.Equal(t, 2, flushWriter(w))

		destination.err = nil
		_, _ = w.Write([]byte("c\n"))
		assert.Zero(t, flushWriter(w))
		assert.Regexp(t, `^c\ntime=.* dropped_lines=2\n$`, destination.written.String())
	})
}
