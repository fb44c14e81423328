package worker

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"workaholic/internal/ipc"
	"workaholic/internal/protocol"
)

const (
	residentCheckInterval        = 250 * time.Millisecond
	unreadyResidentCheckInterval = 50 * time.Millisecond // while a program is not ready

	// residentExitTimeout is how long a program may take to exit after its stdin is closed.
	residentExitTimeout = time.Second
)

// ensureResident returns the task's running program. It starts a new one if the program has exited,
// or if its task, env or bundle version has changed.
func (r *run) ensureResident(env []string, version string) (*resident, error) {
	if r.task.Bundle != nil && version == r.task.Bundle.Version {
		version = ""
	}
	if res := r.worker.residents[r.task.Name]; res != nil {
		res.rebindTask(r.task, env)
		if res.task == r.task && res.version == version && res.isAliveBefore(r) {
			return res, nil
		}
		r.worker.stopResident(res, r.renewLease)
		if res.process.LimitError() != "" {
			res.logUnexpectedExit()
		}
	}
	return r.startResident(env, version)
}

// isAliveBefore reports whether the program is running, and drains its output since the last job,
// which must not be attributed to r. Within a reservation, the end of the previous job has just done both.
func (res *resident) isAliveBefore(r *run) bool {
	return (r.followsJob && !res.process.MayHaveExited()) || res.process.IsAlive()
}

// startResident starts the program of the run's task, and adds it to the worker's residents.
func (r *run) startResident(env []string, version string) (*resident, error) {
	res := newResident(r.task, env, version)
	command := buildCommand(r.task, append(env, formatTaskVariable(r.task), r.worker.formatOwnerVariable()))
	// Python buffers its writes to a pipe by default, so a reply would never arrive.
	command.Env = addDefaultVariable(command.Env, "PYTHONUNBUFFERED", "1")
	command.Args = r.task.Args
	command, err := r.prepareCommand(res.workspace, command, version)
	if err == nil {
		command.Interactive = true
		res.process, err = r.startProcess(command, res.handleOutput)
	}
	if err != nil {
		r.worker.cleanUpWorkspace(res.workspace, r.renewLease)
		return nil, err
	}
	r.worker.residents[r.task.Name] = res
	return res, nil
}

// prestartResident starts the program of a task that must be ready before it gets a job.
func (w *worker) prestartResident(a *assignment, taskName string) {
	task := a.tasks[taskName]
	backoff := a.prestartBackoffs[taskName]
	backoff.RecordStart()
	r := newRun(w, &protocol.Job{}, task)
	if _, err := r.startResident(a.getEnvironment(task), ""); err != nil {
		delay := backoff.RecordExit(false)
		slog.Error("cannot start a resident program", "task", taskName, "error", err, "retry_delay", delay)
	}
}

// stopResident closes the program's stdin, and terminates the program if it has not exited after
// residentExitTimeout. It calls onPoll periodically while it waits.
func (w *worker) stopResident(res *resident, onPoll func()) {
	a := w.assignment.Load()
	taskName := res.task.Name
	delete(w.residents, taskName)
	delete(a.idleStopped, taskName)
	if backoff := a.prestartBackoffs[taskName]; backoff != nil {
		if !res.ready {
			backoff.RecordStart() // the uptime of a program that was never ready must not reset the backoff
		}
		backoff.RecordExit(res.ready && res.jobCount > 0)
	}

	res.process.CloseInput()
	closedAt := time.Now()
	for !res.process.Poll(maxPollTimeout) {
		if w.getStopMode() == ipc.StopOrphaned {
			res.process.Kill()
		} else if time.Since(closedAt) > residentExitTimeout {
			res.process.Terminate()
		}
		onPoll()
	}
	res.stdout.flushAsText()
	res.stderr.flushAsText()
	res.process.Close()
	w.cleanUpWorkspace(res.workspace, onPoll)
}

func (w *worker) stopAllResidents() {
	for _, res := range w.residents {
		w.stopResident(res, noop)
	}
}

// hasResidents reports whether the worker runs a resident program, or must prestart one.
func (w *worker) hasResidents(a *assignment) bool {
	return len(w.residents) > 0 || len(a.prestartBackoffs) > 0
}

func (w *worker) isResidentCheckDue(a *assignment) bool {
	return w.hasResidents(a) && time.Since(w.lastResidentCheck) >= residentCheckInterval
}

// listPendingActions returns the actions that stop the outdated, dead and idle programs, and that
// prestart the missing ones. Listing them is fast, but running them may be slow.
func (w *worker) listPendingActions(a *assignment) []func() {
	var actions []func()
	for taskName, res := range w.residents {
		task := a.tasks[taskName]
		if task != nil {
			res.rebindTask(task, a.getEnvironment(task))
		}
		switch {
		case res.task != task: // the task was edited or removed
			actions = append(actions, func() { w.stopResident(res, noop) })
		case !res.process.IsAlive():
			actions = append(actions, func() {
				w.stopResident(res, noop)
				res.logUnexpectedExit()
			})
		case res.hasIdleTimedOut():
			actions = append(actions, func() {
				w.stopResident(res, noop)
				a.idleStopped[taskName] = true
			})
		}
	}
	for taskName, backoff := range a.prestartBackoffs {
		if w.residents[taskName] == nil && !a.idleStopped[taskName] && backoff.Remaining() <= 0 {
			actions = append(actions, func() { w.prestartResident(a, taskName) })
		}
	}
	return actions
}

func (res *resident) hasIdleTimedOut() bool {
	timeout := res.task.Resident.IdleTimeout()
	return res.ready && timeout > 0 && time.Since(res.lastUsedAt) > timeout
}

func (res *resident) logUnexpectedExit() {
	message := cmp.Or(buildOutcome(res.process.Result(), nil).Error, zeroExitMessage)
	slog.Error("a resident program died outside a job", "task", res.task.Name, "was_ready", res.ready, "error", message)
}

// listUnreadyTasks returns the tasks that the worker must not claim until their program is ready.
// A task whose program was stopped after idleSeconds is claimable: its next job restarts the program.
func (w *worker) listUnreadyTasks(a *assignment) []string {
	var taskNames []string
	for taskName := range a.prestartBackoffs {
		claimable := a.idleStopped[taskName]
		if res := w.residents[taskName]; res != nil {
			claimable = res.ready
		}
		if !claimable {
			taskNames = append(taskNames, taskName)
		}
	}
	return taskNames
}

// claimJobWithResidents runs the pending actions and then claims a job. In the other order, the
// job's lease would not be renewed during the actions. It cancels the claim when another action is
// pending or a program has become ready.
func (w *worker) claimJobWithResidents(a *assignment) (job *protocol.Job, err error) {
	for _, action := range w.listPendingActions(a) {
		action()
	}
	w.lastResidentCheck = time.Now()

	ctx, cancel := context.WithCancel(a.ctx)
	defer cancel()
	request := w.buildClaimRequest(a)
	unreadyCount := len(w.listUnreadyTasks(a))
	done := make(chan struct{})
	go func() {
		defer close(done)
		job, err = w.Queue.Claim(ctx, request)
	}()

	interval := residentCheckInterval
	if unreadyCount > 0 {
		interval = unreadyResidentCheckInterval
	}
	for {
		select {
		case <-done:
			return job, err
		case <-time.After(interval):
			if len(w.listPendingActions(a)) > 0 || len(w.listUnreadyTasks(a)) != unreadyCount {
				cancel()
			}
		}
	}
}
