package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// catchTerminationSignals returns a channel that receives SIGINT, SIGTERM and SIGHUP, and can buffer two of them.
func catchTerminationSignals() chan os.Signal {
	signals := make(chan os.Signal, 2)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(sig) { // an ignored signal stays ignored, as nohup requires
			signal.Notify(signals, sig)
		}
	}
	return signals
}

// runInterruptibly calls fn with a context that the first termination signal cancels; a second one kills the
// process. If fn then fails, its error is printed, and the result has the exit code of that signal.
func runInterruptibly(ctx context.Context, fn func(context.Context) error) error {
	signals := catchTerminationSignals()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		defer signal.Stop(signals)
		select {
		case received := <-signals:
			number, _ := received.(syscall.Signal)
			cancel(interruptError{signal: number})
		case <-ctx.Done():
		}
	}()

	err := fn(ctx)
	if interrupt, isInterrupted := errors.AsType[interruptError](context.Cause(ctx)); isInterrupted && err != nil {
		printMessage("%v", err)
		return newSignalExitError(interrupt.signal)
	}
	return err
}

// interruptError is the cause of a context that a signal cancelled.
type interruptError struct{ signal syscall.Signal }

func (interruptError) Error() string { return "interrupted by a signal" }
func (interruptError) Unwrap() error { return context.Canceled }
