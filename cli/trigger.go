package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"workaholic/internal/api"
	"workaholic/internal/client"
)

func (a *app) newTriggerCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "trigger TASK",
		Short: "Queue the run of a task's first schedule now, and print its ticket",
		Example: formatExamples(
			"workaholic trigger backup",
			`workaholic logs -f "$(workaholic trigger backup)"`,
		),
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeFirstArgument(newTaskLister(api.Task.HasSchedule)),
	}
	asJSON := addJSONFlag(command)
	return a.withClient(command, func(ctx context.Context, front *client.Client, args []string) error {
		taskName := args[0]
		var response api.SubmitResponse
		if err := front.Post(ctx, "/tasks/trigger", api.TaskRequest{TaskName: taskName}, &response); err != nil {
			return addTaskSuggestion(ctx, front, taskName, err)
		}
		if *asJSON {
			return printJSON(response)
		}
		_, err := fmt.Println(response.Ticket)
		return err
	})
}
