package cli

import "github.com/spf13/cobra"

func (a *app) newResumeCommand() *cobra.Command {
	return a.newTaskActionCommand(action{
		name:          "resume",
		summary:       "Resume starting the jobs of a paused task",
		successFormat: "Resumed %s.",
	})
}
