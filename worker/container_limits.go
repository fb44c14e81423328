package worker

import (
	"log/slog"
	"strings"
	"syscall"

	"workaholic/internal/container"
	"workaholic/internal/execfile"
	"workaholic/internal/ticket"
)

// killedExitCode is the exit code of the engine's client after SIGKILL has ended the container's init process.
const killedExitCode = 128 + int(syscall.SIGKILL)

// recordContainerLimit sets r.abortCause if the job exceeded a limit of ws.container.
// process is the engine's client, and must have exited.
func (r *run) recordContainerLimit(ws *workspace, process *execfile.Process) {
	if ws.container == nil || r.abortCause != nil {
		return
	}
	message := ""
	if r.containerInit != nil {
		message = r.containerInit.GetExceededLimit()
	}
	hasInitReported := r.containerInit != nil && process.Result().ExitCode != killedExitCode
	if message == "" && !hasInitReported && r.task.Limits.MemoryBytes > 0 && r.queryOOMKill(*ws.container) {
		message = container.DescribeOOMKill(r.task.Limits)
	}
	if message != "" {
		r.abortCause = new(newFailure(ticket.ReasonLimit, message))
	}
}

// queryOOMKill reports whether the engine has recorded an out-of-memory kill in c.
func (r *run) queryOOMKill(c container.Container) bool {
	if c.HasOOMMarker() {
		return true
	}
	output, err := r.worker.runEngineWithTimeout(c.BuildOOMQueryCommand(), r.renewLease)
	if err != nil {
		slog.Error("cannot inspect a container for an out-of-memory kill", "container", c.Name(), "error", err)
	}
	return strings.TrimSpace(output.stdout) == "true"
}
