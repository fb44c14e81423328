// Package logging configures the log of a process. No log call blocks on its destination.
package logging

import (
	"context"
	"io"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"workaholic/internal/config"
)

// FlushTimeout limits the wait for a log destination when a process starts or exits.
const FlushTimeout = time.Second

// handlerFactory creates a handler with the format and attributes that Setup received.
type handlerFactory func(io.Writer) slog.Handler

var configuredFactory atomic.Pointer[handlerFactory] // nil before Setup

// Setup makes the default slog logger write to w, with attributes on every line.
func Setup(w *AsyncWriter, settings config.Log, attributes ...any) {
	var newHandler handlerFactory = func(destination io.Writer) slog.Handler {
		options := &slog.HandlerOptions{Level: settings.Level}
		var handler slog.Handler = slog.NewTextHandler(destination, options)
		if settings.Format == "json" {
			handler = slog.NewJSONHandler(destination, options)
		}
		return slog.New(handler).With(attributes...).Handler()
	}
	configuredFactory.Store(&newHandler)
	slog.SetDefault(slog.New(newHandler(w)))
	if settings.Level <= slog.LevelDebug {
		logMemoryUsageOnSIGHUP()
	}
}

// IsConfigured reports whether Setup has been called, which means that the process runs a role.
func IsConfigured() bool { return configuredFactory.Load() != nil }

// FlushBeforeExit flushes writers for up to FlushTimeout in total, and reports on stderr how many lines were not written.
func FlushBeforeExit(writers ...*AsyncWriter) {
	deadline := time.Now().Add(FlushTimeout)
	unwrittenLines := 0
	for _, w := range writers {
		unwrittenLines += w.Flush(deadline)
	}
	if unwrittenLines > 0 {
		WriteWithTimeout(func() { _ = writeDropReport(os.Stderr, unwrittenLines) })
	}
}

// WriteWithTimeout calls write, which may block on stderr, and waits for it for up to FlushTimeout.
func WriteWithTimeout(write func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		write()
	}()
	select {
	case <-done:
	case <-time.After(FlushTimeout):
	}
}

// writeDropReport writes a log line with lineCount directly to destination, at any log.level.
func writeDropReport(destination io.Writer, lineCount int) error {
	var handler slog.Handler = slog.NewTextHandler(destination, nil)
	if newHandler := configuredFactory.Load(); newHandler != nil {
		handler = (*newHandler)(destination)
	}
	record := slog.NewRecord(time.Now(), slog.LevelWarn, "dropped log lines because their destination blocked or failed", 0)
	record.AddAttrs(slog.Int("dropped_lines", lineCount))
	return handler.Handle(context.Background(), record)
}
