package rest

import (
	"context"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/config"
)

// ListWorkers handles GET /workers.
func (h *Handler) ListWorkers(ctx context.Context, r auth.Request) error {
	pools, err := h.service.ListPools(ctx, r.Principal)
	if err != nil {
		return err
	}
	var response api.WorkersResponse
	for _, pool := range pools {
		response.Items = append(response.Items, h.service.ListWorkers(ctx, r.Principal, pool)...)
	}
	return r.WriteJSON(response)
}

// ListPools handles GET /api/worker/pools, with the optional filters ?runtime= and ?status=.
func (h *Handler) ListPools(ctx context.Context, r auth.Request) error {
	pools, err := h.service.ListPools(ctx, r.Principal)
	if err != nil {
		return err
	}
	runtime, status := r.Query("runtime"), r.Query("status")
	var items []api.Pool
	for _, pool := range pools {
		matchesFilters := (runtime == "" || runtime == pool.Runtime) && (status == "" || status == pool.Status)
		if pool.Remote || !matchesFilters {
			continue
		}
		items = append(items, api.Pool{
			Name:      pool.Name,
			Host:      pool.Host,
			Runtime:   pool.Runtime,
			Status:    pool.Status,
			Capacity:  len(pool.Workers),
			Heartbeat: pool.Heartbeat,
		})
	}
	return r.WriteJSON(api.PoolsResponse{Items: items, Count: len(items)})
}

// ScalePool handles POST /pools/scale.
func (h *Handler) ScalePool(ctx context.Context, r auth.Request) error {
	return scalePool(ctx, r, "host", h.queue.ScalePool)
}

// ScaleBossPool handles POST /ui/scale, which scales the pool of one boss.
func (h *Handler) ScaleBossPool(ctx context.Context, r auth.Request) error {
	return scalePool(ctx, r, "boss", h.queue.ScaleBossPool)
}

// scalePool validates a scale request and calls scale. The field selectorName selects the bosses.
func scalePool(ctx context.Context, r auth.Request, selectorName string, scale func(context.Context, string, int, string) error) error {
	if !r.Principal.CanAccessAllTasks() {
		return apierror.New(apierror.Forbidden, "a pool may serve any task; scale it with a credential for all tasks")
	}
	fields, err := r.DecodeFields("pool", "number", selectorName)
	if err != nil {
		return err
	}
	poolField, numberField, selector := fields[0], fields[1], fields[2]
	pool, err := config.NormalizePoolName(poolField)
	if err != nil {
		return httpapi.NewBadRequest("%.300v", err)
	}
	workerCount, err := httpapi.ParseInt("number", numberField, 0, config.MaxWorkers)
	if err != nil {
		return err
	}
	if err := scale(ctx, pool, workerCount, selector); err != nil {
		return err
	}
	return r.WriteOK()
}
