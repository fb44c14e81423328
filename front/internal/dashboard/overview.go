package dashboard

import (
	"context"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/dashboard/view"
)

const (
	maxLatestFailures  = 5
	maxLargestBacklogs = 5
)

// ShowOverview handles GET /. It excludes history, so that it does not depend on PostgreSQL.
func (h *Handler) ShowOverview(ctx context.Context, r auth.Request) (err error) {
	page := view.Overview{IsRestricted: !r.Principal.CanAccessAllTasks()}
	if page.Items, err = h.service.ListOverviewTasks(ctx, r.Principal); err != nil {
		return err
	}
	if page.LoadErrors, err = h.service.ListLoadErrors(ctx, r.Principal); err != nil {
		return err
	}
	if page.Pools, err = h.service.ListPools(ctx, r.Principal); err != nil {
		return err
	}
	if page.Clock, err = h.readClock(ctx); err != nil {
		return err
	}
	page.List = searchTasks(r.Request, page.Items)
	taskNames := page.List.Names()
	if page.Minutes, err = h.queue.GetLastHourStats(ctx, page.Now, taskNames); err != nil {
		return err
	}
	if page.Failures, err = h.queue.ListLatestFailures(ctx, taskNames, maxLatestFailures); err != nil {
		return err
	}
	if page.Backlogs, err = h.queue.ListLargestBacklogs(ctx, taskNames, maxLargestBacklogs); err != nil {
		return err
	}
	if page.Capacity, err = h.queue.GetCapacity(ctx); err != nil {
		return err
	}
	if verifier := h.queue.GetBlobVerifier(); verifier != nil {
		page.BlobStore = verifier.GetHealth(ctx)
	}
	return render(r, page)
}
