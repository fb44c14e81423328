package dashboard

import (
	"context"
	"slices"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/dashboard/view"
	"workaholic/internal/api"
)

// ShowSchedules handles GET /ui/schedules.
func (h *Handler) ShowSchedules(ctx context.Context, r auth.Request) error {
	tasks, err := h.service.ListTasks(ctx, r.Principal)
	if err != nil {
		return err
	}
	tasks = slices.DeleteFunc(tasks, func(task api.Task) bool { return !task.HasSchedule() })
	page := view.Schedules{List: searchTasks(r.Request, tasks)}
	if page.Clock, err = h.readClock(ctx); err != nil {
		return err
	}
	return render(r, page)
}
