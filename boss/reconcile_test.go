package boss

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/config"
	"workaholic/internal/ipc"
	"workaholic/internal/protocol"
)

func TestReconcileStartsMissingAndDrainsExcessWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTestBoss(t, config.Boss{})
		b.allocateWorkers(1, 2)
		assert.Equal(t, map[int]workerState{1: workerRunning, 2: workerRunning}, b.getWorkerStates())
		b.allocateWorkers(1, 3)
		assert.Equal(t, map[int]workerState{1: workerRunning, 2: workerDraining, 3: workerRunning}, b.getWorkerStates())
	})
}

func TestReconcileReplacesDrainingWorkerOnlyAfterItsExit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTestBoss(t, config.Boss{})
		b.allocateWorkers(1)
		b.allocateWorkers()
		b.allocateWorkers(1)
		assert.Equal(t, map[int]workerState{1: workerDraining}, b.getWorkerStates())
		b.removeWorker(1)
		assert.Equal(t, map[int]workerState{1: workerRunning}, b.getWorkerStates())
	})
}

func TestReconcileSeparatesStartsBySpawnDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTestBoss(t, config.Boss{SpawnDelay: time.Second})
		b.allocateWorkers(1, 2, 3)
		for expectedCount := 1; expectedCount <= 3; expectedCount++ {
			assert.Len(t, b.getWorkerStates(), expectedCount)
			time.Sleep(time.Second - time.Millisecond)
			assert.Len(t, b.getWorkerStates(), expectedCount)
			time.Sleep(time.Millisecond)
		}
	})
}

func TestReconcileBacksOffExponentiallyAfterFailedStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const failureCount = 5
		b := newTestBoss(t, config.Boss{})
		startFakeWorker := b.startWorker
		startedAt := time.Now()
		var attemptMillis []int64
		b.startWorker = func(p *pool, number int) error {
			attemptMillis = append(attemptMillis, time.Since(startedAt).Milliseconds())
			if len(attemptMillis) <= failureCount {
				return errors.New("injected failure")
			}
			return startFakeWorker(p, number)
		}
		b.allocateWorkers(1)
		time.Sleep(time.Minute)
		assert.Equal(t, map[int]workerState{1: workerRunning}, b.getWorkerStates())
		assert.Equal(t, []int64{0, 0, 100, 300, 700, 1500}, attemptMillis)
	})
}

func TestExcessWorkerReceivesNoNewFencingToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTestBoss(t, config.Boss{})
		b.allocateWorkers(1, 2)
		b.applyDesiredState(b.takeHeartbeat(), protocol.DesiredState{
			FencingToken: "token",
			Allocations:  []protocol.Allocation{{Capped: true, WorkerNumbers: []int{1}}},
		})
		messages := b.stdins[1].getMessages()
		require.Len(t, messages, 1)
		assert.Equal(t, "token", messages[0].Assignment.FencingToken)
		assert.Equal(t, []ipc.ControlMessage{{Stop: ipc.StopGraceful}}, b.stdins[2].getMessages())
	})
}

func TestRemovedPoolDrainsAndIsThenDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTestBoss(t, config.Boss{})
		b.allocateWorkers(1)
		b.withLock(func() {
			b.config = &config.Config{}
			b.configurePools()
		})
		b.allocateWorkers(1, 2)
		assert.Equal(t, map[int]workerState{1: workerDraining}, b.getWorkerStates())
		assert.Contains(t, b.pools, testPoolName)

		b.removeWorker(1)
		b.allocateWorkers(1, 2)
		assert.Empty(t, b.pools)
	})
}

func TestHeartbeatListsBusyThenIdleThenMissingWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTestBoss(t, config.Boss{})
		b.allocateWorkers(2, 3, 4)
		b.withLock(func() {
			b.pool.workers[3].statusFile.WriteStatus(ipc.WorkerStatus{Busy: true})
			b.pool.workers[4].drain()
			b.pool.desiredNumbers = []int{1, 2, 3}
		})
		state := b.takeHeartbeat().Pools[0]
		assert.Equal(t, []int{3, 2, 1}, state.Running)
		assert.Equal(t, []int{4}, state.Stopping)
	})
}
