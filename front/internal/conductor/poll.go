package conductor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gofiber/fiber/v2"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
	"workaholic/internal/protocol"
	"workaholic/internal/worklist"
)

const (
	maxPollCount             = 1000
	defaultPollTimeoutMillis = "100" // as in Conductor
)

// PollTask handles GET /api/tasks/poll/:task.
func (h *Handler) PollTask(ctx context.Context, r auth.Request) error {
	tasks, err := h.pollTasks(ctx, r, 1, 0)
	if err != nil {
		return err
	}
	return writeOptionalTask(r.Request, tasks)
}

// PollBatch handles GET /api/tasks/poll/batch/:task.
func (h *Handler) PollBatch(ctx context.Context, r auth.Request) error {
	maxCount, err := httpapi.ParseInt("count", r.Query("count", "1"), 0, maxPollCount)
	if err != nil {
		return err
	}
	timeoutMillis, err := httpapi.ParseInt("timeout", r.Query("timeout", defaultPollTimeoutMillis), 0, int(api.MaxWait.Milliseconds()))
	if err != nil {
		return err
	}
	tasks, err := h.pollTasks(ctx, r, maxCount, time.Duration(timeoutMillis)*time.Millisecond)
	if err != nil {
		return err
	}
	return r.WriteJSON(tasks)
}

// writeOptionalTask responds with the first of tasks, or with status 204 if there is none.
func writeOptionalTask(r httpapi.Request, tasks []taskResponse) error {
	if len(tasks) == 0 {
		r.Status(fiber.StatusNoContent)
		return nil
	}
	return r.WriteJSON(tasks[0])
}

func (h *Handler) pollTasks(ctx context.Context, r auth.Request, maxCount int, timeout time.Duration) ([]taskResponse, error) {
	p, err := parsePoller(r.Request)
	if err != nil {
		return nil, err
	}
	definition, err := h.service.GetDefinition(ctx, r.Principal, p.task)
	if err != nil {
		return nil, err
	}
	if !definition.Remote {
		return nil, httpapi.NewBadRequest(`the task %q is run by pools; to poll it, replace its execFile with "remote": true`, p.task)
	}
	if r.Method() == fiber.MethodHead { // the response has no body, so a claimed job would be lost
		return nil, nil
	}
	r.Set(fiber.HeaderCacheControl, "no-store")
	return h.claimTasks(ctx, r, p, definition, maxCount, timeout)
}

func parsePoller(r httpapi.Request) (poller, error) {
	task, err := r.ParseTaskParam()
	if err != nil {
		return poller{}, err
	}
	p := poller{
		workerID: cmp.Or(string(r.PeekQuery("workerid")), defaultWorkerID),
		task:     task,
		domain:   string(r.PeekQuery("domain")),
	}
	return p, cmp.Or(httpapi.ValidateIdentifier("workerid", p.workerID), httpapi.ValidateIdentifier("domain", p.domain))
}

// claimTasks claims up to maxCount jobs. It waits up to timeout for the first job only, and adds
// those that are due by then.
func (h *Handler) claimTasks(
	ctx context.Context, r auth.Request, p poller, definition *worklist.Definition, maxCount int, timeout time.Duration,
) ([]taskResponse, error) {
	state := h.pollers.beginPoll(p, r.Authorizer.GetClientAddress(r.Request).String())
	defer h.pollers.endPoll(state)

	var jobs []*protocol.Job
	tasks := []taskResponse{}
	totalBytes := 0
	for len(jobs) < maxCount && totalBytes < api.MaxBodyBytes {
		job, err := h.claimJob(ctx, r, p, timeout)
		if err != nil && len(jobs) == 0 { // after a later error, the jobs already claimed are delivered
			return nil, err
		}
		if job == nil {
			break
		}
		task := newTaskResponse(job, p, definition)
		dependencyBytes, err := h.addDependencies(ctx, &task, job)
		if err != nil {
			_ = h.abandonJob(ctx, p, job, err) // otherwise its lease expires
			break
		}
		jobs, tasks = append(jobs, job), append(tasks, task)
		totalBytes += len(job.Input) + len(job.Request) + len(job.Message) + dependencyBytes
		timeout = 0
	}
	if len(jobs) > 0 && r.IsDisconnected() {
		return nil, h.releaseJobs(ctx, p, jobs)
	}
	return tasks, nil
}

// claimJob returns nil if no job is available within timeout.
func (h *Handler) claimJob(ctx context.Context, r auth.Request, p poller, timeout time.Duration) (*protocol.Job, error) {
	claim := p.newClaimRequest()
	// A short timeout can pass before Claim starts, and must not hide a job that is due.
	if job, err := h.queue.TryClaim(ctx, claim); job != nil || err != nil || timeout == 0 {
		return job, err
	}
	waitCtx, cancel := r.NewClaimContext(timeout)
	defer cancel()
	for waitCtx.Err() == nil {
		job, err := h.queue.Claim(waitCtx, claim)
		if job != nil || err != nil {
			return job, err
		}
	}
	return nil, nil
}

// releaseJobs undoes the claims of a client that has disconnected. Each job returns to the head of
// its ready queue, so releasing them in reverse preserves their order.
func (h *Handler) releaseJobs(ctx context.Context, p poller, jobs []*protocol.Job) error {
	for _, job := range slices.Backward(jobs) {
		report := protocol.Report{Run: job.Run, Disposition: protocol.Unstarted}
		if err := h.queue.ReturnJob(ctx, job, report, p.newGroup()); err != nil {
			return err
		}
	}
	return nil
}
