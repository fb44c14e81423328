package container

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"workaholic/internal/execfile"
	"workaholic/internal/worklist"
)

// CommandTimeout is the time limit for the commands of BuildRemoveCommand and BuildOOMQueryCommand.
const CommandTimeout = 30 * time.Second

// maxEnvFileValueBytes keeps a line of an env file within the engines' limit of 64 KiB.
const maxEnvFileValueBytes = 60_000

// BuildCreateCommand returns the command that creates the container for job, and the variables to
// add to that command's environment. The paths in job are paths inside the container. Creating is
// separate from starting, so that the output and the failure of an image pull are not the job's.
// If jobInit is nil, the container uses the engine's init process.
func (c Container) BuildCreateCommand(task *worklist.Task, job *execfile.Command, mounts []Mount, jobInit *Init) (argv, env []string, err error) {
	settings := task.Container
	argv, err = c.buildIsolatedCreatePrefix()
	if err != nil {
		return nil, nil, err
	}
	// Without an init process the job would be PID 1, which ignores every signal that it has no handler for.
	jobArgv, initFlags := append([]string{job.File}, job.Args...), []string{"--init"}
	if jobInit != nil {
		jobArgv, initFlags = jobInit.buildArgv(job, task.Limits), []string{"--init=false"}
		if !jobInit.IsCopied {
			mounts = append(slices.Clip(mounts), jobInit.mount)
		}
	}
	argv = slices.Concat(argv, initFlags, buildLimitFlags(task.Limits))
	if task.Limits.MemoryBytes == 0 { // otherwise the exited container must remain for BuildOOMQueryCommand
		argv = append(argv, "--rm")
	}
	argv = append(argv, "--name", c.Name(), "--interactive", "--stop-timeout=0",
		"--security-opt=no-new-privileges", "--entrypoint="+jobArgv[0])
	addFlagIfSet := func(name, value string) {
		if value != "" && value != "0" {
			argv = append(argv, "--"+name+"="+value)
		}
	}
	addFlagIfSet("log-driver", c.selectLogDriver())
	addFlagIfSet("memory", settings.Memory)
	addFlagIfSet("cpus", strconv.FormatFloat(settings.CPUs, 'f', -1, 64))
	addFlagIfSet("network", settings.Network)
	addFlagIfSet("workdir", job.Dir)
	if job.UID != nil && job.GID != nil {
		argv = append(argv, fmt.Sprintf("--user=%d:%d", *job.UID, *job.GID))
	} else if job.UID != nil {
		argv = append(argv, fmt.Sprintf("--user=%d", *job.UID))
	}
	for _, mount := range mounts {
		argv = append(argv, c.formatMountFlag(mount))
	}
	for _, mount := range settings.Mounts {
		addFlagIfSet("volume", mount)
	}

	// No value may be visible in ps. Values go in an env file, or in the engine's own environment
	// if they do not fit on one line of that file.
	var envFile strings.Builder
	for _, variable := range job.Env {
		name, value, _ := strings.Cut(variable, "=")
		if strings.ContainsAny(value, "\r\n") || len(value) > maxEnvFileValueBytes {
			addFlagIfSet("env", name)
			env = append(env, variable)
		} else {
			envFile.WriteString(variable + "\n")
		}
	}
	envFilePath := filepath.Join(c.dir, "env")
	argv = append(argv, "--env-file="+envFilePath, settings.Image)
	argv = append(argv, jobArgv[1:]...)
	return argv, env, os.WriteFile(envFilePath, []byte(envFile.String()), 0o600)
}

// buildIsolatedCreatePrefix returns the first arguments of the create command. They prevent the
// engine from adding the worker's variables or proxy settings to the container's environment.
func (c Container) buildIsolatedCreatePrefix() ([]string, error) {
	switch {
	case c.isLocalPodman():
		// containers.conf may enable env_host. A remote podman does not support that flag.
		return []string{c.engine, "create", "--http-proxy=false", "--env-host=false"}, nil
	case c.engine == "podman":
		return []string{c.engine, "create", "--http-proxy=false"}, nil
	}
	configDir, err := prepareDockerConfig(c.dir)
	if configDir == "" {
		return []string{c.engine, "create"}, err
	}
	return []string{c.engine, "--config=" + configDir, "create"}, nil
}

// isLocalPodman reports whether the engine is a podman that runs containers itself, without a service.
func (c Container) isLocalPodman() bool {
	isRemote := os.Getenv("CONTAINER_HOST") != "" || os.Getenv("CONTAINER_CONNECTION") != ""
	return c.engine == "podman" && runtime.GOOS == "linux" && !isRemote
}

// selectLogDriver returns a log driver that stores nothing, since the worker stores and limits the
// output. A local podman can pass the worker's pipes directly to the job. When it relays them
// instead, it loses the output of a job that does not read its stdin.
func (c Container) selectLogDriver() string {
	if c.isLocalPodman() {
		return "passthrough"
	}
	return "none"
}

// BuildStartCommand returns the command that starts the container and forwards stdin, output,
// signals and the exit code. It disables the detach keys, or podman would intercept Ctrl-P Ctrl-Q in stdin.
func (c Container) BuildStartCommand() []string {
	return []string{c.engine, "start", "--attach", "--interactive", "--detach-keys=", c.Name()}
}

// BuildRemoveCommand returns the command that stops and removes the container.
// Killing the start command alone would leave the container running.
func (c Container) BuildRemoveCommand() []string {
	return []string{c.engine, "rm", "--force", "--volumes", c.Name()}
}
