package daemon

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"workaholic/internal/ipc"
	"workaholic/internal/osutil"
)

// ErrChildStartup is returned by a supervised child that failed to start. Its boss reports
// the failure, so the child must exit without printing it.
var ErrChildStartup = errors.New("the supervised process failed to start")

// initChildProcess prepares a process that a boss has started, and returns the boss's initial
// control message and the channel of the later ones. The initial message has no Config if
// the boss has already exited.
func initChildProcess() (ipc.ControlMessage, <-chan ipc.ControlMessage) {
	osutil.PreparePeakRSSReset()
	osutil.DisableDumping()
	osutil.SetProcessName("workaholic")
	osutil.SetCloseOnExec()
	// A terminal's signals reach a child only under single_process_group, and the boss handles
	// them. They are caught and discarded, not ignored, because jobs would inherit SIG_IGN.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGQUIT, syscall.SIGHUP, syscall.SIGTERM, syscall.SIGPIPE)

	messages := ipc.ReceiveMessages(os.Stdin)
	initialMessage := <-messages
	return initialMessage, messages
}
