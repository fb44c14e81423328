package boss

import (
	"context"
	"fmt"
	"log/slog"

	"workaholic/internal/ipc"
	"workaholic/internal/retry"
)

// superviseFront keeps a front running until ctx is done. It sends the result of the first start to
// startResult, and returns if that start failed.
func (b *boss) superviseFront(ctx context.Context, startResult chan<- error) {
	var backoff retry.Backoff
	started := false
	onListening := func() {
		if !started {
			started = true
			startResult <- nil
		}
	}
	for ctx.Err() == nil {
		backoff.RecordStart()
		err := b.runFront(ctx, onListening)
		if !started {
			startResult <- err
			return
		}
		if ctx.Err() == nil {
			delay := backoff.RecordExit(false)
			slog.Error("restarting the front", "error", err, "retry_delay", delay)
			retry.Sleep(ctx, delay)
		}
	}
}

// runFront runs one front process until it exits, and returns the cause. It stops the process when ctx is done.
func (b *boss) runFront(ctx context.Context, onListening func()) error {
	front, err := b.spawnFront()
	if err != nil {
		return fmt.Errorf("cannot start the front: %w", err)
	}
	unregisterStop := context.AfterFunc(ctx, func() {
		b.withLock(func() { front.stop(b.processes) })
	})
	defer unregisterStop()

	statusLine := <-front.statusLine
	if statusLine == ipc.ReadyLine {
		onListening()
	}
	<-front.exited
	<-front.logDrained

	b.mu.Lock()
	defer b.mu.Unlock()
	return front.handleExit(statusLine)
}

func (b *boss) spawnFront() (*frontProcess, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	process, err := b.startRole("front", b.config, []string{"front", "--supervised"}, buildChildEnvironment())
	if err != nil {
		return nil, err
	}
	b.front = &frontProcess{roleProcess: process, state: frontRunning}
	return b.front, nil
}
