package httpapi

import "golang.org/x/sys/unix"

// isPeerClosed reports whether the peer has closed socket fd, even if unread bytes remain, such as
// a TLS close_notify alert.
func isPeerClosed(fd int) bool {
	readyCount, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, 0)
	return err == nil && readyCount > 0
}
