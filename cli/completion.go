package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/client"
	"workaholic/internal/suggest"
)

// lookupTimeout bounds a request for completions or suggestions, so that an unavailable front does not block the shell.
const lookupTimeout = 3 * time.Second

// completionLister fetches completion candidates from the front.
type completionLister func(context.Context, *client.Client) ([]cobra.Completion, error)

// completeFromFront returns a completion function that offers the candidates from list.
// It discards errors, because a shell completion cannot display them.
func (a *app) completeFromFront(list completionLister) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		front, err := a.newClient(command.Flag("url").Value.String())
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(command.Context(), lookupTimeout)
		defer cancel()
		candidates, _ := list(ctx, front)
		matches := slices.DeleteFunc(candidates, func(candidate string) bool { return !strings.HasPrefix(candidate, prefix) })
		return matches, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// completeFirstArgument is completeFromFront for the first argument. The shell completes later arguments as file names.
func (a *app) completeFirstArgument(list completionLister) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return a.completeFromFront(list)(command, args, prefix)
	}
}

func completeFromValues(values ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
}

func listTaskCompletions(ctx context.Context, front *client.Client) ([]cobra.Completion, error) {
	return newTaskLister(func(api.Task) bool { return true })(ctx, front)
}

// newTaskLister returns a lister of the tasks that satisfy isCandidate.
func newTaskLister(isCandidate func(api.Task) bool) completionLister {
	return func(ctx context.Context, front *client.Client) (completions []cobra.Completion, err error) {
		var tasks api.TasksResponse
		err = front.Get(ctx, "/tasks", nil, &tasks)
		for _, task := range tasks.Items {
			if isCandidate(task) {
				completions = append(completions, cobra.CompletionWithDesc(sanitizeText(task.Name), formatCell(getTaskDescription(task))))
			}
		}
		return completions, err
	}
}

func listPoolCompletions(ctx context.Context, front *client.Client) (completions []cobra.Completion, err error) {
	var pools api.PoolsResponse
	err = front.Get(ctx, "/api/worker/pools", nil, &pools)
	for _, pool := range pools.Items {
		completions = append(completions, sanitizeText(pool.Name))
	}
	slices.Sort(completions)
	return slices.Compact(completions), err
}

// listTicketCompletions returns the newest tickets.
func listTicketCompletions(ctx context.Context, front *client.Client) (completions []cobra.Completion, err error) {
	var page api.ListResponse
	err = front.Get(ctx, "/work/list", nil, &page)
	for _, record := range page.Items {
		description := formatCell(string(record.Status) + ": " + formatCommandLine(record))
		completions = append(completions, cobra.CompletionWithDesc(record.Ticket.String(), description))
	}
	return completions, err
}

// addTaskSuggestion replaces an unknown-task error for taskName with one that suggests a similar
// task. It returns err unchanged if there is none, or if the credential cannot list the tasks.
func addTaskSuggestion(ctx context.Context, front *client.Client, taskName string, err error) error {
	if !errors.Is(err, apierror.UnknownTask) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var tasks api.TasksResponse
	if listErr := front.Get(ctx, "/tasks", nil, &tasks); listErr != nil {
		return err
	}
	var names []string
	for _, task := range tasks.Items {
		names = append(names, sanitizeText(task.Name))
	}
	if closest := suggest.FindClosest(taskName, names); closest != "" && closest != taskName {
		return fmt.Errorf("no worklist has a task %q; did you mean %q?", taskName, closest)
	}
	return err
}
