package conductor

import (
	"cmp"
	"context"
	"errors"

	"github.com/gofiber/fiber/v2"

	"workaholic/front/internal/auth"
	"workaholic/internal/apierror"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

var errUnknownAttempt = apierror.New(apierror.UnknownTicket, "no attempt has this taskId; its ticket may have expired or been deleted")

// GetTask handles GET /api/tasks/:id. It neither claims the job nor renews its lease.
func (h *Handler) GetTask(ctx context.Context, r auth.Request) error {
	id, err := parseTaskID(r.Params("id"))
	if err != nil {
		return err
	}
	job, record, err := h.queue.InspectJob(ctx, id.run.Ticket)
	if errors.Is(err, apierror.UnknownTicket) {
		return errUnknownAttempt
	} else if err != nil {
		return err
	}
	definition, err := h.service.GetDefinition(ctx, r.Principal, job.Task)
	if errors.Is(err, apierror.UnknownTask) || (err == nil && !definition.Remote) {
		return errUnknownAttempt
	} else if err != nil {
		return err
	}

	p := poller{workerID: ticket.NilToZero(record.Worker), domain: ticket.NilToZero(record.Domain)}
	response := newTaskResponse(job, p, definition)
	response.TaskID = id.text
	if job.Token != id.run.Token {
		attempt := findEndedAttempt(record, cmp.Or(id.attempt, record.Number))
		if attempt == nil {
			return errUnknownAttempt
		}
		response.setEndedAttempt(attempt, job)
	} else if _, err := h.addDependencies(ctx, &response, job); err != nil {
		return err
	}
	r.Set(fiber.HeaderCacheControl, "no-store")
	return r.WriteJSON(response)
}

// findEndedAttempt returns the attempt of record with the given number, or nil unless that has ended.
func findEndedAttempt(record *ticket.Record, number int) *ticket.Attempt {
	for _, past := range record.Attempts {
		if past.Number == number {
			return &past.Attempt
		}
	}
	if record.Number == number && record.Status.IsFinished() {
		return &record.Attempt
	}
	return nil
}

// setEndedAttempt replaces the fields that describe the ticket's latest attempt with those of attempt.
func (t *taskResponse) setEndedAttempt(attempt *ticket.Attempt, latest *protocol.Job) {
	t.Status = convertReasonToStatus(ticket.NilToZero(attempt.Reason))
	t.ReasonForIncompletion = ticket.NilToZero(attempt.Error)
	t.WorkerID = ticket.NilToZero(attempt.Worker)
	t.RetryCount = attempt.Number - 1
	t.PollCount = 0
	if attempt.Number != latest.Attempt {
		t.OutputData = buildOutputData(nil)
	}
}

// convertReasonToStatus returns Conductor's status of an attempt that ended with reason, which is "" for success.
func convertReasonToStatus(reason ticket.Reason) string {
	switch reason {
	case "":
		return statusCompleted
	case ticket.ReasonCancelled:
		return "CANCELED"
	case ticket.ReasonTimeout, ticket.ReasonLost:
		return "TIMED_OUT"
	default:
		return statusFailed
	}
}
