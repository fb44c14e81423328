package boss

import (
	"errors"
	"fmt"
	"time"

	"workaholic/internal/config"
	"workaholic/internal/ipc"
)

// frontStopTimeout is how long a front may take to exit after its stdin is closed.
const frontStopTimeout = 10 * time.Second

// frontState is the state of a frontProcess:
//
//	running → stopping → exited
//
// A crash or a failed start skips stopping.
type frontState string

const (
	frontRunning  frontState = "running"
	frontStopping frontState = "stopping" // its stdin is closed, and it is killed after frontStopTimeout
	frontExited   frontState = "exited"
)

// frontProcess is the state machine of the front under `up`. Its methods are the events, and require boss.mu.
type frontProcess struct {
	*roleProcess
	state frontState
}

// sendConfig sends a reloaded config to a running front.
func (f *frontProcess) sendConfig(c *config.Config) {
	if f.state == frontRunning {
		f.control.Send(ipc.ControlMessage{Config: c})
	}
}

// stop closes the front's stdin, which makes it shut down.
func (f *frontProcess) stop(processes *processTable) {
	switch f.state {
	case frontRunning:
		f.state = frontStopping
		f.control.Close()
		time.AfterFunc(frontStopTimeout, func() { processes.killChild(f.childProcess) })
	case frontStopping, frontExited:
		// Its stdin is already closed.
	}
}

// handleExit records that the process has been reaped, and returns the cause: the startup error in
// statusLine if there is one, and otherwise the exit status.
func (f *frontProcess) handleExit(statusLine string) error {
	switch f.state {
	case frontRunning:
		f.control.Close()
	case frontStopping, frontExited:
		// Its stdin is already closed.
	}
	f.state = frontExited
	if statusLine != "" && statusLine != ipc.ReadyLine {
		return errors.New(statusLine)
	}
	return fmt.Errorf("the front died (%s)", f.describeExit())
}
