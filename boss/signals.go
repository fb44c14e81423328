package boss

import (
	"os"
	"os/signal"
	"syscall"

	"workaholic/internal/config"
	"workaholic/internal/instance"
	"workaholic/internal/ipc"
)

const signalBufferSize = 8

// subscribeToSignals returns a channel of the signals for handleSignal. SIGPIPE, from a closed
// output, is caught and discarded. No signal is ignored, since jobs would inherit that disposition.
func subscribeToSignals() <-chan os.Signal {
	signals := make(chan os.Signal, signalBufferSize)
	signal.Notify(signals,
		syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGHUP,
		instance.SignalStopGraceful, instance.SignalStopImmediate, instance.SignalReplace,
	)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signals
}

func (b *boss) handleSignal(received os.Signal) {
	if received == syscall.SIGHUP {
		b.instance.WriteReloadResult(b.handleReload())
		return
	}
	b.withLock(func() { b.beginStop(b.selectStopPolicy(received)) })
}

// selectStopPolicy returns the value of boss.on_term that applies to a stop signal. b.mu must be held.
func (b *boss) selectStopPolicy(received os.Signal) string {
	switch {
	case received == instance.SignalStopGraceful:
		return config.OnTermGracefulWait
	case received == instance.SignalReplace:
		return b.config.Boss.OnTerm
	case received == instance.SignalStopImmediate:
		return config.OnTermImmediate
	case b.stopMode != ipc.StopNone: // SIGTERM, SIGINT or SIGQUIT escalates a stop in progress
		return config.OnTermImmediate
	case received == syscall.SIGTERM:
		return b.config.Boss.OnTerm
	default:
		return config.OnTermGracefulWait
	}
}
