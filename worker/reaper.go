package worker

import (
	"log/slog"

	"workaholic/internal/execfile"
	"workaholic/internal/osutil"
)

// keptJob is a finished keepChildren job whose children are still running. They need its workspace until they exit.
type keptJob struct {
	process   *execfile.Process
	workspace *workspace
}

// reapKeptChildren detaches the worker from its pool, and returns when the last kept child has exited.
func (w *worker) reapKeptChildren() {
	job := w.keptJob
	if job.workspace.tempDir != "" {
		// The boss removes the unlocked temporary directories of a detached worker.
		unlock := osutil.LockTempDir(job.workspace.tempDir)
		defer unlock()
	}
	slog.Info("detaching from the pool to reap the children that the job keeps")
	w.Detach()
	osutil.ReleaseMemory()
	job.process.ReapChildren(func(stream execfile.Stream, data []byte) {
		slog.Info("a kept child printed", "stream", stream.String(), "text", string(data))
	})
	if message := job.process.LimitError(); message != "" {
		slog.Error("the kept children of a job were killed", "error", message)
	}
	w.cleanUpWorkspace(job.workspace, noop)
}
