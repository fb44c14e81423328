package boss

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"workaholic/internal/config"
	"workaholic/internal/instance"
	"workaholic/internal/ipc"
	"workaholic/internal/maintenance"
	"workaholic/internal/osutil"
	"workaholic/internal/protocol"
)

// The helpers in this file start no process, and must be called in a synctest bubble.

const testPoolName = "main"

// stdinRecorder records what the boss writes to a child's stdin.
type stdinRecorder struct {
	bytes.Buffer
	closed bool
}

func (r *stdinRecorder) Close() error {
	r.closed = true
	return nil
}

// getMessages returns all the control messages sent so far.
func (r *stdinRecorder) getMessages() []ipc.ControlMessage {
	synctest.Wait()
	var messages []ipc.ControlMessage
	for message := range ipc.ReceiveMessages(bytes.NewReader(r.Bytes())) {
		if message.Stop != ipc.StopOrphaned { // which only marks the end of the recording
			messages = append(messages, message)
		}
	}
	return messages
}

func newFakeRoleProcess(t *testing.T) (*roleProcess, *stdinRecorder) {
	stdin := &stdinRecorder{}
	process := &roleProcess{childProcess: &childProcess{}, control: ipc.NewSender(stdin)}
	t.Cleanup(func() {
		synctest.Wait()
		if !stdin.closed {
			process.control.Close()
		}
	})
	return process, stdin
}

func newFakeWorker(t *testing.T, state workerState) (*workerProcess, *stdinRecorder) {
	file, err := osutil.CreateMemoryFile()
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	process, stdin := newFakeRoleProcess(t)
	return &workerProcess{roleProcess: process, statusFile: ipc.StatusFile{File: file}, state: state}, stdin
}

// testBoss is a boss with one pool, whose workers are fakes.
type testBoss struct {
	*boss
	pool   *pool
	stdins map[int]*stdinRecorder // by worker number
}

func newTestBoss(t *testing.T, settings config.Boss) *testBoss {
	c := &config.Config{
		StateDir: t.TempDir(),
		Boss:     settings,
		Pools:    map[string]config.Pool{testPoolName: {Number: 3, Tasks: []string{"*"}}},
	}
	worklistPath := filepath.Join(c.StateDir, "worklist.json")
	require.NoError(t, os.WriteFile(worklistPath, []byte("{}"), 0o600))
	publisher, err := maintenance.NewPublisher(worklistPath, true)
	require.NoError(t, err)

	b := &testBoss{boss: newBoss(Options{Role: instance.RoleBoss, Config: c}, publisher), stdins: map[int]*stdinRecorder{}}
	b.instance = &instance.Instance{ID: "test"}
	b.processes = &processTable{} // empty, so that killChild signals nothing
	b.pidFile, err = instance.LockPIDFile(filepath.Join(c.StateDir, "boss.pid"))
	require.NoError(t, err)
	t.Cleanup(b.pidFile.Release)
	b.startWorker = func(p *pool, number int) error {
		p.workers[number], b.stdins[number] = newFakeWorker(t, workerRunning)
		return nil
	}
	b.withLock(b.configurePools)
	b.pool = b.pools[testPoolName]
	return b
}

// allocateWorkers applies a heartbeat response that desires the given worker numbers.
func (b *testBoss) allocateWorkers(numbers ...int) {
	b.applyDesiredState(b.takeHeartbeat(), protocol.DesiredState{Allocations: []protocol.Allocation{{WorkerNumbers: numbers}}})
}

// removeWorker removes a worker from the pool, as its exit does.
func (b *testBoss) removeWorker(number int) {
	b.withLock(func() {
		delete(b.pool.workers, number)
		b.reconcile()
	})
}

// getWorkerStates returns the states by worker number, once every due timer has fired.
func (b *testBoss) getWorkerStates() map[int]workerState {
	synctest.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	states := map[int]workerState{}
	for number, w := range b.pool.workers {
		states[number] = w.state
	}
	return states
}
