package worker

import (
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"workaholic/internal/container"
	"workaholic/internal/execfile"
)

const (
	engineKillGrace   = 2 * time.Second
	engineOutputLimit = 3072 // bytes; leaves room for the rest of a 4 KiB error message
)

// prepareContainer creates the container for jobCommand, and returns the command that starts it.
func (r *run) prepareContainer(ws *workspace, jobCommand *execfile.Command) (*execfile.Command, error) {
	dir, err := r.ensureTempDir(ws)
	if err != nil {
		return nil, err
	}
	c, err := container.New(r.task.Container, dir)
	if err != nil {
		return nil, err
	}
	ws.container, ws.containerJob = &c, jobCommand
	if err := r.prepareContainerInit(c); err != nil {
		return nil, err
	}
	return r.createContainer(ws)
}

// createContainer creates ws.container, and returns the command that starts it.
func (r *run) createContainer(ws *workspace) (*execfile.Command, error) {
	c, jobCommand, settings := ws.container, ws.containerJob, r.task.Container
	argv, env, err := c.BuildCreateCommand(r.task, jobCommand, ws.mounts, r.containerInit)
	if err != nil {
		return nil, err
	}
	createCommand := r.worker.buildEngineCommand(argv)
	// A pull may run a registry's credential helper, which reads the same AWS variables as the store.
	createCommand.Env = slices.Concat(env, os.Environ(), []string{r.worker.formatOwnerVariable()})
	output, err := r.worker.runEngine(createCommand, r.superviseProcess)
	if err == nil {
		err = container.CheckLimitWarnings(r.task.Limits, output.stderr)
	}
	if err != nil {
		if r.containerInit != nil && r.containerInit.IsMountError(err) {
			return r.createContainerWithoutInitMount(ws, err.Error())
		}
		if slices.ContainsFunc(ws.mounts, func(mount container.Mount) bool { return mount.IsNamedIn(err) }) {
			err = fmt.Errorf("%w; the engine's host must have the worker's TMPDIR and state_dir at the same paths", err)
		}
		return nil, fmt.Errorf("cannot create a container of %s: %w", settings.Image, err)
	}
	if err := r.copyContainerInit(); err != nil {
		return nil, err
	}

	startCommand := r.buildMarkedEngineCommand(c.BuildStartCommand())
	startCommand.Dir = c.Dir()
	startCommand.Stdin = jobCommand.Stdin
	startCommand.KillSignal = jobCommand.KillSignal
	startCommand.KillGrace = jobCommand.KillGrace
	startCommand.InContainer = true
	startCommand.Marker = c.Name() // an argument of podman's monitor process
	if r.containerInit != nil {    // it sends the job's signals, and needs time to report the result after the last
		startCommand.HasInit = true
		startCommand.KillSignal = container.InitStopSignal
		startCommand.KillGrace += engineKillGrace
	}
	return startCommand, nil
}

// buildMarkedEngineCommand returns an engine command with the worker's owner marker, so that the
// next boss kills it if this worker and its boss both die.
func (r *run) buildMarkedEngineCommand(argv []string) *execfile.Command {
	command := r.worker.buildEngineCommand(argv)
	command.Env = append(command.Env, r.worker.formatOwnerVariable())
	return command
}

// buildEngineCommand returns a command with the worker's environment, which has settings such as DOCKER_HOST.
func (w *worker) buildEngineCommand(argv []string) *execfile.Command {
	return &execfile.Command{
		File:       argv[0],
		Args:       argv[1:],
		Dir:        "/",
		Env:        slices.Clip(w.assignment.Load().inheritedEnv),
		KillSignal: syscall.SIGTERM,
		KillGrace:  engineKillGrace,
	}
}

// removeContainer removes c and logs a failure. It calls onPoll periodically while it waits.
func (w *worker) removeContainer(c container.Container, onPoll func()) {
	argv := c.BuildRemoveCommand()
	if _, err := w.runEngineWithTimeout(argv, onPoll); err != nil && !container.IsNotFound(err) {
		slog.Error("cannot remove a container", "command", argv, "error", err)
	}
}

// runEngineWithTimeout is runEngine for a command that is killed after container.CommandTimeout.
func (w *worker) runEngineWithTimeout(argv []string, onPoll func()) (engineOutput, error) {
	startedAt := time.Now()
	return w.runEngine(w.buildEngineCommand(argv), func(process *execfile.Process) {
		onPoll()
		if time.Since(startedAt) > container.CommandTimeout {
			process.Kill()
		}
	})
}

// engineOutput is the output of an engine command. Each stream is truncated to engineOutputLimit.
type engineOutput struct{ stdout, stderr string }

// runEngine runs an engine command to completion, and calls onPoll periodically while it waits.
// If the command fails, the error contains its stderr.
func (w *worker) runEngine(command *execfile.Command, onPoll func(*execfile.Process)) (engineOutput, error) {
	stdout, stderr := outputBuffer{limit: engineOutputLimit}, outputBuffer{limit: engineOutputLimit}
	process, err := w.runner.Start(command, func(stream execfile.Stream, data []byte) {
		if stream == execfile.Stderr {
			stderr.write(data)
		} else {
			stdout.write(data)
		}
	})
	if err != nil {
		return engineOutput{}, err
	}
	defer process.Close()
	for !process.Poll(maxPollTimeout) {
		onPoll(process)
	}
	output := engineOutput{stdout: stdout.formatText(), stderr: stderr.formatText()}
	if process.Result().ExitCode != 0 {
		return output, fmt.Errorf("%s failed: %s", command.File, strings.TrimSpace(output.stderr))
	}
	return output, nil
}
