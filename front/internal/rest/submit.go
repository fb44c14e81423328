package rest

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/google/uuid"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/front/internal/service"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
)

const idempotencyKeyHeader = "Idempotency-Key"

// SubmitJob handles POST /work/new.
func (h *Handler) SubmitJob(ctx context.Context, r auth.Request) error {
	timeout, hasWait, err := parseWaitParam(r.Request)
	if err != nil {
		return err
	}
	follow, err := httpapi.ParseBool("follow", r.Query("follow"))
	if err != nil {
		return err
	}
	hasOutcomes, err := httpapi.ParseBool("outcomes", r.Query("outcomes"))
	if err != nil {
		return err
	}
	request, err := parseSubmitRequest(r.Request, singleJob)
	if err != nil {
		return err
	}
	request.Ticketing = request.Ticketing || hasWait || follow || hasOutcomes
	job := &request.Jobs[0]
	job.Watched = timeout > 0
	job.Followed = follow
	if err := h.service.Submit(ctx, r.Principal, request); err != nil {
		return err
	}
	response := newSubmitResponse(job) // so that the wait does not retain the job's input
	if hasOutcomes {
		response.Outcomes = listOutcomes(request.Jobs)
	}
	switch {
	case hasWait:
		// The job is accepted, so the response must be a success: after an error the client would resubmit.
		response.Work, err = h.waitForRecord(ctx, r, response.Ticket, timeout)
		if err != nil {
			slog.Debug("cannot read the record of an accepted job", "ticket", response.Ticket.String(), "error", err)
		}
		return r.WriteJSON(response)
	case response.Skipped || hasOutcomes:
		return r.WriteJSON(response)
	case request.Ticketing:
		return r.WriteRawJSON(`{"result":true,"ticket":"`, response.Ticket.String(), `"}`)
	default:
		return r.WriteOK()
	}
}

// newSubmitResponse returns the response for one accepted job, without its record.
func newSubmitResponse(job *ticket.Submission) api.SubmitResponse {
	return api.SubmitResponse{Result: true, Ticket: job.ID, Skipped: job.Skipped}
}

// SubmitBatch handles POST /work/batch. With ?check=true it only validates the jobs.
func (h *Handler) SubmitBatch(ctx context.Context, r auth.Request) error {
	checkOnly, err := httpapi.ParseBool("check", r.Query("check"))
	if err != nil {
		return err
	}
	batchID := strings.Clone(r.Query("batch"))
	if err := httpapi.ValidateIdentifier("batch", batchID); err != nil {
		return err
	}
	hasOutcomes, err := httpapi.ParseBool("outcomes", r.Query("outcomes"))
	if err != nil {
		return err
	}
	request, err := parseSubmitRequest(r.Request, jobBatch)
	if err != nil {
		return err
	}
	for i := range request.Jobs {
		request.Jobs[i].BatchID = batchID
	}
	request.Ticketing = request.Ticketing || hasOutcomes
	if checkOnly {
		err = h.service.CheckSubmit(ctx, r.Principal, request)
	} else if len(request.Jobs) > 0 {
		err = h.service.Submit(ctx, r.Principal, request)
	}
	if err != nil {
		return err
	}
	response := api.SubmitResponse{Result: true}
	if hasOutcomes && !checkOnly {
		response.Outcomes = listOutcomes(request.Jobs)
	}
	isSkipped := func(job ticket.Submission) bool { return job.Skipped }
	if !checkOnly && (request.Ticketing || slices.ContainsFunc(request.Jobs, isSkipped)) {
		response.Tickets = make([]uuid.UUID, len(request.Jobs))
		for i := range request.Jobs {
			response.Tickets[i] = request.Jobs[i].ID
		}
	}
	return r.WriteJSON(response)
}

// parseSubmitRequest decodes the body, and applies the Idempotency-Key header to its jobs.
// An idempotency key or a dependency of any job turns ticketing on.
func parseSubmitRequest(r httpapi.Request, kind bodyKind) (service.SubmitRequest, error) {
	headerKey := string(r.PeekHeader(idempotencyKeyHeader))
	if err := httpapi.ValidateIdentifier(idempotencyKeyHeader, headerKey); err != nil {
		return service.SubmitRequest{}, err
	}
	request, err := decodeSubmitRequest(r.NewDecoder(), kind)
	if r.Files != nil {
		request.Files = r.Files
		if errors.Is(err, errMissingData) || errors.Is(err, service.ErrMissingTaskName) {
			err = httpapi.ErrFieldAfterFile
		}
	}
	if err != nil {
		return request, err
	}
	for i := range request.Jobs {
		job := &request.Jobs[i]
		switch {
		case headerKey == "":
		case job.IdempotencyKey != "" && job.IdempotencyKey != headerKey:
			err := httpapi.NewBadRequest("idempotencyKey and the Idempotency-Key header differ; keep one")
			return request, apierror.WithJobIndex(i, len(request.Jobs), err)
		case kind == jobBatch:
			job.SetBatchKey(headerKey, i)
		default:
			job.IdempotencyKey = headerKey
		}
		if job.IdempotencyKey != "" || len(job.DependsOn) > 0 {
			request.Ticketing = true
		}
	}
	return request, nil
}

// listOutcomes returns the outcome of each of the accepted jobs, for ?outcomes=1.
func listOutcomes(jobs []ticket.Submission) []api.SubmitOutcome {
	outcomes := make([]api.SubmitOutcome, len(jobs))
	for i := range jobs {
		switch {
		case jobs[i].Skipped:
			outcomes[i] = api.OutcomeSkipped
		case jobs[i].Repeated:
			outcomes[i] = api.OutcomeRepeated
		default:
			outcomes[i] = api.OutcomeQueued
		}
	}
	return outcomes
}
