package ticket

import (
	"maps"
	"slices"
	"strings"
)

// MaxLabels is the maximum number of a job's labels.
const MaxLabels = 8

// BatchLabelKey is the key of the label that Submission.BatchID sets.
const BatchLabelKey = "batch"

// Labels are a job's labels, by key. No key contains "=", and neither keys nor values contain control characters.
type Labels map[string]string

// FormatPairs returns KEY=VALUE for each label, sorted by key.
func (l Labels) FormatPairs() []string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(l)) {
		pairs = append(pairs, key+"="+l[key])
	}
	return pairs
}

// ParseLabels is the inverse of FormatPairs. It returns nil for no pairs.
func ParseLabels(pairs []string) Labels {
	if len(pairs) == 0 {
		return nil
	}
	labels := Labels{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		labels[key] = value
	}
	return labels
}

// Filter selects the tickets that satisfy all of its conditions. A zero field is no condition.
// Its JSON is the API's, and also what the queue's scripts read.
type Filter struct {
	Task      string   `json:"task,omitzero"`
	Status    Status   `json:"status,omitzero"`
	Reason    Reason   `json:"reason,omitzero"`
	Partition string   `json:"partition,omitzero"`
	Labels    []string `json:"label,omitempty"` // each is KEY=VALUE
	Since     Time     `json:"since,omitzero"`  // the earliest CreatedAt
	Until     Time     `json:"until,omitzero"`  // the first CreatedAt that is too late

	ExcludedReasons []Reason `json:"-"`
}

// HasOnlyTaskAndStatus reports whether f has no other conditions than those.
func (f Filter) HasOnlyTaskAndStatus() bool {
	return f.Reason == "" && f.Partition == "" && len(f.Labels) == 0 && f.Since == 0 && f.Until == 0 && len(f.ExcludedReasons) == 0
}

// IsEmpty reports whether f selects every ticket.
func (f Filter) IsEmpty() bool { return f.Task == "" && f.Status == "" && f.HasOnlyTaskAndStatus() }

// Action is an operation on a ticket that can also be applied to all that match a Filter.
type Action string

// The actions.
const (
	ActionCancel Action = "cancel"
	ActionRetry  Action = "retry"
	ActionDelete Action = "delete"
)
