package worklist

import (
	"fmt"
	"unicode/utf8"
)

// The values of Partition.OnConflict: the effect of a new ticket on the unfinished tickets of its task and partition.
const (
	OnConflictQueue    = "queue"    // none
	OnConflictSkip     = "skip"     // the new ticket is not queued
	OnConflictCoalesce = "coalesce" // queued tickets are superseded
	OnConflictReplace  = "replace"  // queued and running tickets are superseded
)

// Partition configures how a task's tickets are partitioned.
type Partition struct {
	Key        string `json:"key,omitzero"`   // a template over the task's arguments
	Limit      int    `json:"limit,omitzero"` // running jobs of one partition; 0 is no limit
	OnConflict string `json:"onConflict,omitzero"`
}

// GetPartitionLimit returns partition.limit, or 0 for none.
func (p *Policy) GetPartitionLimit() int {
	if p.Partition == nil {
		return 0
	}
	return p.Partition.Limit
}

// GetConflictMode returns partition.onConflict, or "" if a new ticket has no effect on others.
func (p *Policy) GetConflictMode() string {
	if p.Partition == nil || p.Partition.OnConflict == OnConflictQueue {
		return ""
	}
	return p.Partition.OnConflict
}

// ResolvePartition returns the partition of a request: the expansion of partition.key, or else requested.
// arguments must satisfy the task's rules.
func (d *Definition) ResolvePartition(requested string, arguments []string) (string, error) {
	if d.Partition == nil || d.Partition.Key == "" {
		return requested, nil
	}
	if requested != "" {
		return "", fmt.Errorf("invalid partition %.255q: the task derives it from its arguments with partition.key; remove it", requested)
	}
	partition := d.expandTemplate(d.Partition.Key, d.WithDefaults(arguments))
	if !utf8.ValidString(partition) { // as JSON text, distinct values would become one partition
		return "", fmt.Errorf("partition.key %q expands to invalid UTF-8; send its arguments as UTF-8", d.Partition.Key)
	}
	if len(partition) > MaxPartitionBytes {
		return "", fmt.Errorf("partition.key %q expands to %d bytes: the maximum is %d; shorten the arguments", d.Partition.Key, len(partition), MaxPartitionBytes)
	}
	return partition, nil
}

// expandTemplate replaces each {name} in template with the value of that argument.
func (d *Definition) expandTemplate(template string, values []string) string {
	return replacePlaceholders(template, func(name string) (string, bool) {
		index := findRuleIndex(d.Arguments, name)
		if index < 0 || index >= len(values) {
			return "", false
		}
		return values[index], true
	})
}
