package workerapi

import (
	"context"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
	"workaholic/internal/ticket"
)

// GetDependencies handles api.PathDependencies.
func (h *Handler) GetDependencies(ctx context.Context, r auth.Request) error {
	run, err := h.authorizeRun(ctx, r)
	if err != nil {
		return err
	}
	index, err := httpapi.ParseInt("index", r.Query("index", "0"), 0, ticket.MaxDependencies)
	if err != nil {
		return err
	}
	dependencies, err := h.queue.ReadDependencies(ctx, run, index)
	if err != nil {
		return convertMissingBlobError(err)
	}
	return r.WriteJSON(api.DependenciesResponse{Dependencies: dependencies})
}
