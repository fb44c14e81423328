package cli

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"workaholic/internal/queue"
	"workaholic/internal/ticket"
)

// addFilterFlags defines the flags of a filter on command, and returns the filter that they set.
func (a *app) addFilterFlags(command *cobra.Command) *ticket.Filter {
	filter := &ticket.Filter{}
	addFlag := func(name, usage string, set func(string) error, complete cobra.CompletionFunc) {
		command.Flags().Func(name, "only tickets "+usage, set)
		_ = command.RegisterFlagCompletionFunc(name, complete)
	}
	addLabel := func(pair string) error {
		filter.Labels = append(filter.Labels, pair)
		_, _, err := parseLabel(pair)
		return err
	}
	addFlag("task", "of this `TASK`", newTextSetter(&filter.Task), a.completeFromFront(listTaskCompletions))
	addFlag("status", "with this `STATUS`: queue, assigned, end or error", newTextSetter(&filter.Status), completeFromValues(formatValues(ticket.Statuses)...))
	addFlag("reason", "that failed for this `REASON`, such as exit, timeout or lost", newTextSetter(&filter.Reason), completeFromValues(formatValues(queue.Outcomes[1:])...))
	addFlag("partition", "of the partition `NAME`", newTextSetter(&filter.Partition), cobra.NoFileCompletions)
	addFlag("label", "with the label `KEY=VALUE`; repeatable, and all must match", addLabel, cobra.NoFileCompletions)
	addFlag("since", "created at or after `TIME`: RFC 3339, or an age such as 2h", newTimeSetter(&filter.Since), cobra.NoFileCompletions)
	addFlag("until", "created before `TIME`: RFC 3339, or an age such as 2h", newTimeSetter(&filter.Until), cobra.NoFileCompletions)
	return filter
}

var errRepeatedCondition = errors.New("a filter has this condition only once; remove one of the flags")

// newTextSetter returns the parser of a flag that sets condition. It rejects an empty value, such
// as an unset shell variable, because ignoring the condition would select more tickets.
func newTextSetter[T ~string](condition *T) func(string) error {
	return func(value string) error {
		switch {
		case value == "":
			return errors.New("the value is empty; give one, or omit the flag")
		case *condition != "":
			return errRepeatedCondition
		}
		*condition = T(value)
		return nil
	}
}

// newTimeSetter returns the parser of a flag that sets condition to a time.
func newTimeSetter(condition *ticket.Time) func(string) error {
	return func(value string) (err error) {
		if *condition != 0 {
			return errRepeatedCondition
		}
		*condition, err = parseFilterTime(value, time.Now())
		return err
	}
}

// parseFilterTime parses an RFC 3339 time, or a duration before now. It never returns the zero time, which is no condition.
func parseFilterTime(value string, now time.Time) (ticket.Time, error) {
	parsed, err := time.Parse(time.RFC3339, strings.ToUpper(value))
	if err != nil {
		age, err := time.ParseDuration(value)
		if err != nil || age < 0 {
			return 0, errors.New("give a time such as 2030-01-31T09:00:00Z, or an age such as 90m or 48h")
		}
		parsed = now.Add(-age)
	}
	return ticket.Time(max(parsed.UnixMilli(), 1)), nil
}
