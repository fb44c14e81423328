package boss

import (
	"fmt"

	"workaholic/internal/ipc"
)

// workerState is the state of a workerProcess:
//
//	running → draining → interrupting → killed
//
// A forced stop skips draining. From each of these states a worker can move to exited or detached, which are final.
type workerState string

const (
	workerRunning      workerState = "running"      // claims jobs
	workerDraining     workerState = "draining"     // finishes its current job, and then exits
	workerInterrupting workerState = "interrupting" // terminates and requeues its current job, and then exits
	workerKilled       workerState = "killed"       // did not exit in time, and was sent SIGKILL
	workerExited       workerState = "exited"
	workerDetached     workerState = "detached" // left the pool to reap the children of a keepChildren job
)

// workerProcess is the state machine of one worker. Its methods are the events, and require boss.mu.
type workerProcess struct {
	*roleProcess
	id         string // host:pool:number, reused by its replacement
	ownerID    string // unique to this process
	statusFile ipc.StatusFile
	state      workerState
}

// workerExit summarizes a worker that has left its pool.
type workerExit struct {
	lastStartedToken string // "" if it started no job
	resetsBackoff    bool   // it started a job or was told to stop, so it did not fail to start
	unexpected       bool   // it exited without a stop request, or with a nonzero status
}

// isStopping reports whether the worker has been told to stop.
func (w *workerProcess) isStopping() bool { return w.state != workerRunning }

// sendAssignment sends a copy of assignment to a worker that still claims jobs.
func (w *workerProcess) sendAssignment(assignment ipc.Assignment) {
	if w.state == workerRunning {
		w.control.Send(ipc.ControlMessage{Assignment: &assignment})
	}
}

// drain requests a graceful stop.
func (w *workerProcess) drain() {
	switch w.state {
	case workerRunning:
		w.state = workerDraining
		w.control.Send(ipc.ControlMessage{Stop: ipc.StopGraceful})
	default:
		// A stop is never downgraded or repeated.
	}
}

// interrupt requests a forced stop.
func (w *workerProcess) interrupt() {
	switch w.state {
	case workerRunning, workerDraining:
		w.state = workerInterrupting
		w.control.Send(ipc.ControlMessage{Stop: ipc.StopInterrupt})
	default:
		// It has already been interrupted, or has left.
	}
}

// handleInterruptTimeout kills a worker that has not completed a forced stop, because it is suspended or hung.
func (w *workerProcess) handleInterruptTimeout(processes *processTable) {
	switch w.state {
	case workerInterrupting:
		w.state = workerKilled
		processes.killChild(w.childProcess)
	default:
		// It was not interrupted, or has left.
	}
}

// handleExit records that the process has been reaped.
func (w *workerProcess) handleExit() workerExit {
	unexpected := w.state == workerRunning || w.exitStatus != 0
	exit := w.enterFinalState(workerExited)
	exit.unexpected = unexpected
	return exit
}

// handleDetach records that the process has become a reaper. It keeps running outside the pool.
func (w *workerProcess) handleDetach() workerExit { return w.enterFinalState(workerDetached) }

// enterFinalState reads the worker's last status, and closes its status file and its stdin.
func (w *workerProcess) enterFinalState(final workerState) workerExit {
	exit := workerExit{lastStartedToken: w.statusFile.ReadStatus().LastStartedToken}
	switch w.state {
	case workerRunning:
		exit.resetsBackoff = exit.lastStartedToken != ""
	case workerDraining, workerInterrupting, workerKilled:
		exit.resetsBackoff = true
	default:
		panic(fmt.Sprintf("invalid transition of worker %s from %s to %s", w.id, w.state, final))
	}
	w.state = final
	_ = w.statusFile.Close()
	w.control.Close()
	return exit
}
