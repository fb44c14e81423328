package httpapi

import (
	"context"
	"crypto/tls"
	"math"
	"net"
	"syscall"
	"time"
)

// NoTimeout is the timeout of a wait that only a disconnect or a shutdown cancels.
const NoTimeout = time.Duration(math.MaxInt64)

const disconnectPollInterval = time.Second

// NewWaitContext returns a context for a blocking call. It is cancelled after timeout, when the
// front shuts down, or soon after the client disconnects. fasthttp does not report a disconnect,
// so the context polls the socket, which costs two timers and no goroutine.
// It releases a large request body, which the caller must have decoded.
func (r Request) NewWaitContext(timeout time.Duration) (context.Context, context.CancelFunc) {
	if r.ReleaseBody != nil {
		r.ReleaseBody()
	}
	timeoutCtx, cancel := context.WithTimeout(r.ServerContext, timeout)
	ctx := &connContext{Context: timeoutCtx, conn: r.Context().Conn(), cancel: cancel}
	firstPoll := time.AfterFunc(disconnectPollInterval, ctx.pollConn)
	return ctx, func() {
		firstPoll.Stop()
		cancel()
	}
}

// IsDisconnected reports whether the client has closed its connection.
func (r Request) IsDisconnected() bool { return isDisconnected(r.Context().Conn()) }

// connContext is a context that is cancelled when the peer closes conn.
type connContext struct {
	context.Context
	conn   net.Conn
	cancel context.CancelFunc
}

// Err checks the socket on every call, so that no job is claimed for a client that has just disconnected.
func (c *connContext) Err() error {
	if c.Context.Err() == nil && isDisconnected(c.conn) {
		c.cancel()
	}
	return c.Context.Err()
}

// pollConn checks the socket, and schedules the next check unless the context is done.
func (c *connContext) pollConn() {
	if c.Err() == nil {
		time.AfterFunc(disconnectPollInterval, c.pollConn)
	}
}

func isDisconnected(conn net.Conn) bool {
	if tlsConn, ok := conn.(*tls.Conn); ok {
		conn = tlsConn.NetConn()
	}
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return false
	}
	rawConn, err := socket.SyscallConn()
	if err != nil {
		return true
	}
	var isClosed bool
	err = rawConn.Control(func(fd uintptr) { isClosed = isPeerClosed(int(fd)) })
	return isClosed || err != nil
}
