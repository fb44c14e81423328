package conductor

import (
	"cmp"
	"context"
	"encoding/json/v2"

	"github.com/gofiber/fiber/v2"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// In Conductor a stale report is not an error. Its JavaScript SDK retries an error status for 30
// seconds and takes no other job meanwhile, so a header signals that the report was ignored.
const (
	ignoredReportHeader   = "X-Report-Ignored"
	staleReportMessage    = "this run is over: it was reported already, cancelled, timed out or lost its lease; stop its work and poll again"
	unusableReportMessage = "this report is unusable, so its attempt has failed; the ticket's record has the cause"
)

// updateOutcome is the effect of a taskResult.
type updateOutcome struct {
	applied    bool // false if the report was stale
	poller     poller
	definition *worklist.Definition // nil if the task is no longer in a worklist
}

// UpdateTask handles POST /api/tasks.
func (h *Handler) UpdateTask(ctx context.Context, r auth.Request) error {
	result, err := readTaskResult(r.Request)
	if err != nil {
		return err
	}
	return h.applyAndRespond(ctx, r, &result, result.id.text)
}

// UpdateTaskAndPoll handles POST /api/tasks/update-v2, which responds to a final report with the
// worker's next job. After any other report the worker may still be busy.
func (h *Handler) UpdateTaskAndPoll(ctx context.Context, r auth.Request) error {
	result, err := readTaskResult(r.Request)
	if err != nil {
		return err
	}
	outcome, err := h.applyResult(ctx, r, &result)
	if err != nil {
		return err
	}
	var nextTasks []taskResponse
	isStillRemote := outcome.definition != nil && outcome.definition.Remote
	if outcome.applied && result.isFinal() && !result.isUnusable && isStillRemote {
		// The report is applied, so a failed claim must not fail the request.
		nextTasks, _ = h.claimTasks(ctx, r, outcome.poller, outcome.definition, 1, 0)
	}
	return writeOptionalTask(r.Request, nextTasks)
}

// AppendLog handles POST /api/tasks/:id/log. SDKs send the line either as text or as a JSON string.
func (h *Handler) AppendLog(ctx context.Context, r auth.Request) error {
	id, err := parseTaskID(r.Params("id"))
	if err != nil {
		return err
	}
	var line string
	if err := json.Unmarshal(r.PeekBody(), &line, ticket.AllowInvalidUTF8); err != nil || line == "" {
		line = string(r.PeekBody())
	}
	if line == "" {
		return httpapi.NewBadRequest("the body is empty; send the line to log")
	}
	return h.applyAndRespond(ctx, r, &taskResult{id: id, logs: appendLine(nil, line), extendLease: true}, "")
}

// applyAndRespond applies result and responds with the text successBody. A stale or unusable
// report gets an error body with status 200.
func (h *Handler) applyAndRespond(ctx context.Context, r auth.Request, result *taskResult, successBody string) error {
	outcome, err := h.applyResult(ctx, r, result)
	if err != nil {
		return err
	}
	if !outcome.applied {
		return r.WriteJSON(api.ErrorResponse{Code: apierror.Conflict, Error: staleReportMessage})
	}
	if result.isUnusable {
		return r.WriteJSON(api.ErrorResponse{Code: apierror.BadRequest, Error: result.failureReason})
	}
	r.Set(fiber.HeaderContentType, fiber.MIMETextPlainCharsetUTF8)
	return r.SendString(successBody)
}

// applyResult stores result, and sets ignoredReportHeader if it is stale or unusable. A ticket
// that the principal cannot access is treated as deleted.
func (h *Handler) applyResult(ctx context.Context, r auth.Request, result *taskResult) (updateOutcome, error) {
	status, task, err := h.queue.GetStatus(ctx, result.id.run.Ticket)
	if err != nil {
		return updateOutcome{}, err
	}
	var outcome updateOutcome
	if status != "" && r.Principal.CanAccessTask(task) {
		p := poller{workerID: cmp.Or(result.workerID, defaultWorkerID), task: task, domain: extractDomain(result.id.run.Token)}
		outcome, err = h.storeResult(ctx, result, p)
		if err != nil {
			return updateOutcome{}, err
		}
	}
	if !outcome.applied {
		r.Set(ignoredReportHeader, staleReportMessage)
	} else if result.isUnusable {
		r.Set(ignoredReportHeader, unusableReportMessage)
	}
	return outcome, nil
}

// storeResult renews, postpones or finishes the run of result.
func (h *Handler) storeResult(ctx context.Context, result *taskResult, p poller) (updateOutcome, error) {
	catalog, err := h.queue.GetCatalog(ctx)
	if err != nil {
		return updateOutcome{}, err
	}
	outcome := updateOutcome{poller: p, definition: catalog.Tasks[p.task]}
	outputLimit := worklist.DefaultOutputLimit
	if outcome.definition != nil {
		outputLimit = outcome.definition.OutputLimit
	}
	report := result.buildReport(outputLimit)

	if result.extendLease {
		stopReason, err := h.queue.Renew(ctx, report.Progress)
		outcome.applied = stopReason == ""
		return outcome, err
	}
	if result.status == statusInProgress {
		outcome.applied, err = h.queue.Postpone(ctx, report, p.newGroup(), result.callbackDelay)
		return outcome, err
	}
	response, err := h.queue.Finish(ctx, []protocol.Report{report}, nil)
	outcome.applied = response.Applied
	if outcome.applied {
		h.pollers.recordFinishedJob(result.id.run)
	}
	return outcome, err
}
