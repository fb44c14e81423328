package workerapi

import (
	"context"

	"workaholic/internal/protocol"
)

// isOutdated reports whether there are jobs that the worker of claim cannot run.
func isOutdated(claim *protocol.ClaimRequest) bool {
	return !claim.SupportsFiles || !claim.SupportsDependencies
}

// restrictGroups keeps an outdated worker from claiming the jobs that it is known not to support.
func (h *Handler) restrictGroups(ctx context.Context, claim *protocol.ClaimRequest) error {
	if !isOutdated(claim) {
		return nil
	}
	err := h.excludeFileTasks(ctx, claim)
	for i := range claim.Groups {
		claim.Groups[i].ID += protocol.OutdatedGroupSuffix
	}
	return err
}

// excludeFileTasks removes the tasks with files from the groups of a worker that does not support them.
func (h *Handler) excludeFileTasks(ctx context.Context, claim *protocol.ClaimRequest) error {
	if claim.SupportsFiles {
		return nil
	}
	catalog, err := h.queue.GetCatalog(ctx)
	if err != nil {
		return err
	}
	hasFiles := func(task string) bool { return catalog.Tasks[task] != nil && catalog.Tasks[task].Files != nil }
	claim.Groups = protocol.ExcludeTasks(claim.Groups, hasFiles)
	return nil
}

// returnUnsupportedJob returns job, which may be nil, to the queue with its prefetched jobs if the worker of claim
// cannot run one of them. The result is the job to deliver, or nil.
func (h *Handler) returnUnsupportedJob(ctx context.Context, claim *protocol.ClaimRequest, job *protocol.Job) (*protocol.Job, error) {
	if job == nil || !isOutdated(claim) {
		return job, nil
	}
	catalog, err := h.queue.GetCatalog(ctx)
	if err != nil {
		return nil, err // the worker's next claim has the same token
	}
	definition := catalog.Tasks[job.Task]
	mustReturn := !claim.SupportsFiles && definition != nil && definition.Files != nil // the task has changed during the claim
	var reports []protocol.Report
	for _, job := range append([]*protocol.Job{job}, job.Prefetched...) {
		report := protocol.Report{Run: job.Run, Disposition: protocol.Unstarted}
		if !canRunJob(claim, job) {
			report.Disposition, mustReturn = protocol.Unsupported, true
		}
		reports = append(reports, report)
	}
	if !mustReturn {
		return job, nil
	}
	_, err = h.queue.Finish(ctx, reports, nil)
	return nil, err
}

// canRunJob reports whether the worker of claim supports the inputs of job, provided that it supports the job's task.
func canRunJob(claim *protocol.ClaimRequest, job *protocol.Job) bool {
	needsFiles := len(job.InputFiles) > 0 && !job.IsStep
	return (claim.SupportsFiles || !needsFiles) && (claim.SupportsDependencies || job.DependencyCount == 0)
}
