package service

import (
	"workaholic/front/internal/auth"
	"workaholic/internal/ticket"
)

// RedactRecord returns record without the IDs of other tickets, unless principal has the read scope on their tasks.
// With the submit scope an ID alone grants access to a ticket, which may be another caller's.
// It returns nil for a nil record.
func RedactRecord(principal *auth.Principal, record *ticket.Record) *ticket.Record {
	if record == nil || (record.SupersededBy == nil && record.Parent == nil) {
		return record
	}
	canRead := func(task string) bool { return principal.HasScope(auth.ScopeRead) && principal.CanAccessTask(task) }
	redacted := *record
	if !canRead(record.TaskName) {
		redacted.SupersededBy = nil
	}
	if !canRead(record.ParentTask) {
		redacted.Parent = nil
	}
	return &redacted
}
