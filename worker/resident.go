package worker

import (
	"bytes"
	"encoding/json/jsontext"
	"io"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"workaholic/internal/execfile"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// resident is a long-running program that serves the jobs of one task, one at a time.
type resident struct {
	task        *worklist.Task
	env         []string
	version     string // the bundle version that a request selected, or "" for the task's default
	workspace   *workspace
	process     *execfile.Process
	stdout      lineSplitter
	stderr      lineSplitter
	pastTickets recentTickets
	ready       bool
	jobCount    int
	lastUsedAt  time.Time

	rssSampledAt time.Time

	// These fields are zero between jobs.
	currentRun   *run
	sentTicketID string            // set when the request line is written
	replyOutcome *protocol.Outcome // set when the reply arrives
	streamedLine io.Reader         // the unwritten part of the request line of a job with dependencies
}

// newResident returns a resident whose process is not started.
func newResident(task *worklist.Task, env []string, version string) *resident {
	res := &resident{
		task:       task,
		env:        env,
		version:    version,
		workspace:  &workspace{},
		ready:      !task.Resident.Ready,
		lastUsedAt: time.Now(),
	}
	res.stdout = lineSplitter{onText: res.forwardStdout, onLine: res.handleLine}
	res.stderr = lineSplitter{onText: res.forwardStderr, onLine: res.handleStderrLine}
	return res
}

// executeInResident runs the job in the task's resident program.
// It returns an error only if the job could not be started.
func (r *run) executeInResident(env []string) (protocol.Outcome, error) {
	request := r.job.Request.Unpack()
	if err := r.task.ValidateArguments(request.Arguments); err != nil {
		return protocol.Outcome{}, err
	}
	if err := r.task.ValidateVersion(request.Version); err != nil {
		return protocol.Outcome{}, err
	}
	request.Arguments = r.task.WithDefaults(request.Arguments)
	requestLine, err := encodeRequestLine(r.ticketID, request, r.job.Input)
	if err != nil {
		return protocol.Outcome{}, err
	}
	var streamedLine io.ReadCloser
	if r.job.DependencyCount > 0 {
		ws := &workspace{}
		defer r.releaseWorkspace(ws)
		if streamedLine, err = r.openLineWithDependencies(ws, requestLine); err != nil {
			return protocol.Outcome{}, err
		}
		defer func() { _ = streamedLine.Close() }()
		if r.abortCause != nil {
			return *r.abortCause, nil
		}
		requestLine, r.followsJob = nil, false // the program may have exited or printed during the download
	}
	res, err := r.ensureResident(env, request.Version)
	if err != nil {
		return protocol.Outcome{}, err
	}

	res.streamedLine = streamedLine
	outcome, exited := res.serveJob(r, requestLine)
	hasPartialLine := res.streamedLine != nil // the next line would continue it
	res.streamedLine = nil
	res.jobCount++
	res.lastUsedAt = time.Now()
	if outcome.Reason != ticket.ReasonSpawn {
		outcome.MaxRSSBytes = res.samplePeakRSS()
	}
	if exited || hasPartialLine || res.jobCount == res.task.Resident.MaxJobs {
		r.worker.stopResident(res, r.renewLease)
	}
	return outcome, nil
}

// rebindTask points res at task if task and env equal those that res was started with, as they do
// after an unrelated worklist edit. Afterwards, res.task != task means that the program is outdated.
func (res *resident) rebindTask(task *worklist.Task, env []string) {
	if res.task != task && reflect.DeepEqual(res.task, task) && slices.Equal(res.env, env) {
		res.task = task
	}
}

// serveJob writes requestLine, or res.streamedLine, once the program is ready, and waits for its reply or its exit.
func (res *resident) serveJob(r *run, requestLine []byte) (outcome protocol.Outcome, exited bool) {
	if res.ready {
		res.stdout.flushAsText()
	}
	res.stderr.flushAsText()
	res.currentRun = r
	r.spawnedAt = time.Now()
	defer res.clearJob()

	for !exited {
		if res.ready && res.sentTicketID == "" {
			res.sentTicketID = r.ticketID
			res.process.WriteInput(requestLine)
			if r.followsJob { // the first job of each reservation reaps the program's orphans
				res.process.PollOutput(r.getPollTimeout())
			}
		}
		if res.ready {
			res.writeStreamedLine()
		}
		if res.replyOutcome == nil || r.abortCause != nil { // an aborted job ends only with its program
			exited = res.process.Poll(r.getPollTimeout())
		}
		if res.replyOutcome != nil {
			res.process.Drain() // the job's stderr may still be unread
			res.stderr.flushAsLine()
			if r.abortCause == nil {
				res.stdout.flushAsText()
				return *res.replyOutcome, exited
			}
		}
		if !exited {
			r.superviseProcess(res.process)
		}
	}

	res.stderr.flushAsLine()
	res.stdout.flushAsLine() // the last reply may have no newline
	if res.replyOutcome != nil && r.abortCause == nil {
		return *res.replyOutcome, true
	}
	return res.buildExitOutcome(r), true
}

func (res *resident) clearJob() {
	res.pastTickets.add(res.currentRun.job.Ticket)
	res.currentRun = nil
	res.sentTicketID = ""
	res.replyOutcome = nil
}

// buildExitOutcome returns the outcome of r after the program has exited without a valid reply.
func (res *resident) buildExitOutcome(r *run) protocol.Outcome {
	r.recordContainerLimit(res.workspace, res.process)
	result := r.getProcessResult(res.workspace, res.process)
	result.CPU = 0 // it is the total of all the program's jobs
	outcome := buildOutcome(result, r.abortCause)
	if outcome.Disposition == protocol.Succeeded {
		outcome = newFailure(ticket.ReasonFailed, zeroExitMessage)
	}

	exitedUnexpectedly := r.abortCause == nil && result.StartError == nil
	if exitedUnexpectedly || outcome.Reason == ticket.ReasonTimeout {
		if res.ready {
			outcome.Error += ` before it replied with a line such as {"ticket": "` + r.ticketID + `"}`
		} else {
			outcome.Error += ` before it printed {"ready": true}`
		}
	}
	return outcome
}

// handleOutput is the execfile.OutputFunc of the program.
func (res *resident) handleOutput(stream execfile.Stream, data []byte) {
	if stream == execfile.Stdout {
		res.stdout.write(data)
	} else {
		res.stderr.write(data)
	}
}

// forwardOutput passes data to the current job or, between jobs, to the worker's log.
func (res *resident) forwardOutput(stream execfile.Stream, data []byte) {
	if res.currentRun != nil {
		res.currentRun.writeOutput(stream, data)
	} else {
		res.logOutput(data)
	}
}

// logOutput writes output that belongs to no running job to the worker's log.
func (res *resident) logOutput(data []byte) {
	if len(data) > 0 {
		slog.Info("a resident program printed", "task", res.task.Name, "text", string(data))
	}
}

func (res *resident) forwardStdout(data []byte) { res.forwardOutput(execfile.Stdout, data) }

func (res *resident) forwardStderr(data []byte) { res.forwardOutput(execfile.Stderr, data) }

func (res *resident) handleStderrLine(line []byte) { res.forwardLine(execfile.Stderr, line) }

// forwardLine forwards a line that is not the current job's reply. If it ends with an object
// whose ticket is that of an earlier job, the object goes to the worker's log instead.
func (res *resident) forwardLine(stream execfile.Stream, line []byte) {
	if res.currentRun != nil {
		object, prefix := findReply(line, ticketKey)
		if object != nil && object.Ticket != res.currentRun.ticketID && res.pastTickets.contains(object.Ticket) {
			res.logOutput(line[len(prefix):])
			line = prefix
		}
	}
	res.forwardOutput(stream, line)
}

// handleLine handles a line of stdout that may end with a reply.
func (res *resident) handleLine(line []byte) {
	switch {
	case !res.ready:
		res.handleStartupLine(line)
	case res.sentTicketID != "" && res.replyOutcome == nil:
		res.handleJobLine(line)
	default:
		res.forwardLine(execfile.Stdout, line)
	}
}

// handleStartupLine marks the program ready if line ends with {"ready": true}.
func (res *resident) handleStartupLine(line []byte) {
	reply, prefix := findReply(line, `"ready"`)
	if reply == nil || reply.Ready.Kind() != jsontext.KindTrue {
		res.forwardStdout(line)
		return
	}
	res.ready = true
	res.lastUsedAt = time.Now()
	res.forwardStdout(prefix)
}

// handleJobLine sets res.replyOutcome if line ends with the reply to the current job.
func (res *resident) handleJobLine(line []byte) {
	reply, prefix := findReply(line, res.sentTicketID)
	if reply != nil && reply.Ticket == res.sentTicketID && !reply.isLogRecord() {
		// Text followed by the request's own JSON is a log line of the program, not a reply.
		isLoggedRequest := reply.Argument != nil && (res.stdout.hasTextPrefix || len(prefix) > 0)
		if !isLoggedRequest {
			outcome, stdout := reply.decodeOutcome()
			res.forwardStdout(prefix)
			res.replyOutcome = &outcome
			res.forwardStdout([]byte(stdout))
			return
		}
	}
	if res.stdout.oversized && bytes.Contains(line, []byte(res.sentTicketID)) && res.currentRun.abortCause == nil {
		res.currentRun.abortCause = new(newFailure(ticket.ReasonFailed, "its reply is over the limit of 16 MiB; print the output before the reply"))
	}
	res.forwardLine(execfile.Stdout, line)
}
