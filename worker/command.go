package worker

import (
	"strconv"

	"workaholic/internal/config"
	"workaholic/internal/execfile"
	"workaholic/internal/ipc"
	"workaholic/internal/worklist"
)

// CheckTask returns an error if this host cannot start task, which has no bundle and no container.
// poolEnv holds the variables of the pool's env_file.
func CheckTask(cfg *config.Config, task *worklist.Task, poolEnv []string) error {
	jobAccount, err := lookupAccount(task)
	if err != nil {
		return err
	}
	return buildCommand(task, buildTaskEnvironment(task, jobAccount, buildInheritedEnvironment(cfg), poolEnv)).Validate()
}

// buildCommand returns a command with the settings that all jobs of task share. It has no arguments and no input.
func buildCommand(task *worklist.Task, env []string) *execfile.Command {
	var limits execfile.Limits
	if task.Container == nil { // the engine enforces those of a container
		limits = execfile.Limits(task.Limits)
	}
	return &execfile.Command{
		File:         task.ExecFile,
		Dir:          task.Dir,
		Env:          env,
		UID:          task.UID,
		GID:          task.GID,
		Marker:       formatTaskVariable(task),
		KillSignal:   task.KillSignal,
		KillGrace:    task.KillGrace,
		Linger:       task.Linger,
		Limits:       limits,
		KeepChildren: task.KeepChildren,
	}
}

// buildJobCommand returns the command of the run's job, and prepares ws for it. The program comes
// from the worker's own worklist; the request adds only arguments that pass the task's rules.
func (r *run) buildJobCommand(ws *workspace, env []string, paths worklist.JobPaths) (*execfile.Command, error) {
	request := r.job.Request.Unpack()
	args, err := r.task.BuildArgv(request.Arguments, paths)
	if err != nil {
		return nil, err
	}
	env = append(env,
		"WORKAHOLIC_TICKET="+r.ticketID,
		formatTaskVariable(r.task),
		"WORKAHOLIC_ATTEMPT="+strconv.Itoa(r.job.Attempt),
		r.worker.formatOwnerVariable(),
	)
	if request.Event != "" {
		env = append(env, "WORKAHOLIC_EVENT="+request.Event)
	}
	if paths.MessageFile != "" {
		env = append(env, "WORKAHOLIC_MESSAGE_FILE="+paths.MessageFile)
	}
	if paths.InputDir != "" {
		env = append(env, "WORKAHOLIC_INPUT_DIR="+paths.InputDir, "WORKAHOLIC_OUTPUT_DIR="+paths.OutputDir)
	}
	command := buildCommand(r.task, env)
	command.Args = args
	command.Stdin = r.job.Input
	return r.prepareCommand(ws, command, request.Version)
}

// formatOwnerVariable returns the environment entry that marks the processes of this worker.
func (w *worker) formatOwnerVariable() string { return ipc.OwnerVariable + "=" + w.OwnerID }

// formatTaskVariable returns the environment entry that marks the processes of task.
func formatTaskVariable(task *worklist.Task) string { return "WORKAHOLIC_TASK=" + task.Name }
