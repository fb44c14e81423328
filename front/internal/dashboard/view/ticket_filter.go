package view

import (
	"net/url"
	"slices"
	"strings"

	"workaholic/internal/client"
	"workaholic/internal/queue"
	"workaholic/internal/ticket"
)

// TimeInputLayout is the value of an <input type="datetime-local">. The dashboard's times are in UTC.
const TimeInputLayout = "2006-01-02T15:04:05.999"

// SeparateReasons have tabs of their own, and are excluded from the Failed tab.
var SeparateReasons = []ticket.Reason{ticket.ReasonCancelled, ticket.ReasonSuperseded, ticket.ReasonSkipped}

// TicketFilter is the filter of the ticket list. It builds the links that preserve its conditions.
type TicketFilter struct{ ticket.Filter }

// filterLink is a link to the ticket list.
type filterLink struct {
	Text, URL string
	IsCurrent bool
}

// buildURL returns path with the filter as its query. pairs alternates further names and values.
func (f TicketFilter) buildURL(path string, pairs ...string) string {
	query := client.EncodeFilterQuery(f.Filter)
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(pair[0], pair[1])
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// ListURL returns the URL of the filter's list. pairs alternates the names and values of parameters to set.
func (f TicketFilter) ListURL(pairs ...string) string { return f.buildURL("/ui/tickets", pairs...) }

// LabelURL returns the URL of the list with the further condition pair, which is KEY=VALUE.
func (f TicketFilter) LabelURL(pair string) string {
	if !slices.Contains(f.Labels, pair) {
		f.Labels = slices.Concat(f.Labels, []string{pair})
	}
	return f.ListURL()
}

// HasSeparateReason reports whether the filter's reason is a tab.
func (f TicketFilter) HasSeparateReason() bool { return slices.Contains(SeparateReasons, f.Reason) }

// Tabs returns the status tabs. Each preserves the other conditions, except a reason that its tickets cannot have.
func (f TicketFilter) Tabs() (tabs []filterLink) {
	addTab := func(text string, status ticket.Status, reason ticket.Reason, isCurrent bool) {
		target := f
		target.Status, target.Reason = status, reason
		tabs = append(tabs, filterLink{Text: text, URL: target.ListURL(), IsCurrent: isCurrent})
	}
	for _, label := range slices.Concat([]statusLabel{{Text: "All"}}, statusLabels) {
		status, reason := ticket.Status(label.Class), f.Reason
		if f.HasSeparateReason() || status != "" && status != ticket.Errored {
			reason = ""
		}
		addTab(label.Text, status, reason, status == f.Status && !f.HasSeparateReason())
	}
	for _, reason := range SeparateReasons {
		addTab(capitalize(string(reason)), ticket.Errored, reason, reason == f.Reason)
	}
	return tabs
}

// ReasonOptions returns the reasons that the form offers, or nil if no ticket of the tab can have one of them.
func (f TicketFilter) ReasonOptions() []ticket.Reason {
	if f.HasSeparateReason() || f.Reason == "" && f.Status != "" && f.Status != ticket.Errored {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(queue.Outcomes[1:]), func(reason ticket.Reason) bool { return slices.Contains(SeparateReasons, reason) })
}

// LabelInputs returns the values of the form's label fields: one for each condition, and an empty one.
func (f TicketFilter) LabelInputs() []string {
	return slices.Concat(f.Labels, []string{""})[:min(len(f.Labels)+1, ticket.MaxLabels)]
}

// FormatTimeInput returns the value of the form's field for t.
func (TicketFilter) FormatTimeInput(t ticket.Time) string {
	if t == 0 {
		return ""
	}
	return t.Time().Format(TimeInputLayout)
}

// HasDetailConditions reports whether the filter has a condition other than its task and its tab.
func (f TicketFilter) HasDetailConditions() bool {
	f.ExcludedReasons = nil
	if f.HasSeparateReason() {
		f.Reason = ""
	}
	return !f.HasOnlyTaskAndStatus()
}

// BulkLinks returns the confirmation pages of the actions that the tab's tickets allow.
func (f TicketFilter) BulkLinks() (links []filterLink) {
	isFinished := f.Status.IsFinished() || f.Reason != ""
	isUnfinished := f.Status != "" && !isFinished
	for _, action := range BulkActions {
		if f.IsEmpty() || action == ticket.ActionCancel && isFinished || action == ticket.ActionRetry && isUnfinished {
			continue
		}
		links = append(links, filterLink{Text: capitalize(string(action)), URL: f.buildURL("/ui/bulk", "action", string(action))})
	}
	return links
}

// findSimilarTasks returns those of taskNames that contain the filter's task, or nil if one equals it.
func (f TicketFilter) findSimilarTasks(taskNames []string) []string {
	if f.Task == "" || slices.Contains(taskNames, f.Task) {
		return nil
	}
	substring := strings.ToLower(strings.TrimSpace(f.Task))
	return slices.DeleteFunc(slices.Clone(taskNames), func(name string) bool { return !strings.Contains(strings.ToLower(name), substring) })
}
