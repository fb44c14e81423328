package service

import (
	"cmp"
	"context"
	"slices"

	"workaholic/front/internal/auth"
	"workaholic/internal/ticket"
)

// GetDetails returns the details of record's ticket that principal may read. They all need the read scope; see RedactRecord.
func (s *Service) GetDetails(ctx context.Context, principal *auth.Principal, record *ticket.Record) (ticket.Details, error) {
	if record.IsArchived || !principal.HasScope(auth.ScopeRead) {
		return ticket.Details{}, nil
	}
	details, err := s.queue.GetDetails(ctx, record.Ticket)
	if !principal.CanAccessTask(cmp.Or(record.ParentTask, record.TaskName)) { // a step has the input of its workflow run
		details.Input = ticket.InputExcerpt{}
	}
	isHidden := func(relative ticket.Relative) bool { return !canReadRelative(principal, relative.Record) }
	details.Dependencies.Items = slices.DeleteFunc(details.Dependencies.Items, isHidden)
	details.Dependents.Items = slices.DeleteFunc(details.Dependents.Items, isHidden)
	return details, err
}

func canReadRelative(principal *auth.Principal, record *ticket.Record) bool {
	if record.Status == "" { // its task is unknown
		return principal.CanAccessAllTasks()
	}
	return principal.CanAccessTask(record.TaskName) || (record.IsStep && principal.CanAccessTask(record.ParentTask))
}
