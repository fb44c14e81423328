package view

import (
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"workaholic/internal/api"
	"workaholic/internal/ticket"
)

const maxSimilarTasks = 20

// Tickets is one page of the ticket list.
type Tickets struct {
	Clock
	api.ListResponse
	Filter     TicketFilter
	TaskNames  []string
	Limit      int
	Older      bool // false on the first page
	IsExtended bool // its search had a higher bound, so it is too slow to refresh
}

func (t Tickets) getLayout() layout {
	result := layout{Template: "tickets", Title: "Tickets", Section: "tickets", RefreshSeconds: 2}
	if t.IsExtended {
		result.RefreshSeconds = 0
	}
	return result
}

// IsSearchIncomplete reports whether the search reached its bound before it filled the page.
func (t Tickets) IsSearchIncomplete() bool { return t.Cursor != nil && len(t.Items) < t.Limit }

// NextPageURL returns the URL at which the list continues. Cursor must not be nil.
func (t Tickets) NextPageURL() string {
	pairs := []string{"cursor", *t.Cursor, "limit", strconv.Itoa(t.Limit)}
	if t.IsSearchIncomplete() || t.IsExtended {
		pairs = append(pairs, "search", "extended")
	}
	return t.Filter.ListURL(pairs...)
}

// SimilarTasks returns the first tasks whose names contain the filter's task, if that is not itself a task.
func (t Tickets) SimilarTasks() []string {
	names := t.Filter.findSimilarTasks(t.TaskNames)
	return names[:min(len(names), maxSimilarTasks)]
}

// BulkActions are the actions that apply to a filter.
var BulkActions = []ticket.Action{ticket.ActionCancel, ticket.ActionRetry, ticket.ActionDelete}

// Bulk is the confirmation page of a bulk operation, or its result.
type Bulk struct {
	api.BulkResponse
	Filter   TicketFilter
	Action   ticket.Action
	IsDryRun bool // true for the confirmation page
}

func (b Bulk) getLayout() layout {
	return layout{Template: "bulk", Title: b.Verb() + " tickets", Section: "tickets", Class: "narrow"}
}

// Verb returns the action as a button's label.
func (b Bulk) Verb() string { return capitalize(string(b.Action)) }

// FormatTicketCount returns the count with its noun, such as "1,200 tickets".
func (b Bulk) FormatTicketCount() string {
	return humanize.Comma(b.Count) + " " + english.PluralWord(int(b.Count), "ticket", "")
}

// ConfirmationURL returns the URL that applies the action to the tickets that the dry run counted.
func (b Bulk) ConfirmationURL() string {
	return b.Filter.buildURL("/ui/bulk", "action", string(b.Action), "cursor", strconv.FormatInt(b.Cursor, 10))
}
