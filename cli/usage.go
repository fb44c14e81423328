package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"workaholic/internal/suggest"
)

// maxSuggestionDistance is the edit distance up to which cobra suggests a command.
const maxSuggestionDistance = 2

// formatExamples formats lines as the value of cobra.Command.Example.
func formatExamples(lines ...string) string {
	return "  " + strings.Join(lines, "\n  ")
}

// newUsageError returns a formatted error that refers the user to the help of command.
func newUsageError(command *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%s; see `%s --help`", fmt.Sprintf(format, args...), command.CommandPath())
}

// installUsageErrors replaces cobra's errors for invalid arguments, in command and all its
// subcommands, with one-line messages that include the remedy.
func installUsageErrors(command *cobra.Command) {
	if command.HasSubCommands() {
		for _, subcommand := range command.Commands() {
			installUsageErrors(subcommand)
		}
		command.Args = rejectUnknownCommand
		command.RunE = func(*cobra.Command, []string) error { return command.Help() }
		return
	}

	validateArgs := command.Args
	command.Args = func(_ *cobra.Command, args []string) error {
		if validateArgs == nil || validateArgs(command, args) == nil {
			return nil
		}
		_, operands, hasOperands := strings.Cut(command.Use, " ")
		if !hasOperands {
			return newUsageError(command, "%s takes no arguments, and got %q", command.Name(), args[0])
		}
		return newUsageError(command, "%s takes %s", command.Name(), operands)
	}
}

// rejectUnknownCommand validates the arguments of a command with subcommands. Any argument
// that reaches it is an unknown subcommand.
func rejectUnknownCommand(parent *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if closest := findClosestCommand(parent, args[0]); closest != "" {
		return fmt.Errorf("there is no command %q; did you mean %q?", args[0], closest)
	}
	return newUsageError(parent, "there is no command %q", args[0])
}

// findClosestCommand returns the name of the subcommand of parent that is most similar to input, or "".
func findClosestCommand(parent *cobra.Command, input string) string {
	var names []string
	for _, command := range parent.Commands() {
		if command.IsAvailableCommand() {
			names = append(names, command.Name())
		}
	}
	if closest := suggest.FindClosest(input, names); closest != "" {
		return closest
	}
	// Cobra also matches an input such as "rnu", which is too short for FindClosest.
	parent.SuggestionsMinimumDistance = maxSuggestionDistance
	if suggestions := parent.SuggestionsFor(input); len(suggestions) > 0 {
		return suggestions[0]
	}
	return ""
}

// formatFlagError adds a remedy to err, an error from parsing the flags of command.
func formatFlagError(command *cobra.Command, err error) error {
	// If the subcommand is misspelled, its flags are unknown too. Report the root cause.
	if args := command.Flags().Args(); command.HasSubCommands() && len(args) > 0 {
		return rejectUnknownCommand(command, args)
	}
	if unknownFlag, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				names = append(names, flag.Name)
			}
		})
		if closest := suggest.FindClosest(unknownFlag.GetSpecifiedName(), names); closest != "" {
			return fmt.Errorf("%w; did you mean --%s?", err, closest)
		}
	}
	return newUsageError(command, "%v", err)
}
