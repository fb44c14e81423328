package httpapi

import "golang.org/x/sys/unix"

// isPeerClosed reports whether the peer has closed socket fd. macOS has no POLLRDHUP, so it uses a
// kqueue, which sets EV_EOF even if unread bytes remain.
func isPeerClosed(fd int) bool {
	kqueue, err := unix.Kqueue()
	if err != nil {
		return false
	}
	defer unix.Close(kqueue)
	events := make([]unix.Kevent_t, 1)
	unix.SetKevent(&events[0], fd, unix.EVFILT_READ, unix.EV_ADD)
	readyCount, err := unix.Kevent(kqueue, events, events, &unix.Timespec{})
	return err == nil && readyCount > 0 && events[0].Flags&unix.EV_EOF != 0
}
