package dashboard

import (
	"bytes"
	"context"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/dashboard/view"
	"workaholic/front/internal/httpapi"
	"workaholic/front/internal/service"
	"workaholic/internal/api"
)

// ShowTicket handles GET /ui/ticket.
func (h *Handler) ShowTicket(ctx context.Context, r auth.Request) error {
	id, err := h.service.ResolveTicket(ctx, r.Principal, bytes.TrimSpace(r.PeekQuery("ticket")))
	if err != nil {
		return err
	}
	var page view.Ticket
	if page.Record, err = h.service.Tickets.GetRecord(ctx, id); err != nil {
		return err
	}
	page.Record = service.RedactRecord(r.Principal, page.Record)
	if page.StepGraph, err = h.buildStepGraph(ctx, r.Principal, page.Record); err != nil {
		return err
	}
	if page.Details, err = h.service.GetDetails(ctx, r.Principal, page.Record); err != nil {
		return err
	}
	if page.Clock, err = h.readClock(ctx); err != nil {
		return err
	}
	return render(r, page)
}

// ShowWorkers handles GET /ui/workers.
func (h *Handler) ShowWorkers(ctx context.Context, r auth.Request) error {
	pools, err := h.service.ListPools(ctx, r.Principal)
	if err != nil {
		return err
	}
	page := view.Workers{IsRestricted: !r.Principal.CanAccessAllTasks()}
	for _, pool := range pools {
		workers := h.service.ListWorkers(ctx, r.Principal, pool)
		if pool.Remote {
			page.Remote = append(page.Remote, workers...)
		} else {
			page.Pools = append(page.Pools, view.Pool{PoolStatus: pool, Shown: workers})
		}
	}
	if page.Clock, err = h.readClock(ctx); err != nil {
		return err
	}
	return render(r, page)
}

// readClock returns a clock that is set to Redis's time.
func (h *Handler) readClock(ctx context.Context) (view.Clock, error) {
	now, err := h.queue.GetTime(ctx)
	return view.Clock{Now: now}, err
}

// searchTasks filters and paginates tasks by the query of r.
func searchTasks(r httpapi.Request, tasks []api.Task) view.TaskList {
	return view.FindTasks(tasks, r.Query("search"), r.Query("show"), r.QueryInt("page"))
}
