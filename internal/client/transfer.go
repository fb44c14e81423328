package client

import (
	"context"
	"io"
	"time"
)

// transferBody is the body of a transfer, which may take any time but must not stall for requestTimeout.
type transferBody struct {
	io.ReadCloser
	idleTimer *time.Timer
	onClose   func()
}

func (b transferBody) Read(buffer []byte) (int, error) {
	defer b.idleTimer.Reset(requestTimeout)
	return b.ReadCloser.Read(buffer)
}

func (b transferBody) Close() error {
	defer b.onClose()
	return b.ReadCloser.Close()
}

// startIdleTimer returns a context that is cancelled when idleTimer fires or stop is called.
func startIdleTimer(ctx context.Context) (_ context.Context, idleTimer *time.Timer, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	idleTimer = time.AfterFunc(requestTimeout, cancel)
	return ctx, idleTimer, func() {
		idleTimer.Stop()
		cancel()
	}
}
