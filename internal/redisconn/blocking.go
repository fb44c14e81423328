package redisconn

import (
	"errors"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// blockingConn is a connection that waits in the kernel instead of Go's network poller. For a process
// that makes one call at a time, that saves waking three threads for each reply.
// It ignores deadlines: every read or write fails after ioTimeout.
type blockingConn struct {
	*os.File
	localAddr, remoteAddr net.Addr
}

// dialBlocking is the dial function for Options.BlockingSockets.
func dialBlocking(network, address string) (net.Conn, error) {
	polledConn, err := net.DialTimeout(network, address, dialTimeout)
	if err != nil {
		return nil, err
	}
	defer polledConn.Close()
	fd, err := duplicateDescriptor(polledConn.(syscall.Conn))
	if err != nil {
		return nil, err
	}
	timeout := unix.NsecToTimeval(ioTimeout.Nanoseconds())
	err = errors.Join(
		unix.SetNonblock(fd, false),
		unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout),
		unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &timeout))
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return &blockingConn{
		File:       os.NewFile(uintptr(fd), polledConn.RemoteAddr().String()),
		localAddr:  polledConn.LocalAddr(),
		remoteAddr: polledConn.RemoteAddr(),
	}, nil
}

// duplicateDescriptor returns a descriptor of conn's socket that is not registered with the poller.
func duplicateDescriptor(conn syscall.Conn) (int, error) {
	rawConn, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var duplicate int
	var duplicateErr error
	err = rawConn.Control(func(fd uintptr) { duplicate, duplicateErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	return duplicate, errors.Join(err, duplicateErr)
}

func (c *blockingConn) Read(buffer []byte) (int, error) {
	n, err := c.File.Read(buffer)
	if errors.Is(err, syscall.EAGAIN) {
		err = os.ErrDeadlineExceeded
	}
	return n, err
}

// Close also interrupts a read that is in progress.
func (c *blockingConn) Close() error {
	if rawConn, err := c.SyscallConn(); err == nil {
		_ = rawConn.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
	}
	return c.File.Close()
}

func (c *blockingConn) LocalAddr() net.Addr              { return c.localAddr }
func (c *blockingConn) RemoteAddr() net.Addr             { return c.remoteAddr }
func (c *blockingConn) SetDeadline(time.Time) error      { return nil }
func (c *blockingConn) SetReadDeadline(time.Time) error  { return nil }
func (c *blockingConn) SetWriteDeadline(time.Time) error { return nil }
