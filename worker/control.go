package worker

import "workaholic/internal/ipc"

// waitForAssignment handles control messages until the worker has an assignment or must stop.
func (w *worker) waitForAssignment() {
	w.handleMessage(w.InitialMessage)
	for w.assignment.Load() == nil && w.canClaim() {
		w.handleMessage(<-w.Messages)
	}
}

// receiveMessages handles control messages and SIGTERM until the boss has exited.
func (w *worker) receiveMessages() {
	for w.getStopMode() != ipc.StopOrphaned {
		select {
		case message := <-w.Messages:
			w.handleMessage(message)
		case <-w.Terminated:
			w.handleMessage(ipc.ControlMessage{Stop: ipc.StopGraceful})
		}
	}
}

// handleMessage applies message, and then cancels a claim that is waiting under the previous assignment.
func (w *worker) handleMessage(message ipc.ControlMessage) {
	previous := w.assignment.Load()
	if message.Stop > w.getStopMode() {
		w.stopMode.Store(int32(message.Stop))
	}
	if message.Assignment != nil {
		w.assignment.Store(newAssignment(message.Assignment, buildInheritedEnvironment(w.InitialMessage.Config)))
	}
	if previous != nil && (message.Assignment != nil || message.Stop != ipc.StopNone) {
		previous.cancel()
	}
}

func (w *worker) getStopMode() ipc.StopMode { return ipc.StopMode(w.stopMode.Load()) }
