package cli

import (
	"cmp"
	"context"
	"net/url"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"workaholic/internal/api"
	"workaholic/internal/client"
)

func (a *app) newPartitionsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "partitions TASK",
		Short: "List the 20 partitions of a task that have the largest backlogs",
		Example: formatExamples(
			"workaholic partitions deploy",
			"workaholic partitions --json deploy | jq -r '.items[0].partition'",
		),
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeFirstArgument(listTaskCompletions),
	}
	asJSON := addJSONFlag(command)
	return a.withClient(command, func(ctx context.Context, front *client.Client, args []string) error {
		taskName := args[0]
		var response api.PartitionsResponse
		if err := front.Get(ctx, "/tasks/partitions", url.Values{"taskName": {taskName}}, &response); err != nil {
			return addTaskSuggestion(ctx, front, taskName, err)
		}
		if *asJSON {
			return printJSON(response)
		}
		return printPartitionTable(response.Items)
	})
}

func printPartitionTable(partitions []api.Partition) error {
	var rows []table.Row
	for _, partition := range partitions {
		rows = append(rows, table.Row{cmp.Or(partition.Name, "(empty)"), partition.Queued, partition.Assigned})
	}
	return printTable(table.Row{"partition", "queue", "assigned"}, rows, "The task has no unfinished tickets.")
}
