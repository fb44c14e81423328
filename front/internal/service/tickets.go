package service

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/google/uuid"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/queue"
	"workaholic/internal/ticket"
)

const (
	defaultListLimit = "50"
	cursorBits       = 54 // a sign and the 53 bits that a Redis score holds exactly
)

// ResolveTicket parses a ticket ID, and checks that the ticket is not hidden from principal.
// The ticket may not exist.
func (s *Service) ResolveTicket(ctx context.Context, principal *auth.Principal, idText []byte) (uuid.UUID, error) {
	id, err := parseTicketID(idText)
	if err != nil {
		return uuid.Nil, err
	}
	return id, checkTicketAccess(ctx, s.Tickets, principal, id, readAccess)
}

// ResolveTicketForUpdate is ResolveTicket for a cancel, retry or delete.
func (s *Service) ResolveTicketForUpdate(ctx context.Context, principal *auth.Principal, idText []byte) (uuid.UUID, error) {
	id, err := parseTicketID(idText)
	if err != nil {
		return uuid.Nil, err
	}
	return id, checkTicketAccess(ctx, s.Tickets, principal, id, updateAccess)
}

// GetStatus returns a ticket's status, or "" if the ticket is unknown to principal. The status
// comes with the task, so it takes one read where ResolveTicket would add another.
func (s *Service) GetStatus(ctx context.Context, principal *auth.Principal, idText []byte) (ticket.Status, error) {
	id, err := parseTicketID(idText)
	if err != nil {
		return "", ignoreUnknownTicket(err)
	}
	status, err := readVisibleStatus(ctx, s.Tickets, principal, id, readAccess)
	if err != nil {
		return "", ignoreUnknownTicket(err)
	}
	return status, nil
}

func ignoreUnknownTicket(err error) error {
	if errors.Is(err, apierror.UnknownTicket) {
		return nil
	}
	return err
}

func parseTicketID(text []byte) (uuid.UUID, error) {
	if len(text) == 0 {
		return uuid.Nil, httpapi.NewBadRequest("the request names no ticket; add ?ticket=")
	}
	id, err := uuid.ParseBytes(text)
	if err != nil {
		return uuid.Nil, apierror.NewUnknownTicket()
	}
	return id, nil
}

// accessMode is what a principal does with a ticket.
type accessMode int

const (
	readAccess accessMode = iota // access to a workflow includes that to the steps of its runs
	updateAccess
)

func checkTicketAccess(ctx context.Context, store TicketStore, principal *auth.Principal, id uuid.UUID, mode accessMode) error {
	if principal.CanAccessAllTasks() {
		return nil
	}
	_, err := readVisibleStatus(ctx, store, principal, id, mode)
	return err
}

// readVisibleStatus returns a ticket's status, or apierror.UnknownTicket if it is hidden from principal or does not exist.
func readVisibleStatus(ctx context.Context, store TicketStore, principal *auth.Principal, id uuid.UUID, mode accessMode) (ticket.Status, error) {
	status, task, err := store.GetStatus(ctx, id)
	if err != nil || (status != "" && principal.CanAccessTask(task)) {
		return status, err
	}
	if status != "" && mode == readAccess {
		summary, err := store.GetSummary(ctx, id)
		if err != nil || (summary.IsStep && principal.CanAccessTask(summary.ParentTask)) {
			return status, err
		}
	}
	return "", apierror.NewUnknownTicket()
}

// ListQuery is the parameters of a ticket list.
type ListQuery struct {
	ticket.Filter
	Cursor int64 // 0 for the first page
	Limit  int
	// MaxScanCount, if positive, bounds the search. See queue.ListParams.
	MaxScanCount int
}

// ParseListQuery returns the list parameters in the query of r.
func ParseListQuery(r httpapi.Request) (query ListQuery, err error) {
	if query.Filter, err = ParseQueryFilter(r); err != nil {
		return query, err
	}
	if cursor := r.Query("cursor"); cursor != "" {
		if query.Cursor, err = ParseCursor(cursor, "the previous page"); err != nil {
			return query, err
		}
	}
	query.Limit, err = httpapi.ParseInt("limit", cmp.Or(r.Query("limit"), defaultListLimit), 1, api.MaxPageItems)
	return query, err
}

// ParseCursor parses the cursor of a list or of a bulk operation. source names the response that has a valid one.
func ParseCursor(text, source string) (int64, error) {
	cursor, err := strconv.ParseInt(text, 10, cursorBits)
	if err != nil || cursor < 1 {
		return 0, httpapi.NewBadRequest("cursor must be the one that %s returned, not %.40q", source, text)
	}
	return cursor, nil
}

// ListTickets returns one page of the tickets that match query and that principal can access.
func (s *Service) ListTickets(ctx context.Context, principal *auth.Principal, query ListQuery) (api.ListResponse, error) {
	params := queue.ListParams{Selection: newSelection(principal, query.Filter), Cursor: query.Cursor, Limit: query.Limit, MaxScanCount: query.MaxScanCount}
	records, nextCursor, err := s.Tickets.ListRecords(ctx, params)
	if err != nil {
		return api.ListResponse{}, err
	}
	for i, record := range records {
		records[i] = RedactRecord(principal, record)
	}
	page := api.ListResponse{Items: records}
	if nextCursor != 0 {
		page.Cursor = new(strconv.FormatInt(nextCursor, 10))
	}
	return page, nil
}
