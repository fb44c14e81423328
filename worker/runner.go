package worker

import (
	"workaholic/internal/execfile"
	"workaholic/internal/osutil"
)

// jobRunner is an execfile.Runner whose processes do not inherit osutil.WorkerTimerSlack.
type jobRunner struct {
	*execfile.Runner
}

// Start starts command with the timer slack of the boss.
func (r jobRunner) Start(command *execfile.Command, onOutput execfile.OutputFunc) (*execfile.Process, error) {
	restoreTimerSlack := osutil.AdjustTimerSlack(-osutil.WorkerTimerSlack)
	defer restoreTimerSlack()
	return r.Runner.Start(command, onOutput)
}
