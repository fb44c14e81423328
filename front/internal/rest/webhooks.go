package rest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json/jsontext"
	"fmt"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/front/internal/service"
	"workaholic/internal/api"
	"workaholic/internal/ticket"
)

// ReceiveWebhook handles POST /hooks/:task. It enqueues a delivery from GitHub, GitLab, Gitea or Bitbucket.
func (h *Handler) ReceiveWebhook(ctx context.Context, r auth.Request) error {
	job, err := parseDelivery(r.Request)
	if err != nil {
		return err
	}
	if job.Request.Event == "ping" || job.Request.Event == "diagnostics:ping" {
		if err := h.service.CheckPing(ctx, r.Principal, job.Task); err != nil {
			return err
		}
		return r.WriteOK()
	}
	unmetRule, err := h.service.ApplyHookRules(ctx, r.Principal, &job)
	if err != nil {
		return err
	}
	if unmetRule != "" {
		return r.WriteJSON(api.IgnoredResponse{Result: true, Ignored: unmetRule})
	}
	request := service.SubmitRequest{Ticketing: true, Jobs: []ticket.Submission{job}}
	if err := h.service.Submit(ctx, r.Principal, request); err != nil {
		return err
	}
	return r.WriteJSON(newSubmitResponse(&request.Jobs[0]))
}

// parseDelivery returns a job whose input is the body and whose idempotency key is the delivery's ID.
func parseDelivery(r httpapi.Request) (ticket.Submission, error) {
	task, err := r.ParseTaskParam()
	if err != nil {
		return ticket.Submission{}, err
	}
	event := r.GetFirstHeader("X-Gitea-Event", "X-Github-Event", "X-Gitlab-Event", "X-Event-Key")
	if err := httpapi.ValidateIdentifier("the event's name", event); err != nil {
		return ticket.Submission{}, err
	}
	deliveryID := getDeliveryID(r)
	if err := httpapi.ValidateIdentifier("the delivery's id", deliveryID); err != nil {
		return ticket.Submission{}, err
	}
	body := jsontext.Value(bytes.Clone(r.PeekBody()))
	return ticket.Submission{
		Task:           task,
		Input:          body,
		IdempotencyKey: deliveryID,
		Request:        ticket.Request{Event: event, InputIsJSON: body.Kind() == '{' && body.IsValid()},
	}, nil
}

func getDeliveryID(r httpapi.Request) string {
	if id := r.GetFirstHeader("Webhook-Id", "X-Gitea-Delivery", "X-Github-Delivery", "X-Request-Uuid", idempotencyKeyHeader); id != "" {
		return id
	}
	// Bitbucket Data Center's header. Proxies set it too, so it identifies no other sender's delivery.
	if r.HasHeader("X-Event-Key") {
		return r.GetFirstHeader("X-Request-Id")
	}
	// GitLab before 17.4 sends only this header. Recursive events, which a webhook itself causes,
	// share its value, so a hash of the body distinguishes them.
	if eventUUID := r.PeekHeader("X-Gitlab-Event-Uuid"); len(eventUUID) > 0 {
		return fmt.Sprintf("%s:%.8x", eventUUID, sha256.Sum256(r.PeekBody()))
	}
	return ""
}
