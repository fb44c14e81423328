package queue

import (
	"cmp"
	"context"
	"slices"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// addWaitingFor returns the record of stored, with WaitingFor set if the ticket is queued.
func (q *Queue) addWaitingFor(ctx context.Context, stored storedRecord) (*ticket.Record, error) {
	record := stored.Record
	if record.Status != ticket.Queued {
		return record, nil
	}
	details := ticket.WaitDetails{DueAt: stored.dueAt, Domain: ticket.NilToZero(record.Domain), Dependency: stored.unfinishedDependency}
	if stored.waitReason != "" {
		record.WaitingFor = ticket.NewWaitingFor(stored.waitReason, details)
		return record, nil
	}
	pools, err := q.listCachedPools(ctx)
	if err != nil {
		return nil, err
	}
	if definition := q.cachedCatalog.Load().Tasks[record.TaskName]; definition != nil {
		details.Runtime = definition.Runtime
		details.IsRemote = definition.Remote
		details.IsWorkflow = definition.IsWorkflow()
		details.RequiresReady = definition.RequiresReady()
		details.ConcurrencyLimit = definition.ConcurrentExecLimit
		details.PartitionLimit = definition.GetPartitionLimit()
		details.RateLimit = definition.RateLimitPerFrequency
		details.RateWindowSeconds = definition.RateLimitFrequencyInSeconds
	}
	details.NeedsCurrentWorker = stored.needsCurrentWorker
	details.IsUnregistered = stored.blockReason == ticket.WaitingForLiveWorker
	workerCode := addPoolDetails(&details, pools, record.TaskName)
	if details.IsWorkflow {
		workerCode = ticket.WaitingForFreeWorker
	}
	if err := q.diskBudget.checkClaim(); err != nil {
		workerCode, details.DiskShortage = ticket.WaitingForDiskSpace, err.Error()
	}
	record.WaitingFor = ticket.NewWaitingFor(cmp.Or(stored.blockReason, workerCode), details)
	return record, nil
}

// addPoolDetails sets the fields of details that describe the pools of taskName in details.Domain.
// It returns ticket.WaitingForFreeWorker if one of them is running, and otherwise ticket.WaitingForLiveWorker.
func addPoolDetails(details *ticket.WaitDetails, pools []protocol.PoolStatus, taskName string) (code string) {
	code = ticket.WaitingForLiveWorker
	for _, pool := range pools {
		if pool.Domain != details.Domain || len(pool.Workers) == 0 {
			continue
		}
		if !pool.ServesTask(taskName) {
			if slices.Contains(pool.Tasks, taskName) {
				details.DrainingHost = pool.Host
			}
			continue
		}
		code = ticket.WaitingForFreeWorker
		for _, worker := range pool.Workers {
			if worker.Ticket == nil && !worker.Stopping {
				details.IdleWorker = worker.ID
			}
		}
	}
	return code
}
