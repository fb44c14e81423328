package worklist

import (
	"fmt"
	"slices"
	"strings"

	"workaholic/internal/suggest"
)

// The limits of a job's priority and partition.
const (
	MinPriority       = -100
	MaxPriority       = 100
	MaxPartitionBytes = 255
)

// MaxPrefetch is the maximum of Policy.Prefetch.
const MaxPrefetch = 256

// validateClaimPolicy validates priority, partition and prefetch. The argument rules and the schedule must be normalized.
func (v *validator) validateClaimPolicy(definition *Definition) {
	if definition.Priority < MinPriority || definition.Priority > MaxPriority {
		v.fail("priority", "is %d, but must be from %d to %d", definition.Priority, MinPriority, MaxPriority)
	}
	if definition.Partition != nil {
		v.validatePartition(definition)
	}
	v.validatePrefetch(definition)
}

func (v *validator) validatePartition(definition *Definition) {
	partition := definition.Partition
	v.validateCount("partition.limit", partition.Limit, maxPolicyCount)
	modes := []string{OnConflictQueue, OnConflictSkip, OnConflictCoalesce, OnConflictReplace}
	if partition.OnConflict != "" && !slices.Contains(modes, partition.OnConflict) {
		v.fail("partition.onConflict", "unknown value %q; %s", partition.OnConflict, suggest.FormatSuggestion(partition.OnConflict, modes))
	}
	if partition.Key == "" {
		return
	}
	v.validatePartitionKey(partition.Key, definition.Arguments)
	for index, schedule := range definition.Schedule {
		if _, err := definition.ResolvePartition("", schedule.Argument); err != nil {
			v.fail(v.formatScheduleKey(index)+".argument", "%v", err)
		}
	}
}

// validatePartitionKey requires that key has a placeholder, that each placeholder names a non-repeating rule,
// and that the expansion fits for a request that omits its optional arguments.
func (v *validator) validatePartitionKey(key string, rules []ArgumentRule) {
	const path = "partition.key"
	v.validateNoNUL(path, key)
	hasPlaceholder := false
	expansion := replacePlaceholders(key, func(name string) (string, bool) {
		hasPlaceholder = true
		index := findRuleIndex(rules, name)
		switch {
		case index < 0:
			v.fail(path, "{%s} matches no rule in arguments; %s", name, suggestArgument(name, slices.DeleteFunc(slices.Clone(rules), func(rule ArgumentRule) bool { return rule.Repeat })))
		case rules[index].Repeat:
			v.fail(path, "{%s} is a repeating argument, which has no single value; name a rule without repeat", name)
		case rules[index].Default != nil:
			return *rules[index].Default, true
		}
		return "", true
	})
	if !hasPlaceholder {
		v.fail(path, `%q has no placeholder, so all tickets would share one partition; name a rule of arguments in braces, as in "{customer}", or remove the key`, key)
	}
	if len(expansion) > MaxPartitionBytes {
		v.fail(path, "expands to at least %d bytes with the arguments' defaults: the maximum is %d; shorten the key or the defaults", len(expansion), MaxPartitionBytes)
	}
}

// suggestArgument returns the remedy for a placeholder that matches none of rules.
func suggestArgument(name string, rules []ArgumentRule) string {
	var names []string
	for _, rule := range rules {
		if rule.Name != "" {
			names = append(names, rule.Name)
		}
	}
	if names == nil {
		return fmt.Sprintf(`declare it, as in "arguments": [{"name": %q}]`, name)
	}
	return suggest.FormatSuggestion(name, names)
}

// validatePrefetch rejects a prefetch that is out of range, or combined with a key that needs one claim for each start.
func (v *validator) validatePrefetch(definition *Definition) {
	prefetch := definition.Prefetch
	if v.taskNode.Lookup("prefetch").IsSet() && (prefetch < 1 || prefetch > MaxPrefetch) {
		v.fail("prefetch", "is %d, but must be from 1 to %d", prefetch, MaxPrefetch)
	}
	if prefetch <= 1 {
		return
	}
	const countsReservations = "it would count reserved tickets that have not started"
	var setting, cause string
	switch {
	case definition.Remote:
		setting, cause = "remote", "a remote worker sets its own batch size when it polls"
	case definition.Files != nil:
		setting, cause = "files", "reserved tickets would wait for the transfers of other jobs"
	case definition.LostRetryCount == 0:
		setting, cause = "lostRetryCount 0", "a worker's crash would fail reserved tickets that have not started"
	case definition.ConcurrentExecLimit > 0:
		setting, cause = fmt.Sprint("concurrentExecLimit ", definition.ConcurrentExecLimit), countsReservations
	case definition.RateLimitPerFrequency > 0:
		setting, cause = fmt.Sprint("rateLimitPerFrequency ", definition.RateLimitPerFrequency), countsReservations
	case definition.GetPartitionLimit() > 0:
		setting, cause = fmt.Sprint("partition.limit ", definition.GetPartitionLimit()), countsReservations
	case definition.GetConflictMode() != "":
		setting, cause = fmt.Sprintf("partition.onConflict %q", definition.GetConflictMode()), "it would treat reserved tickets as running"
	default:
		return
	}
	otherKey, _, _ := strings.Cut(setting, " ")
	v.failConflict("prefetch", otherKey, "%d cannot be combined with %s, because %s; remove one of the two", prefetch, setting, cause)
}
