package boss

import (
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"workaholic/internal/config"
	"workaholic/internal/ipc"
)

func TestWorkerStopEventsOnlyEscalate(t *testing.T) {
	events := map[string]func(*workerProcess){
		"drain":     (*workerProcess).drain,
		"interrupt": (*workerProcess).interrupt,
		"timeout":   func(w *workerProcess) { w.handleInterruptTimeout(&processTable{}) },
	}
	for _, test := range []struct {
		state            workerState
		event            string
		expectedState    workerState
		expectedMessages []ipc.ControlMessage
	}{
		{workerRunning, "drain", workerDraining, []ipc.ControlMessage{{Stop: ipc.StopGraceful}}},
		{workerRunning, "interrupt", workerInterrupting, []ipc.ControlMessage{{Stop: ipc.StopInterrupt}}},
		{workerRunning, "timeout", workerRunning, nil},
		{workerDraining, "drain", workerDraining, nil},
		{workerDraining, "interrupt", workerInterrupting, []ipc.ControlMessage{{Stop: ipc.StopInterrupt}}},
		{workerDraining, "timeout", workerDraining, nil},
		{workerInterrupting, "drain", workerInterrupting, nil},
		{workerInterrupting, "interrupt", workerInterrupting, nil},
		{workerInterrupting, "timeout", workerKilled, nil},
		{workerKilled, "interrupt", workerKilled, nil},
		{workerExited, "drain", workerExited, nil},
		{workerDetached, "interrupt", workerDetached, nil},
		{workerDetached, "timeout", workerDetached, nil},
	} {
		t.Run(test.event+" when "+string(test.state), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w, stdin := newFakeWorker(t, test.state)
				events[test.event](w)
				assert.Equal(t, test.expectedState, w.state)
				assert.Equal(t, test.expectedMessages, stdin.getMessages())
			})
		})
	}
}

func TestWorkerExitIsClassifiedByStateAndStatus(t *testing.T) {
	const killed = syscall.WaitStatus(syscall.SIGKILL)
	for name, test := range map[string]struct {
		state      workerState
		exitStatus syscall.WaitStatus
		expected   workerExit
	}{
		"crash before a job":   {workerRunning, killed, workerExit{unexpected: true}},
		"crash after a job":    {workerRunning, killed, workerExit{lastStartedToken: "token", resetsBackoff: true, unexpected: true}},
		"unrequested exit":     {workerRunning, 0, workerExit{unexpected: true}},
		"graceful stop":        {workerDraining, 0, workerExit{resetsBackoff: true}},
		"crash while draining": {workerDraining, killed, workerExit{resetsBackoff: true, unexpected: true}},
		"forced stop":          {workerInterrupting, 0, workerExit{resetsBackoff: true}},
		"interrupt timeout":    {workerKilled, killed, workerExit{resetsBackoff: true, unexpected: true}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w, stdin := newFakeWorker(t, test.state)
				w.statusFile.WriteStatus(ipc.WorkerStatus{LastStartedToken: test.expected.lastStartedToken})
				w.exitStatus = test.exitStatus
				assert.Equal(t, test.expected, w.handleExit())
				assert.Equal(t, workerExited, w.state)
				synctest.Wait()
				assert.True(t, stdin.closed)
			})
		})
	}
}

func TestWorkerDetachIsNotUnexpected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, _ := newFakeWorker(t, workerRunning)
		w.statusFile.WriteStatus(ipc.WorkerStatus{LastStartedToken: "token"})
		assert.Equal(t, workerExit{lastStartedToken: "token", resetsBackoff: true}, w.handleDetach())
		assert.Equal(t, workerDetached, w.state)
	})
}

func TestFrontIgnoresEventsAfterStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		process, stdin := newFakeRoleProcess(t)
		front := &frontProcess{roleProcess: process, state: frontRunning}
		front.sendConfig(&config.Config{Environment: "before"})
		front.stop(&processTable{})
		assert.Equal(t, frontStopping, front.state)

		front.stop(&processTable{})
		front.sendConfig(&config.Config{Environment: "after"})
		assert.Error(t, front.handleExit(ipc.ReadyLine))
		assert.Equal(t, frontExited, front.state)
		if messages := stdin.getMessages(); assert.Len(t, messages, 1) {
			assert.Equal(t, "before", messages[0].Config.Environment)
		}
		assert.True(t, stdin.closed)
	})
}

func TestFrontExitReportsStartupErrorOrExitStatus(t *testing.T) {
	for statusLine, expected := range map[string]string{
		"cannot listen": "cannot listen",
		ipc.ReadyLine:   "the front died (killed by SIGKILL)",
		"":              "the front died (killed by SIGKILL)",
	} {
		synctest.Test(t, func(t *testing.T) {
			process, _ := newFakeRoleProcess(t)
			process.exitStatus = syscall.WaitStatus(syscall.SIGKILL)
			front := &frontProcess{roleProcess: process, state: frontRunning}
			assert.EqualError(t, front.handleExit(statusLine), expected)
		})
	}
}
