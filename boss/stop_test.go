package boss

import (
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"workaholic/internal/config"
	"workaholic/internal/instance"
	"workaholic/internal/osutil"
)

func TestSignalsSelectStopPolicy(t *testing.T) {
	for name, test := range map[string]struct {
		onTerm           string
		signals          []os.Signal
		expectedState    workerState
		expectedReleased bool
	}{
		"SIGTERM follows on_term":     {config.OnTermImmediate, []os.Signal{syscall.SIGTERM}, workerInterrupting, false},
		"graceful releases pid file":  {config.OnTermGraceful, []os.Signal{syscall.SIGTERM}, workerDraining, true},
		"SIGINT ignores on_term":      {config.OnTermImmediate, []os.Signal{syscall.SIGINT}, workerDraining, false},
		"second SIGINT escalates":     {config.OnTermGracefulWait, []os.Signal{syscall.SIGINT, syscall.SIGINT}, workerInterrupting, false},
		"repeated stop is idempotent": {config.OnTermImmediate, []os.Signal{instance.SignalStopGraceful, instance.SignalStopGraceful}, workerDraining, false},
		"replace during a drain":      {config.OnTermGraceful, []os.Signal{syscall.SIGINT, instance.SignalReplace}, workerDraining, true},
		"no downgrade":                {config.OnTermGracefulWait, []os.Signal{instance.SignalStopImmediate, instance.SignalStopGraceful}, workerInterrupting, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := newTestBoss(t, config.Boss{OnTerm: test.onTerm})
				b.allocateWorkers(1)
				for _, signal := range test.signals {
					b.handleSignal(signal)
				}
				assert.Equal(t, map[int]workerState{1: test.expectedState}, b.getWorkerStates())
				assert.Equal(t, test.expectedReleased, !osutil.IsLocked(b.pidFile.Name()))
			})
		})
	}
}

func TestShutdownTimeoutInterruptsAndThenKillsWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTestBoss(t, config.Boss{ShutdownTimeout: time.Minute})
		b.allocateWorkers(1)
		b.handleSignal(instance.SignalStopGraceful)
		time.Sleep(time.Minute - time.Millisecond)
		assert.Equal(t, workerDraining, b.getWorkerStates()[1])
		time.Sleep(interruptTimeoutMargin)
		assert.Equal(t, workerInterrupting, b.getWorkerStates()[1])
		time.Sleep(time.Millisecond)
		assert.Equal(t, workerKilled, b.getWorkerStates()[1])
	})
}

func TestStoppingBossFinishesAfterLastWorkerExits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTestBoss(t, config.Boss{})
		b.allocateWorkers(1, 2)
		b.handleSignal(instance.SignalStopGraceful)
		b.removeWorker(1)
		assert.Equal(t, map[int]workerState{2: workerDraining}, b.getWorkerStates())
		assert.NoError(t, b.ctx.Err())
		b.removeWorker(2)
		assert.Error(t, b.ctx.Err())
	})
}
