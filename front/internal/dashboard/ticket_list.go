package dashboard

import (
	"bytes"
	"context"
	"regexp"
	"sync"
	"time"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/dashboard/view"
	"workaholic/front/internal/httpapi"
	"workaholic/front/internal/service"
	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
)

// The values of queue.ListParams.MaxScanCount for a page that refreshes itself, and for one that continues its search.
const (
	pageScanCount         = 1
	extendedPageScanCount = 100
)

// ShowTickets handles GET /ui/tickets.
func (h *Handler) ShowTickets(ctx context.Context, r auth.Request) error {
	query, err := parseTicketQuery(r.Request)
	if err != nil {
		return err
	}
	page := view.Tickets{
		Filter: view.TicketFilter{Filter: query.Filter}, Limit: query.Limit,
		Older: query.Cursor != 0, IsExtended: r.Query("search") == "extended",
	}
	query.MaxScanCount = pageScanCount
	if page.IsExtended {
		query.MaxScanCount = extendedPageScanCount
	}
	if page.ListResponse, err = h.service.ListTickets(ctx, r.Principal, query); err != nil {
		return err
	}
	if page.TaskNames, err = h.service.ListTaskNames(ctx, r.Principal); err != nil {
		return err
	}
	if page.Clock, err = h.readClock(ctx); err != nil {
		return err
	}
	return render(r, page)
}

// parseTicketQuery returns the selection of a tab, for its list and for its bulk operations.
// Unlike the API's, its times may omit the zone, and the status error alone selects only failures.
func parseTicketQuery(r httpapi.Request) (service.ListQuery, error) {
	for _, key := range []string{"since", "until"} {
		for _, layout := range []string{view.TimeInputLayout, "2006-01-02T15:04"} {
			if parsed, err := time.Parse(layout, r.Query(key)); err == nil {
				r.Context().QueryArgs().Set(key, parsed.Format(time.RFC3339Nano))
			}
		}
	}
	query, err := service.ParseListQuery(r)
	if query.Status == ticket.Errored && query.Reason == "" {
		query.ExcludedReasons = view.SeparateReasons
	}
	return query, err
}

var getPartialIDPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?i)[0-9a-f-]{1,31}…?$`) })

// WithPartialIDError wraps the handler of a ticket's page, so that a shortened ID gets an explanation.
func WithPartialIDError(handle auth.HandlerFunc) auth.HandlerFunc {
	return func(ctx context.Context, r auth.Request) error {
		if id := bytes.TrimSpace(r.PeekQuery("ticket")); getPartialIDPattern().Match(id) {
			return apierror.New(apierror.UnknownTicket, "%q is only part of a ticket's id, which has 36 characters; "+
				"in the list of tickets, click a shortened id to select all of it, then copy it", id)
		}
		return handle(ctx, r)
	}
}
