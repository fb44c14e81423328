package front

import (
	"net"
	"syscall"
	"time"
)

const (
	writeStallTimeout = 30 * time.Second
	// A write of less than fasthttp's buffer size is a small response, and needs no deadline.
	minTimedWriteBytes = 4 << 10
	maxTimedWriteBytes = 64 << 10
)

// tcpConn is the methods of *net.TCPConn that the front uses. It omits ReadFrom, which would bypass Write.
type tcpConn interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
}

// writeTimeoutListener accepts connections whose writes fail if the peer stops reading. Unlike the
// server's WriteTimeout, this does not limit the duration of a response.
type writeTimeoutListener struct {
	net.Listener
	timeout time.Duration
}

func (l writeTimeoutListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if socket, ok := conn.(tcpConn); ok {
		return &writeTimeoutConn{tcpConn: socket, timeout: l.timeout}, nil
	}
	return conn, err
}

type writeTimeoutConn struct {
	tcpConn
	timeout time.Duration
}

func (c *writeTimeoutConn) Write(p []byte) (written int, err error) {
	if len(p) < minTimedWriteBytes {
		return c.tcpConn.Write(p)
	}
	for written < len(p) {
		_ = c.SetWriteDeadline(time.Now().Add(c.timeout)) // if the connection is closed, Write reports it
		count, err := c.tcpConn.Write(p[written:min(len(p), written+maxTimedWriteBytes)])
		written += count
		if err != nil {
			return written, err
		}
	}
	_ = c.SetWriteDeadline(time.Time{})
	return written, nil
}
