package workerapi

import (
	"context"

	"workaholic/front/internal/auth"
	"workaholic/internal/api"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// ClaimJob handles api.PathClaim. It waits up to api.ClaimTimeout for a job.
func (h *Handler) ClaimJob(ctx context.Context, r auth.Request) error {
	var claim protocol.ClaimRequest
	if err := unmarshalBody(r.Request, &claim); err != nil {
		return err
	}
	clientToken := claim.Token
	if err := h.prepareClaim(ctx, r.Principal, &claim); err != nil {
		return err
	}
	waitCtx, cancel := r.NewClaimContext(api.ClaimTimeout)
	defer cancel()
	job, err := h.queue.Claim(waitCtx, claim)
	if err == nil {
		job, err = h.returnUnsupportedJob(ctx, &claim, job)
	}
	if err != nil {
		return err
	}
	h.prepareJobs(job, clientToken)
	return r.WriteJSON(api.ClaimResponse{Job: job})
}

// prepareJobs completes job, which may be nil, and its prefetched jobs for the client, and replaces their qualified token.
func (h *Handler) prepareJobs(job *protocol.Job, clientToken string) {
	if job == nil {
		return
	}
	for _, leased := range append([]*protocol.Job{job}, job.Prefetched...) {
		leased.Token, leased.AcceptsResultUpload = clientToken, h.queue.HasBlobStore()
	}
}

// prepareClaim validates and authorizes claim, rebuilds its groups, and qualifies its token.
func (h *Handler) prepareClaim(ctx context.Context, principal *auth.Principal, claim *protocol.ClaimRequest) error {
	if err := validateClaim(claim); err != nil {
		return err
	}
	for i, group := range claim.Groups {
		if err := checkTaskAccess(principal, group.Tasks...); err != nil {
			return err
		}
		claim.Groups[i] = protocol.NewGroup(group.Tasks, group.Domain)
	}
	claim.Token = principal.QualifyName(claim.Token)
	return h.restrictGroups(ctx, claim)
}

// RenewLease handles api.PathRenew.
func (h *Handler) RenewLease(ctx context.Context, r auth.Request) error {
	var progress protocol.Progress
	if err := unmarshalBody(r.Request, &progress); err != nil {
		return err
	}
	if err := validateProgress(&progress); err != nil {
		return err
	}
	progress.Token = r.Principal.QualifyName(progress.Token)
	stopReason, err := h.queue.Renew(ctx, progress)
	if err != nil {
		return err
	}
	if stopReason == ticket.ReasonSuperseded {
		return r.WriteJSON(api.RenewResponse{StopReason: ticket.ReasonCancelled, Superseded: true})
	}
	return r.WriteJSON(api.RenewResponse{StopReason: stopReason})
}

// FinishJob handles api.PathFinish, which may also claim the worker's next job.
func (h *Handler) FinishJob(ctx context.Context, r auth.Request) error {
	var request api.FinishRequest
	if err := unmarshalBody(r.Request, &request, newReportLimit()); err != nil {
		return err
	}
	reports, err := prepareReports(r.Principal, &request)
	if err != nil {
		return err
	}
	var nextClientToken string
	if request.Next != nil {
		nextClientToken = request.Next.Token
		// An invalid claim must not lose the report. The worker gets the error from its next ClaimJob.
		if err := h.prepareClaim(ctx, r.Principal, request.Next); err != nil {
			request.Next = nil
		}
	}
	response, err := h.queue.Finish(ctx, reports, request.Next)
	if err == nil {
		response.Next, err = h.returnUnsupportedJob(ctx, request.Next, response.Next)
	}
	if err != nil {
		return err
	}
	h.prepareJobs(response.Next, nextClientToken)
	return r.WriteJSON(response)
}
