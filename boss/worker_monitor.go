package boss

import (
	"fmt"
	"log/slog"

	"workaholic/internal/config"
	"workaholic/internal/ipc"
	"workaholic/internal/osutil"
	"workaholic/internal/protocol"
)

// spawnWorker starts worker number of p, and a goroutine that monitors it. b.mu must be held.
func (b *boss) spawnWorker(p *pool, number int) error {
	statusFile, err := osutil.CreateMemoryFile()
	if err != nil {
		return err
	}
	b.spawnCount++
	w := &workerProcess{
		id:         fmt.Sprintf("%s:%s:%d", b.host, p.name, number),
		ownerID:    fmt.Sprintf("%s/%d", b.instance.ID, b.spawnCount),
		statusFile: ipc.StatusFile{File: statusFile},
		state:      workerRunning,
	}
	workerConfig := *b.config
	workerConfig.History = config.History{} // a worker does not need the database password
	logName := fmt.Sprintf("%s-%d", p.name, number)
	args := []string{ipc.WorkerCommand, w.id, ipc.OwnerVariable + "=" + w.ownerID}
	env := buildChildEnvironment(b.options.Config.History.ListCredentialVariables()...)
	restoreTimerSlack := osutil.AdjustTimerSlack(osutil.WorkerTimerSlack)
	w.roleProcess, err = b.startRole(logName, &workerConfig, args, env, statusFile)
	restoreTimerSlack()
	if err != nil {
		_ = statusFile.Close()
		return err
	}
	w.sendAssignment(p.assignment)
	p.workers[number] = w
	b.workerMonitors.Go(func() { b.monitorWorker(p, number, w) })
	return nil
}

// monitorWorker waits until w exits or detaches, removes it from p, and recovers its job.
func (b *boss) monitorWorker(p *pool, number int, w *workerProcess) {
	statusLine := <-w.statusLine
	detached := statusLine == ipc.ReaperName
	if !detached {
		<-w.exited
		if w.exitStatus != 0 {
			killOrphans(b.processes.listOrphans)
		}
		<-w.logDrained
	}

	b.mu.Lock()
	var exit workerExit
	if detached {
		exit = w.handleDetach()
	} else {
		exit = w.handleExit()
	}
	delete(p.workers, number)
	delay := p.getBackoff(number).RecordExit(exit.resetsBackoff)
	if exit.unexpected {
		slog.Error("a worker died", "worker", w.id, "pid", w.pid, "error", w.describeExit(), "replaced_after", delay)
	}
	b.reconcile()
	b.triggerHeartbeat()
	b.mu.Unlock()

	// A clean exit needs recovery too: the reply to the worker's last claim may have been lost.
	b.recoverOwner(protocol.RecoverRequest{OwnerID: w.ownerID, StartedToken: exit.lastStartedToken})
}
