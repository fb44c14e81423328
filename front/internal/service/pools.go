package service

import (
	"context"
	"slices"

	"workaholic/front/internal/auth"
	"workaholic/internal/api"
	"workaholic/internal/protocol"
)

// ListPools returns the pools that serve a task that principal can access.
func (s *Service) ListPools(ctx context.Context, principal *auth.Principal) ([]protocol.PoolStatus, error) {
	pools, err := s.queue.ListPools(ctx)
	if err != nil || principal.CanAccessAllTasks() {
		return pools, err
	}
	return slices.DeleteFunc(pools, func(pool protocol.PoolStatus) bool {
		return !slices.ContainsFunc(pool.Tasks, principal.CanAccessTask)
	}), nil
}

// ListWorkers returns the workers of pool. It omits the tickets that principal cannot access.
func (s *Service) ListWorkers(ctx context.Context, principal *auth.Principal, pool protocol.PoolStatus) []api.Worker {
	var workers []api.Worker
	for _, info := range pool.Workers {
		worker := api.Worker{
			ID:        info.ID,
			Host:      pool.Host,
			Pool:      pool.Name,
			PID:       info.PID,
			Status:    GetWorkerStatus(pool, info),
			JobsDone:  info.JobsDone,
			Heartbeat: pool.Heartbeat,
		}
		if info.Ticket != nil && checkTicketAccess(ctx, s.queue, principal, *info.Ticket, readAccess) == nil {
			worker.Ticket = info.Ticket
		}
		workers = append(workers, worker)
	}
	return workers
}

// GetWorkerStatus returns whether a worker of pool is stopping, busy or idle.
func GetWorkerStatus(pool protocol.PoolStatus, worker protocol.WorkerInfo) string {
	switch {
	case worker.Stopping || pool.Status == protocol.StatusStopping:
		return protocol.StatusStopping
	case worker.Ticket != nil:
		return protocol.StatusBusy
	}
	return protocol.StatusIdle
}
