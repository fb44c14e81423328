package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"workaholic/internal/api"
	"workaholic/internal/client"
)

// action describes a command that changes tickets or a task.
type action struct {
	name          string // the command's name, and the last element of the endpoint's path
	summary       string
	successFormat string // the message on success; %s is the ticket ID, number of tickets or task name
}

func (a *app) newTaskActionCommand(action action) *cobra.Command {
	command := &cobra.Command{
		Use:               action.name + " TASK",
		Short:             action.summary,
		Example:           formatExamples("workaholic " + action.name + " resize"),
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeFirstArgument(listTaskCompletions),
	}
	asJSON := addJSONFlag(command)
	return a.withClient(command, func(ctx context.Context, front *client.Client, args []string) error {
		taskName := args[0]
		if err := front.Post(ctx, "/tasks/"+action.name, api.TaskRequest{TaskName: taskName}, nil); err != nil {
			return addTaskSuggestion(ctx, front, taskName, err)
		}
		return action.printSuccess(taskName, *asJSON)
	})
}

func (a action) printSuccess(target string, asJSON bool) error {
	if asJSON {
		return printJSON(api.SubmitResponse{Result: true})
	}
	_, err := fmt.Printf(a.successFormat+"\n", sanitizeText(target))
	return err
}
