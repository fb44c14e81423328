package service

import (
	"context"
	"io"

	"github.com/google/uuid"

	"workaholic/front/internal/auth"
	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
)

// SubmitRequest is one job or an atomic batch of jobs.
type SubmitRequest struct {
	Ticketing bool // the client gets the tickets, and a successful job keeps its record
	Jobs      []ticket.Submission
	Files     FileSource // the input files that all jobs share; nil if there are none
}

// FileSource is the files of an upload, which can be read once, in order.
type FileSource interface {
	// NextFile returns the next file, or io.EOF after the last.
	NextFile() (name string, content io.Reader, err error)
	// GetMinTotalBytes returns a lower bound of the files' total size, without reading them.
	GetMinTotalBytes() int64
}

// Submit enqueues all jobs of request or none, and sets their IDs.
func (s *Service) Submit(ctx context.Context, principal *auth.Principal, request SubmitRequest) error {
	if err := s.prepareJobs(ctx, principal, request); err != nil {
		return err
	}
	if request.Files != nil {
		return s.submitWithFiles(ctx, request)
	}
	return s.queue.Submit(ctx, request.Jobs)
}

// CheckSubmit rejects the same tasks, arguments, dependencies and files as Submit, but enqueues nothing.
func (s *Service) CheckSubmit(ctx context.Context, principal *auth.Principal, request SubmitRequest) error {
	if err := s.prepareJobs(ctx, principal, request); err != nil {
		return err
	}
	for i := range request.Jobs {
		if err := request.Jobs[i].DependencyError; err != nil {
			return apierror.WithJobIndex(i, len(request.Jobs), err)
		}
	}
	if request.Files != nil {
		return s.checkWithFiles(ctx, request)
	}
	return s.queue.ValidateJobs(ctx, request.Jobs)
}

// prepareJobs checks that principal can access each job's task, assigns the jobs their IDs and resolves their dependencies.
func (s *Service) prepareJobs(ctx context.Context, principal *auth.Principal, request SubmitRequest) error {
	for i := range request.Jobs {
		job := &request.Jobs[i]
		if !principal.CanAccessTask(job.Task) {
			return apierror.WithJobIndex(i, len(request.Jobs), apierror.NewUnknownTask(job.Task))
		}
		job.ID = uuid.New()
		job.KeepRecord = request.Ticketing
	}
	return s.resolveDependencies(ctx, principal, request.Jobs)
}
