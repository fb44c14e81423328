package worker

import (
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"time"

	"workaholic/internal/container"
	"workaholic/internal/execfile"
)

// engineInitRemedy ends the error of a job whose container cannot run the worker's init process.
const engineInitRemedy = `set "lingerSeconds": 0 to use the engine's init process, which kills a job's descendants when its main process exits`

// prepareContainerInit sets r.containerInit, unless the container uses the engine's init process.
// That applies to a resident program and outside Linux, where the worklist allows no lingering.
func (r *run) prepareContainerInit(c container.Container) (err error) {
	if r.task.Resident != nil || runtime.GOOS != "linux" {
		return nil
	}
	if r.containerInit, err = c.PrepareInit(); err != nil {
		return fmt.Errorf("cannot copy the container's init process to %s: %w", c.Dir(), err)
	}
	return nil
}

// createContainerWithoutInitMount is createContainer for an engine that cannot run the init process from a mount.
func (r *run) createContainerWithoutInitMount(ws *workspace, cause string) (*execfile.Command, error) {
	slog.Debug("cannot mount the init process in a container", "task", r.task.Name, "ticket", r.ticketID, "error", cause)
	if r.task.Linger > 0 {
		r.containerInit.IsCopied = true
	} else {
		r.containerInit = nil
	}
	return r.createContainer(ws)
}

// copyContainerInit copies the init process into the created container, if that has no mount of it.
func (r *run) copyContainerInit() error {
	if r.containerInit == nil || !r.containerInit.IsCopied {
		return nil
	}
	if _, err := r.worker.runEngine(r.buildMarkedEngineCommand(r.containerInit.BuildCopyCommand()), r.superviseProcess); err != nil {
		return fmt.Errorf("cannot copy the init process into the container (%w); %s", err, engineInitRemedy)
	}
	return nil
}

// runJobProcess runs command to completion. If a container's mounted init process cannot start, as on a
// noexec file system, the job has not started either, and runs in a new container.
func (r *run) runJobProcess(ws *workspace, command *execfile.Command) (*execfile.Process, error) {
	jobInit := r.containerInit
	if jobInit == nil {
		return r.runProcess(command, r.writeOutput)
	}
	var withheldStderr []byte // what precedes the init process is the engine's, and may be that of a discarded container
	process, err := r.runProcess(command, func(stream execfile.Stream, data []byte) {
		if stream != execfile.Stderr {
			r.writeOutput(stream, data)
		} else if withheldStderr = append(withheldStderr, jobInit.FilterStderr(data)...); jobInit.HasStarted() {
			r.writeOutput(stream, withheldStderr)
			withheldStderr = withheldStderr[:0]
		}
	})
	if err != nil {
		return nil, err
	}
	withheldStderr = append(withheldStderr, jobInit.FlushStderr()...)
	if jobInit.HasStarted() || process.Result().ExitCode == 0 || r.abortCause != nil {
		r.writeOutput(execfile.Stderr, withheldStderr)
		return process, nil
	}

	process.Close()
	cause := fmt.Sprintf("exit code %d: %s", process.Result().ExitCode, strings.TrimSpace(string(withheldStderr)))
	if jobInit.IsCopied {
		return nil, fmt.Errorf("cannot start the container (%s); if the engine's host cannot run %s programs, %s", cause, runtime.GOARCH, engineInitRemedy)
	}
	r.spawnedAt = time.Time{}
	r.worker.removeContainer(*ws.container, r.renewLease)
	if command, err = r.createContainerWithoutInitMount(ws, cause); err != nil {
		return nil, err
	}
	return r.runJobProcess(ws, command)
}

// getContainerResult returns the result of the job's main process, if the container's init process has reported one.
func (r *run) getContainerResult() (result execfile.Result, hasExited bool) {
	if r.containerInit == nil {
		return result, false
	}
	return r.containerInit.GetResult()
}

// hasMainProcessExited reports whether the job's main process has exited. For a container job, process is the engine's client.
func (r *run) hasMainProcessExited(process *execfile.Process) bool {
	_, hasExited := r.getContainerResult()
	return hasExited || process.HasExited()
}
