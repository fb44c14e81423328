package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"workaholic/internal/api"
	"workaholic/internal/client"
	"workaholic/internal/ticket"
)

func (a *app) newTasksCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "tasks",
		Short: "List the tasks, with their arguments and ticket counts",
		Example: formatExamples(
			"workaholic tasks",
			"workaholic tasks --json | jq -r '.items[] | select(.paused).name'",
		),
		Args: cobra.NoArgs,
	}
	asJSON := addJSONFlag(command)
	return a.withClient(command, func(ctx context.Context, front *client.Client, _ []string) error {
		if *asJSON {
			return printRawResponse(ctx, front, "/tasks")
		}
		var response api.TasksResponse
		if err := front.Get(ctx, "/tasks", nil, &response); err != nil {
			return err
		}
		defer printLoadErrors(response.LoadErrors)
		return printTaskTable(response.Items)
	})
}

func printLoadErrors(loadErrors []api.LoadError) {
	for _, loadError := range loadErrors {
		printMessage("an edit of %s has not taken effect: %s", sanitizeText(loadError.Source), loadError.Error)
	}
}

func printTaskTable(tasks []api.Task) error {
	header := table.Row{"task", "arguments", "state", "workers", "queue", "assigned", "end", "error", "description"}
	var rows []table.Row
	for _, task := range tasks {
		rows = append(rows, table.Row{
			task.Name,
			formatCell(formatArgumentUsage(task)),
			getTaskState(task),
			formatWorkerCount(task),
			task.Counts[ticket.Queued],
			task.Counts[ticket.Assigned],
			task.Counts[ticket.Ended],
			task.Counts[ticket.Errored],
			formatCell(getTaskDescription(task)),
		})
	}
	return printTable(header, rows, "There are no tasks; add one to worklist.json.")
}

// formatWorkerCount returns an empty cell for a workflow, which needs no worker.
func formatWorkerCount(task api.Task) any {
	if task.Registered && task.IsWorkflow() {
		return ""
	}
	return task.Workers
}

func getTaskDescription(task api.Task) string { return ticket.NilToZero(task.Definition).Description }

// formatArgumentUsage formats the argument rules of task as in a usage line.
func formatArgumentUsage(task api.Task) string {
	if task.Definition == nil {
		return ""
	}
	if task.Arguments == nil {
		return "[…]" // a task without rules accepts any arguments
	}
	var operands []string
	for _, rule := range task.Arguments {
		operand := cmp.Or(rule.Name, "ARG")
		if rule.Repeat {
			operand += "…"
		}
		if rule.Repeat || rule.Default != nil {
			operand = "[" + operand + "]"
		}
		operands = append(operands, operand)
	}
	return strings.Join(operands, " ")
}

func getTaskState(task api.Task) string {
	switch {
	case task.Paused:
		return "paused"
	case !task.Registered:
		return "removed"
	case len(task.ConflictingSources) > 0:
		return "conflict"
	default:
		return "active"
	}
}
