package container

import (
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"
	"strconv"

	"workaholic/internal/execfile"
	"workaholic/internal/worklist"
)

// MountRoot is the directory inside a container that contains the job's mounts.
const MountRoot = "/workaholic"

// initDir is the directory of the init process inside a container. Its parent exists in every image, as a copy requires.
const initDir = MountRoot + "-init"

// Init is the worker's handle to a container's init process, which is a copy of this program that
// calls RunInit. The engine's own init process exits with the job's main process, which kills the descendants.
type Init struct {
	statusReader
	// IsCopied is true if the container gets the program through BuildCopyCommand, which is slower than a mount.
	IsCopied bool

	container Container
	mount     Mount    // of the program
	argv      []string // runs this program inside the container
}

// PrepareInit creates the files that the init process of c needs.
func (c Container) PrepareInit() (i *Init, err error) {
	i = &Init{token: rand.Text(), container: c}
	i.mount = Mount{HostPath: filepath.Join(c.dir, "init"), JobPath: initDir, IsReadOnly: true, isRelabelled: true}
	i.argv, err = copyProgram(i.mount.HostPath, initDir)
	return i, err
}

// buildArgv returns the container's entry point and its arguments. parseInitArgs reads them.
func (i *Init) buildArgv(job *execfile.Command, limits worklist.Limits) []string {
	settings := []string{
		InitCommand, i.token, job.Linger.String(), job.KillGrace.String(), strconv.Itoa(int(job.KillSignal)),
		strconv.FormatInt(limits.MemoryBytes, 10), strconv.Itoa(limits.Processes), job.File,
	}
	return slices.Concat(i.argv, settings, job.Args)
}

// BuildCopyCommand returns the command that copies the program into the created container.
func (i *Init) BuildCopyCommand() []string {
	return []string{i.container.engine, "cp", i.mount.HostPath, i.container.Name() + ":" + initDir}
}

// IsMountError reports whether the create command failed because the engine cannot access the program.
func (i *Init) IsMountError(createErr error) bool {
	return !i.IsCopied && i.mount.IsNamedIn(createErr)
}

// GetExceededLimit returns the error message for the limit that the init process saw the job exceed, or "".
func (i *Init) GetExceededLimit() string { return i.status.ExceededLimit }

// GetResult returns the result of the job's main process, and whether that process has exited.
func (i *Init) GetResult() (result execfile.Result, hasExited bool) {
	status := i.status
	result = execfile.Result{ExitCode: status.ExitCode, Signal: status.Signal, TerminatedChildren: status.TerminatedChildren, MaxRSSBytes: status.MaxRSSBytes}
	if status.StartError != "" {
		result.StartError = errors.New(status.StartError)
	}
	return result, status.HasExited
}
