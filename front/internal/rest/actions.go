package rest

import (
	"context"
	"time"

	"github.com/google/uuid"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/front/internal/service"
	"workaholic/internal/api"
	"workaholic/internal/ticket"
)

// deleteTimeout limits how long a delete waits for a running job to exit. The ticket is deleted
// when the job exits, even after the timeout.
const deleteTimeout = 30 * time.Second

var actionFields = []string{"ticket", "filter", "dryRun", "cursor"}

// CancelTicket handles POST /work/cancel.
func (h *Handler) CancelTicket(ctx context.Context, r auth.Request) error {
	return h.applyAction(ctx, r, ticket.ActionCancel, h.service.Tickets.Cancel)
}

// RetryTicket handles POST /work/retry.
func (h *Handler) RetryTicket(ctx context.Context, r auth.Request) error {
	return h.applyAction(ctx, r, ticket.ActionRetry, h.service.Tickets.Retry)
}

// DeleteTicket handles POST /work/delete.
func (h *Handler) DeleteTicket(ctx context.Context, r auth.Request) error {
	return h.applyAction(ctx, r, ticket.ActionDelete, func(_ context.Context, id uuid.UUID) error {
		waitCtx, cancel := r.NewWaitContext(deleteTimeout)
		defer cancel()
		return h.service.Tickets.Delete(waitCtx, id)
	})
}

// applyAction applies action to the matches of the body's filter, or calls updateTicket on the ticket that it names.
func (h *Handler) applyAction(ctx context.Context, r auth.Request, action ticket.Action, updateTicket func(context.Context, uuid.UUID) error) error {
	idText, bulk, err := decodeActionRequest(r.NewDecoder())
	if err != nil {
		return err
	}
	if idText == "" {
		response, err := h.service.ApplyBulk(ctx, r.Principal, action, bulk)
		if err != nil {
			return err
		}
		return r.WriteJSON(response)
	}
	id, err := h.service.ResolveTicketForUpdate(ctx, r.Principal, []byte(idText))
	if err != nil {
		return err
	}
	if err := updateTicket(ctx, id); err != nil {
		return err
	}
	return r.WriteOK()
}

// decodeActionRequest returns either a ticket ID or a request with a filter, and closes d.
func decodeActionRequest(d *httpapi.Decoder) (idText string, bulk api.BulkRequest, err error) {
	for field := range d.ReadObject("the body") {
		switch field {
		case "ticket":
			idText = d.ReadString(field)
		case "filter":
			bulk.Filter = service.DecodeFilter(d)
		case "dryRun":
			bulk.DryRun = d.ReadBool(field)
		case "cursor":
			bulk.Cursor, err = service.ParseCursor(d.ReadString(field), "the dry run")
			d.Fail(err)
		case "password":
			d.SkipValue()
		default:
			d.Fail(httpapi.NewUnknownFieldError("the body", field, actionFields))
		}
	}
	switch {
	case idText == "" && bulk.Filter.IsEmpty():
		d.Fail(httpapi.NewBadRequest("the body has no ticket; add it, or a filter"))
	case idText != "" && (bulk.DryRun || bulk.Cursor != 0 || !bulk.Filter.IsEmpty()):
		d.Fail(httpapi.NewBadRequest("the body has ticket beside filter, dryRun or cursor; remove one"))
	}
	return idText, bulk, d.Close()
}
