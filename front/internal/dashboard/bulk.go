package dashboard

import (
	"context"
	"slices"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/dashboard/view"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
	"workaholic/internal/ticket"
)

// ShowBulkConfirmation handles GET /ui/bulk: it counts the tickets, and changes none.
func (h *Handler) ShowBulkConfirmation(ctx context.Context, r auth.Request) error {
	return h.renderBulk(ctx, r, true)
}

// ApplyBulk handles POST /ui/bulk, whose query has the cursor of the confirmed count.
func (h *Handler) ApplyBulk(ctx context.Context, r auth.Request) error {
	return h.renderBulk(ctx, r, false)
}

func (h *Handler) renderBulk(ctx context.Context, r auth.Request, isDryRun bool) error {
	query, err := parseTicketQuery(r.Request)
	page := view.Bulk{Filter: view.TicketFilter{Filter: query.Filter}, Action: ticket.Action(r.Query("action")), IsDryRun: isDryRun}
	switch {
	case err != nil:
		return err
	case !slices.Contains(view.BulkActions, page.Action):
		return httpapi.NewBadRequest("action must be cancel, retry or delete, not %.40q", page.Action)
	case query.IsEmpty():
		return httpapi.NewBadRequest("the filter is empty; choose a tab or a condition on the Tickets page")
	case !isDryRun && query.Cursor == 0:
		return httpapi.NewBadRequest("the query has no cursor; submit the form of the confirmation page")
	}
	request := api.BulkRequest{Filter: query.Filter, DryRun: isDryRun, Cursor: query.Cursor}
	if page.BulkResponse, err = h.service.ApplyBulk(ctx, r.Principal, page.Action, request); err != nil {
		return err
	}
	return render(r, page)
}
