package front

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"
)

// A supervised front retries a port that is in use, since its predecessor may still be exiting.
const (
	bindTimeout    = 2 * time.Second
	bindRetryDelay = 20 * time.Millisecond
)

func listenTCP(ctx context.Context, options Options) (net.Listener, error) {
	address, err := options.Config.Front.ListenAddress()
	if err != nil {
		return nil, err
	}
	deadline := time.Now().Add(bindTimeout)
	for {
		listener, err := net.Listen("tcp", address)
		if err == nil {
			return writeTimeoutListener{Listener: listener, timeout: writeStallTimeout}, nil
		}
		if !errors.Is(err, syscall.EADDRINUSE) {
			return nil, fmt.Errorf("cannot listen on %s: %w; check front.host and front.port", address, errors.Unwrap(err))
		}
		if !options.Supervised || time.Now().After(deadline) || ctx.Err() != nil {
			return nil, fmt.Errorf("cannot listen on %s: the port is in use; stop the program that has it, or change front.port", address)
		}
		time.Sleep(bindRetryDelay)
	}
}
