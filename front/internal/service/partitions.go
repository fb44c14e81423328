package service

import (
	"context"
	"slices"

	"workaholic/front/internal/auth"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
)

// ListPartitions returns the partitions of task that have the largest backlogs, largest first.
func (s *Service) ListPartitions(ctx context.Context, principal *auth.Principal, task string) ([]api.Partition, error) {
	names, err := s.ListTaskNames(ctx, principal)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(names, task) {
		return nil, apierror.NewUnknownTask(task)
	}
	allCounts, err := s.queue.ListPartitions(ctx, task)
	if err != nil {
		return nil, err
	}
	partitions := make([]api.Partition, len(allCounts))
	for i, counts := range allCounts {
		partitions[i] = api.Partition{Name: counts.Partition, Queued: counts.Queued, Assigned: counts.Assigned}
	}
	return partitions, nil
}
