package service

import (
	"context"
	"slices"
	"strings"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/queue"
	"workaholic/internal/ticket"
)

// FilterKeys are the keys of a filter, in a query or in a body.
var FilterKeys = []string{"task", "status", "reason", "partition", "label", "since", "until"}

// ParseQueryFilter returns the filter in the query of r. An empty parameter is no condition.
func ParseQueryFilter(r httpapi.Request) (ticket.Filter, error) {
	var filter ticket.Filter
	for key, value := range r.Context().QueryArgs().All() {
		if len(value) == 0 || !slices.Contains(FilterKeys, string(key)) {
			continue
		}
		if err := addCondition(&filter, string(key), string(value)); err != nil {
			return filter, err
		}
	}
	return filter, nil
}

// DecodeFilter reads the filter of a bulk operation. It rejects an empty value, such as that of an unset
// shell variable, since ignoring the condition would select more tickets.
func DecodeFilter(d *httpapi.Decoder) ticket.Filter {
	var filter ticket.Filter
	for key := range d.ReadObjectWithNulls("filter") {
		switch {
		case !slices.Contains(FilterKeys, key):
			d.Fail(httpapi.NewUnknownFieldError("filter", key, FilterKeys))
		case key == "label" && d.PeekKind() == '[':
			for range d.ReadList(key) {
				d.Fail(addCondition(&filter, key, d.ReadString("each label")))
			}
			if len(filter.Labels) == 0 {
				d.Fail(addCondition(&filter, key, ""))
			}
		default:
			d.Fail(addCondition(&filter, key, d.ReadString("filter."+key)))
		}
	}
	if filter.IsEmpty() {
		d.Fail(httpapi.NewBadRequest("the filter is empty; add at least one of %s", strings.Join(FilterKeys, ", ")))
	}
	return filter
}

func addCondition(filter *ticket.Filter, key, value string) (err error) {
	if value == "" {
		return httpapi.NewBadRequest("the filter's %s is empty; give it a value, or remove it", key)
	}
	switch key {
	case "task":
		filter.Task = value
	case "status":
		filter.Status = ticket.Status(value)
		if !slices.Contains(ticket.Statuses, filter.Status) {
			err = httpapi.NewBadRequest("status must be queue, assigned, end or error, not %.40q", value)
		}
	case "reason":
		filter.Reason = ticket.Reason(value)
		if !slices.Contains(queue.Outcomes[:], filter.Reason) {
			err = httpapi.NewBadRequest("invalid reason %.40q: must be one of %v", value, queue.Outcomes[1:])
		}
	case "partition":
		filter.Partition, err = value, httpapi.ValidateIdentifier(key, value)
	case "label":
		filter.Labels = append(filter.Labels, value)
		err = validateLabelCondition(value, len(filter.Labels))
	case "since":
		filter.Since, err = httpapi.ParseTime(key, value)
	case "until":
		filter.Until, err = httpapi.ParseTime(key, value)
	}
	return err
}

func validateLabelCondition(pair string, labelCount int) error {
	key, value, hasValue := strings.Cut(pair, "=")
	if !hasValue {
		return httpapi.NewBadRequest("invalid label %.100q: must be KEY=VALUE", pair)
	}
	return ValidateLabel(key, value, labelCount)
}

// ValidateLabel checks a label that brings their number to labelCount.
func ValidateLabel(key, value string, labelCount int) error {
	switch {
	case labelCount > ticket.MaxLabels:
		return httpapi.NewBadRequest("there are more than the limit of %d labels; remove some", ticket.MaxLabels)
	case key == "" || strings.Contains(key, "="):
		return httpapi.NewBadRequest(`invalid label key %.100q: must not be empty or contain "="`, key)
	}
	if err := httpapi.ValidateIdentifier("a label's key", key); err != nil {
		return err
	}
	return httpapi.ValidateIdentifier("the label "+key, value)
}

func newSelection(principal *auth.Principal, filter ticket.Filter) queue.Selection {
	return queue.Selection{Filter: filter, ExcludeTask: func(task string) bool { return !principal.CanAccessTask(task) }}
}

// CountTickets counts the tickets in Redis that match filter and that principal can access.
func (s *Service) CountTickets(ctx context.Context, principal *auth.Principal, filter ticket.Filter) (api.CountResponse, error) {
	counts, err := s.queue.CountTickets(ctx, newSelection(principal, filter))
	return api.CountResponse{Queue: counts[ticket.Queued], Assigned: counts[ticket.Assigned], End: counts[ticket.Ended], Error: counts[ticket.Errored]}, err
}

// ApplyBulk applies action to the tickets that match request.Filter and that principal can access, and returns their number.
func (s *Service) ApplyBulk(ctx context.Context, principal *auth.Principal, action ticket.Action, request api.BulkRequest) (api.BulkResponse, error) {
	if !principal.HasScope(auth.ScopeAdmin) {
		return api.BulkResponse{}, apierror.New(apierror.Forbidden, "a filter needs the scope admin; use such a token, or name one ticket")
	}
	result, err := s.Tickets.ApplyBulk(ctx, queue.BulkRequest{
		Selection: newSelection(principal, request.Filter), Action: action, IsDryRun: request.DryRun, Cursor: request.Cursor,
	})
	response := api.BulkResponse{Result: true, Count: result.Count}
	if request.DryRun {
		response.Cursor = result.EndSequence
	}
	return response, err
}
