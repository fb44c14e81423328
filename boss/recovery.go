package boss

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"time"

	"workaholic/internal/container"
	"workaholic/internal/instance"
	"workaholic/internal/ipc"
	"workaholic/internal/logging"
	"workaholic/internal/osutil"
	"workaholic/internal/protocol"
	"workaholic/internal/retry"
)

const (
	recoverRetryDelay = 250 * time.Millisecond

	// orphanExitTimeout is how long the workers of a crashed boss may take to exit before they are killed.
	orphanExitTimeout  = time.Second
	orphanPollInterval = 20 * time.Millisecond
)

// recoverOwner cleans up after an owner whose processes have exited. It removes the owner's
// containers and temporary directories, and requeues its jobs without waiting for their leases to
// expire. It retries until the queue responds or b.ctx is done, and reports whether it responded.
func (b *boss) recoverOwner(request protocol.RecoverRequest) (recovered bool) {
	for _, dir := range osutil.ListTempDirs(request.OwnerID) {
		if c, found := container.FindInDirectory(dir); found {
			b.removeContainer(c)
		}
		osutil.RemoveTempDir(dir)
	}
	requestCtx := context.WithoutCancel(b.ctx) // the last recovery runs after b.ctx is done
	failures := logging.FailureLogger{Operation: "requeue the jobs of an exited worker"}
	err := retry.Do(b.ctx, retry.Policy{Interval: recoverRetryDelay}, func() error {
		err := b.options.Queue.Recover(requestCtx, request)
		failures.Record(err)
		return err
	})
	return err == nil
}

// removeContainer removes a dead worker's container, which outlives the command that started it.
func (b *boss) removeContainer(c container.Container) {
	argv := c.BuildRemoveCommand()
	var process *childProcess
	enginePath, err := exec.LookPath(argv[0])
	if err == nil {
		cfg := b.options.Config
		env := buildChildEnvironment(append(cfg.ListS3CredentialVariables(), cfg.History.ListCredentialVariables()...)...)
		process, err = b.processes.startChild(enginePath, argv, &os.ProcAttr{Env: env})
	}
	if err != nil {
		slog.Error("cannot remove a dead worker's container", "command", argv, "error", err)
		return
	}
	killTimer := time.AfterFunc(container.CommandTimeout, func() { b.processes.killChild(process) })
	defer killTimer.Stop()
	<-process.exited
}

// recoverCrashedInstances cleans up after the instances of this environment and state_dir that did
// not stop cleanly. It must run before any worker starts.
func (b *boss) recoverCrashedInstances() {
	for _, other := range instance.List(b.options.Config) {
		if other.Environment != b.options.Config.Environment || other.IsAlive() {
			continue
		}
		if other.Role != instance.RoleFront {
			slog.Warn("cleaning up after a boss that did not stop cleanly", "pid", other.PID)
			killProcessesOfBoss(other.ID)
			recovered := b.recoverOwner(protocol.RecoverRequest{OwnerID: other.ID, StartedToken: protocol.AnyRun})
			if !recovered {
				return
			}
		}
		other.Unregister()
	}
}

// killProcessesOfBoss kills the workers and jobs of the crashed boss bossID. It spares detached
// workers and their kept children.
func killProcessesOfBoss(bossID string) {
	listOrphans := func() []int { return osutil.FindMarkedProcesses(ipc.OwnerVariable+"="+bossID+"/", ipc.ReaperName) }
	// A surviving worker is about to report and exit, and its report is more accurate than a recovery.
	deadline := time.Now().Add(orphanExitTimeout)
	for len(listOrphans()) > 0 && time.Now().Before(deadline) {
		time.Sleep(orphanPollInterval)
	}
	killOrphans(listOrphans)
}
