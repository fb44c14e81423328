package worker

import (
	"context"
	"fmt"
	"time"

	"workaholic/internal/container"
	"workaholic/internal/execfile"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// run is one attempt of a job.
type run struct {
	worker     *worker
	job        *protocol.Job
	ticketID   string
	task       *worklist.Task
	startedAt  time.Time
	spawnedAt  time.Time // the start of the task's timeout; zero while the workspace is prepared
	stdout     outputBuffer
	stderr     outputBuffer
	lease      lease
	abortCause *protocol.Outcome // why the worker aborted the job; the first cause is never replaced

	containerInit *container.Init // nil without a container, or if it uses the engine's init process

	startedAtMillis int64 // startedAt on Redis's clock; 0 unless the job shares its reservation
	followsJob      bool  // the previous job of the reservation has just finished
}

func newRun(w *worker, job *protocol.Job, task *worklist.Task) *run {
	now := time.Now()
	return &run{
		worker:    w,
		job:       job,
		ticketID:  job.Ticket.String(),
		task:      task,
		startedAt: now,
		stdout:    outputBuffer{limit: task.OutputLimit},
		stderr:    outputBuffer{limit: task.OutputLimit},
		lease:     lease{duration: time.Duration(job.LeaseMillis) * time.Millisecond, lastRequestAt: now, lastRenewedAt: now},
	}
}

// runToCompletion runs the job with the environment env, and returns the report for the queue.
func (r *run) runToCompletion(env []string) protocol.Report {
	outcome := r.execute(env)
	duration := time.Since(r.startedAt)
	if r.startedAtMillis > 0 {
		outcome.FinishedAtMillis = r.startedAtMillis + duration.Milliseconds()
	}
	r.logOutcome(outcome, duration)
	progress := r.buildProgress()
	progress.Output = r.stderr.appendSizeChunk(r.stdout.appendSizeChunk(progress.Output, ticket.Stdout), ticket.Stderr)
	report := protocol.Report{Progress: progress, Outcome: outcome}
	if progress.UploadsResult {
		report.WholeOutput = &[2]ticket.Output{r.stdout.getRetained(), r.stderr.getRetained()}
	}
	return report
}

// execute runs the job with the environment env, in a new process or in the task's resident program.
func (r *run) execute(env []string) protocol.Outcome {
	var outcome protocol.Outcome
	var startErr error
	if r.task.Resident != nil {
		outcome, startErr = r.executeInResident(env)
	} else {
		outcome, startErr = r.executeInNewProcess(env)
	}
	switch {
	case startErr == nil:
		return outcome
	case r.abortCause != nil:
		return *r.abortCause
	default:
		return newFailure(ticket.ReasonSpawn, startErr.Error())
	}
}

// executeInNewProcess returns an error only if the job could not be started.
func (r *run) executeInNewProcess(env []string) (protocol.Outcome, error) {
	ws := &workspace{}
	defer func() {
		if r.worker.keptJob == nil {
			r.releaseWorkspace(ws)
		}
	}()
	messageFile, err := r.createMessageFile(ws)
	if err != nil {
		return protocol.Outcome{}, err
	}
	dependenciesFile, dependencyFileSets, err := r.createDependenciesFile(ws)
	if err != nil {
		return protocol.Outcome{}, err
	}
	if dependenciesFile != "" {
		env = append(env, "WORKAHOLIC_DEPENDENCIES_FILE="+dependenciesFile)
	}
	dirs, err := r.prepareFiles(ws, dependencyFileSets)
	if err != nil {
		return protocol.Outcome{}, err
	}
	paths := worklist.JobPaths{MessageFile: messageFile.jobPath, InputDir: dirs.input.jobPath, OutputDir: dirs.output.jobPath}
	command, err := r.buildJobCommand(ws, env, paths)
	if err != nil {
		return protocol.Outcome{}, err
	}
	process, err := r.runJobProcess(ws, command)
	if err != nil {
		return protocol.Outcome{}, err
	}
	if process.HasKeptChildren() {
		r.worker.keptJob = &keptJob{process: process, workspace: ws}
	} else {
		process.Close()
	}
	r.recordContainerLimit(ws, process)
	outcome := buildOutcome(r.getProcessResult(ws, process), r.abortCause)
	attachMessage(&outcome, messageFile.hostPath, r.getRequiredOwnerID())
	r.attachFiles(ws, &outcome, dirs.output.hostPath)
	return outcome, nil
}

// runProcess starts command, and supervises it until it is done.
func (r *run) runProcess(command *execfile.Command, onOutput execfile.OutputFunc) (*execfile.Process, error) {
	process, err := r.startProcess(command, onOutput)
	if err != nil {
		return nil, err
	}
	for !process.Poll(r.getPollTimeout()) {
		r.superviseProcess(process)
	}
	return process, nil
}

// startProcess starts command, unless the run was aborted while its workspace was prepared.
func (r *run) startProcess(command *execfile.Command, onOutput execfile.OutputFunc) (*execfile.Process, error) {
	if r.abortCause != nil {
		return nil, context.Canceled
	}
	r.spawnedAt = time.Now()
	return r.worker.runner.Start(command, onOutput)
}

// getProcessResult returns the result of process. A failure of the container engine becomes its StartError.
// A kill for a limit becomes the abortCause, unless there is an earlier one.
func (r *run) getProcessResult(ws *workspace, process *execfile.Process) execfile.Result {
	if message := process.LimitError(); message != "" && r.abortCause == nil {
		r.abortCause = new(newFailure(ticket.ReasonLimit, message))
	}
	if result, hasExited := r.getContainerResult(); hasExited {
		return result
	}
	result := process.Result()
	result.CPU = max(result.CPU, time.Microsecond) // 0 means that it was not measured
	if ws.container != nil {
		result.CPU, result.MaxRSSBytes = 0, 0 // they are those of the engine's command
	}
	if ws.container != nil && result.ExitCode != 0 && r.stdout.totalBytes == 0 {
		result.StartError = container.GetStartError(r.task.ExecFile, result.ExitCode, r.stderr.head)
	}
	return result
}

// writeOutput buffers the job's output, and aborts the job if a stream exceeds the task's maxBuffer.
func (r *run) writeOutput(stream execfile.Stream, data []byte) {
	buffer := &r.stdout
	if stream == execfile.Stderr {
		buffer = &r.stderr
	}
	buffer.write(data)
	if limit := r.task.MaxBuffer; limit > 0 && buffer.totalBytes > limit && r.abortCause == nil {
		r.abortCause = new(newFailure(ticket.ReasonMaxBuffer, fmt.Sprintf("printed more than maxBuffer, %d bytes", limit)))
	}
}
