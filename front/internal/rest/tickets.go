package rest

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/front/internal/service"
	"workaholic/internal/api"
	"workaholic/internal/ticket"
)

// GetStatus handles GET /work/status. It responds with null for an unknown ticket.
func (h *Handler) GetStatus(ctx context.Context, r auth.Request) error {
	status, err := h.service.GetStatus(ctx, r.Principal, r.PeekQuery("ticket"))
	if err != nil {
		return err
	}
	if status == "" {
		return r.WriteRawJSON("null")
	}
	return r.WriteRawJSON(`"`, string(status), `"`)
}

// GetResult handles GET /work/result.
func (h *Handler) GetResult(ctx context.Context, r auth.Request) error {
	timeout, _, err := parseWaitParam(r.Request)
	if err != nil {
		return err
	}
	id, err := h.service.ResolveTicket(ctx, r.Principal, r.PeekQuery("ticket"))
	if err != nil {
		return err
	}
	record, err := h.waitForRecord(ctx, r, id, timeout)
	if err != nil {
		return err
	}
	return r.WriteJSON(record)
}

// parseWaitParam parses ?wait=SECONDS.
func parseWaitParam(r httpapi.Request) (timeout time.Duration, isSet bool, err error) {
	if !r.Context().QueryArgs().Has("wait") {
		return 0, false, nil
	}
	timeout, err = httpapi.ParseSeconds("wait", r.Query("wait"), api.MaxWait)
	return timeout, true, err
}

// waitForRecord returns a ticket's record when it finishes, or its current record after timeout.
func (h *Handler) waitForRecord(ctx context.Context, r auth.Request, id uuid.UUID, timeout time.Duration) (*ticket.Record, error) {
	if timeout == 0 {
		record, err := h.service.Tickets.GetRecord(ctx, id)
		return service.RedactRecord(r.Principal, record), err
	}
	waitCtx, cancel := r.NewRevocableContext(timeout)
	defer cancel()
	record, err := h.service.Tickets.WaitForResult(waitCtx, id)
	if errors.Is(context.Cause(waitCtx), auth.ErrRevoked) {
		return nil, auth.ErrRevoked
	}
	return service.RedactRecord(r.Principal, record), err
}

// ListTickets handles GET /work/list.
func (h *Handler) ListTickets(ctx context.Context, r auth.Request) error {
	query, err := service.ParseListQuery(r.Request)
	if err != nil {
		return err
	}
	page, err := h.service.ListTickets(ctx, r.Principal, query)
	if err != nil {
		return err
	}
	return r.WriteJSON(page)
}

// CountTickets handles GET /work/count.
func (h *Handler) CountTickets(ctx context.Context, r auth.Request) error {
	filter, err := service.ParseQueryFilter(r.Request)
	if err != nil {
		return err
	}
	counts, err := h.service.CountTickets(ctx, r.Principal, filter)
	if err != nil {
		return err
	}
	return r.WriteJSON(counts)
}
