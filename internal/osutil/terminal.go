package osutil

import "golang.org/x/sys/unix"

// DetachTerminal gives up the controlling terminal, if any, for this process and its future
// descendants. The process keeps its session and process group, and must not be a session leader.
// Unlike a setsid call in each child, it adds nothing to the cost of starting one.
func DetachTerminal() {
	fd, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	_ = unix.IoctlSetInt(fd, unix.TIOCNOTTY, 0)
	_ = unix.Close(fd)
}
