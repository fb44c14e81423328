package cli

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"workaholic/internal/ticket"
)

// addRelationFlags defines the job flags that relate a job to others: its labels and dependencies.
func (a *app) addRelationFlags(command *cobra.Command, f *jobFlags) {
	flags := command.Flags()
	flags.Func("label", "add the label `KEY=VALUE`, by which a filter finds the job; repeatable", f.addLabel)
	flags.Func("depends-on", "start after these `TICKETS`, separated by commas or white space; repeatable", f.addDependencies)
	flags.StringVar(&f.job.RunIf, "run-if", "", "the `CONDITION` on the dependencies: success (default), failure or always")
	_ = command.RegisterFlagCompletionFunc("label", cobra.NoFileCompletions)
	_ = command.RegisterFlagCompletionFunc("depends-on", a.completeFromFront(listTicketCompletions))
	_ = command.RegisterFlagCompletionFunc("run-if", completeFromValues(formatValues(ticket.RunIfValues)...))
}

// addLabel parses one value of --label.
func (f *jobFlags) addLabel(pair string) error {
	key, value, err := parseLabel(pair)
	if err != nil {
		return err
	}
	if previous, isSet := f.job.Labels[key]; isSet && previous != value {
		return fmt.Errorf("the label %q already has the value %q; give each key once", key, previous)
	}
	if f.job.Labels == nil {
		f.job.Labels = ticket.Labels{}
	}
	f.job.Labels[key] = value
	return nil
}

// parseLabel splits KEY=VALUE. The front validates the lengths.
func parseLabel(pair string) (key, value string, err error) {
	key, value, hasValue := strings.Cut(pair, "=")
	if key == "" || !hasValue || !utf8.ValidString(pair) || strings.ContainsFunc(pair, unicode.IsControl) {
		return "", "", errors.New("give KEY=VALUE as text without control characters, such as customer=acme")
	}
	return key, value, nil
}

// addDependencies parses one value of --depends-on. It rejects an empty entry, such as an
// unset shell variable, because the job would then start without that dependency.
func (f *jobFlags) addDependencies(list string) error {
	for entry := range strings.SplitSeq(list, ",") {
		texts := strings.Fields(entry)
		if len(texts) == 0 {
			return errors.New("a ticket is empty; give one as `workaholic submit` prints it")
		}
		for _, text := range texts {
			id, err := parseTicketID(text)
			if err != nil {
				return err
			}
			f.job.DependsOn = append(f.job.DependsOn, id.String())
		}
	}
	return nil
}

func parseTicketID(text string) (uuid.UUID, error) {
	id, err := uuid.Parse(strings.TrimSpace(text))
	if err != nil {
		return id, fmt.Errorf("%.100q is not a ticket; give one as `workaholic submit` or `workaholic list` prints it", text)
	}
	return id, nil
}

// formatValues converts each of values to a string.
func formatValues[T ~string](values []T) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return texts
}
