package logging

import (
	"bytes"
	"io"
	"sync"
	"time"
)

const (
	// maxPendingBytes is the size of the queue at which an AsyncWriter drops new lines.
	maxPendingBytes = 1 << 20
	// batchBytes is the size of the queue at which it is written without waiting for batchDelay.
	batchBytes = 32 << 10
)

// AsyncWriter queues log lines for a destination that may block or fail. It drops the lines that
// do not fit in the queue or cannot be written, and logs their count to the destination once that
// accepts a write again. It has no goroutine while its queue is empty.
type AsyncWriter struct {
	destination io.Writer
	batchDelay  time.Duration

	mu           sync.Mutex
	pending      []byte
	writingLines int           // lines in the write that is in progress
	droppedLines int           // not yet reported
	timer        *time.Timer   // starts drainQueue
	drained      chan struct{} // closed when drainQueue returns; nil if it is neither scheduled nor running
}

// NewAsyncWriter returns an AsyncWriter that collects lines for up to batchDelay before it writes them to destination.
func NewAsyncWriter(destination io.Writer, batchDelay time.Duration) *AsyncWriter {
	return &AsyncWriter{destination: destination, batchDelay: batchDelay}
}

// Write queues or drops lines, which must end with a newline. It never blocks on the destination, and never fails.
func (w *AsyncWriter) Write(lines []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.pending) >= maxPendingBytes {
		w.droppedLines += countLines(lines)
		return len(lines), nil
	}
	w.pending = append(w.pending, lines...)
	if w.drained == nil {
		w.drained = make(chan struct{})
		w.timer = time.AfterFunc(w.batchDelay, w.drainQueue)
	}
	if len(w.pending) >= batchBytes {
		w.skipBatchDelay()
	}
	return len(lines), nil
}

// Flush waits until the queue is written or deadline has passed. It returns the number of lines
// that are neither written nor reported as dropped.
func (w *AsyncWriter) Flush(deadline time.Time) (unwrittenLines int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if drained := w.drained; drained != nil {
		w.skipBatchDelay()
		w.mu.Unlock()
		select {
		case <-drained:
		case <-time.After(time.Until(deadline)):
		}
		w.mu.Lock()
	}
	return w.droppedLines + w.writingLines + countLines(w.pending)
}

// skipBatchDelay starts a scheduled drainQueue immediately. w.mu must be held.
func (w *AsyncWriter) skipBatchDelay() {
	if w.timer.Stop() {
		go w.drainQueue()
	}
}

// drainQueue writes batches until the queue is empty.
func (w *AsyncWriter) drainQueue() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.pending) > 0 {
		batch, droppedLines := w.pending, w.droppedLines
		w.pending, w.writingLines = nil, countLines(batch)

		w.mu.Unlock()
		writtenBytes, err := w.destination.Write(batch)
		isReported := err == nil && droppedLines > 0 && writeDropReport(w.destination, droppedLines) == nil
		w.mu.Lock()

		w.writingLines = 0
		w.droppedLines += countLines(batch[writtenBytes:])
		if isReported {
			w.droppedLines -= droppedLines
		}
		if w.pending == nil && cap(batch) <= batchBytes {
			w.pending = batch[:0]
		}
	}
	close(w.drained)
	w.drained = nil
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }
