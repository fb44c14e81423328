package execfile

import "time"

// isLingering reports whether the descendants of the exited main process may still finish by themselves.
// With Command.KeepChildren, that ends as soon as they have closed both output pipes.
func (p *Process) isLingering() bool {
	if p.command.KeepChildren && p.fds[stdoutIndex] == closedFD && p.fds[stderrIndex] == closedFD {
		return false
	}
	return time.Now().Before(p.lingerDeadline)
}

// startLinger starts the period of Command.Linger. Calls after the first have no effect.
func (p *Process) startLinger() {
	if p.lingerDeadline.IsZero() {
		p.lingerDeadline = time.Now().Add(p.command.Linger)
		p.closeChildFDs() // a pipe reports end of file only once this process has closed its write end too
	}
}

// EndLinger ends the period of Command.Linger early. The main process must have exited.
func (p *Process) EndLinger() { p.lingerDeadline = time.Now() }
