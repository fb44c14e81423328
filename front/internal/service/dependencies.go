package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
)

// maxConcurrentLookups lets the reads of many dependencies share round trips.
const maxConcurrentLookups = 256

// resolveDependencies gives each dependency that has only a name the ID of that earlier job, and checks that principal
// may read the others. The jobs must have their IDs.
func (s *Service) resolveDependencies(ctx context.Context, principal *auth.Principal, jobs []ticket.Submission) error {
	if !slices.ContainsFunc(jobs, func(job ticket.Submission) bool { return job.Name != "" || len(job.DependsOn) > 0 }) {
		return nil
	}
	dependencyCount := 0
	for i := range jobs {
		dependencyCount += len(jobs[i].DependsOn)
	}
	if dependencyCount > api.MaxBatchDependencies {
		return httpapi.NewBadRequest("the batch has more than the limit of 50,000 dependencies in all; split it")
	}
	if err := s.checkDependencies(ctx, principal, jobs); err != nil { // so far, only existing tickets have an ID
		return err
	}
	idsByName := map[string]uuid.UUID{}
	for i := range jobs {
		if err := resolveNames(&jobs[i], idsByName); err != nil {
			return apierror.WithJobIndex(i, len(jobs), err)
		}
	}
	return nil
}

// checkDependencies sets the DependencyError of each job that depends on a ticket which checkDependency rejects.
// It returns that error if the job has no idempotency key, and so cannot be a repeat of an accepted one.
func (s *Service) checkDependencies(ctx context.Context, principal *auth.Principal, jobs []ticket.Submission) error {
	rejections := map[uuid.UUID]*error{}
	lookups, ctx := errgroup.WithContext(ctx)
	lookups.SetLimit(maxConcurrentLookups)
	for i := range jobs {
		for _, dependency := range jobs[i].DependsOn {
			if dependency.ID == uuid.Nil || rejections[dependency.ID] != nil {
				continue
			}
			rejection := new(error)
			rejections[dependency.ID] = rejection
			lookups.Go(func() (err error) {
				*rejection, err = s.checkDependency(ctx, principal, dependency.ID)
				return err
			})
		}
	}
	if err := lookups.Wait(); err != nil {
		return err
	}
	for i := range jobs {
		job := &jobs[i]
		for _, dependency := range job.DependsOn {
			job.DependencyError = cmp.Or(job.DependencyError, ticket.NilToZero(rejections[dependency.ID]))
		}
		if job.DependencyError != nil && job.IdempotencyKey == "" {
			return apierror.WithJobIndex(i, len(jobs), job.DependencyError)
		}
	}
	return nil
}

// resolveNames resolves the names in job.DependsOn, and then adds the job's own to idsByName.
func resolveNames(job *ticket.Submission, idsByName map[string]uuid.UUID) error {
	for i := range job.DependsOn {
		dependency := &job.DependsOn[i]
		if dependency.ID != uuid.Nil {
			continue
		}
		if dependency.ID = idsByName[dependency.Name]; dependency.ID == uuid.Nil {
			return httpapi.NewBadRequest("dependsOn has %.100q, which is neither a ticket id nor the name of an earlier job of the batch", dependency.Name)
		}
	}
	if job.Name == "" {
		return nil
	}
	if _, isTaken := idsByName[job.Name]; isTaken {
		return httpapi.NewBadRequest("an earlier job of the batch has the name %q; use another", job.Name)
	}
	idsByName[job.Name] = job.ID
	return nil
}

// ValidateJobName accepts a name that can be a directory's, and that cannot be taken for a ticket ID.
func ValidateJobName(name string) error {
	if name == "" || name == "." || name == ".." || strings.Contains(name, "/") || uuid.Validate(name) == nil {
		return httpapi.NewBadRequest(`invalid name %.100q: must not be empty, "." or "..", contain "/", or look like a ticket id`, name)
	}
	return httpapi.ValidateIdentifier("name", name)
}

// checkDependency returns a rejection for a ticket that does not exist, is hidden from principal, or is only in history.
// err is the failure of a lookup.
func (s *Service) checkDependency(ctx context.Context, principal *auth.Principal, id uuid.UUID) (rejection, err error) {
	_, err = readVisibleStatus(ctx, s.Tickets, principal, id, readAccess)
	if errors.Is(err, apierror.UnknownTicket) {
		return apierror.NewUnknownDependency(id.String()), nil
	} else if err != nil {
		return nil, err
	}
	status, _, err := s.queue.GetStatus(ctx, id)
	if status != "" || err != nil {
		return nil, err
	}
	return apierror.New(apierror.Conflict, "dependsOn has %s, which is past its TTL and only in history; remove it, or run that job again", id), nil
}
