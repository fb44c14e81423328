package cli

import "github.com/spf13/cobra"

func (a *app) newPauseCommand() *cobra.Command {
	return a.newTaskActionCommand(action{
		name:          "pause",
		summary:       "Stop starting the jobs of a task; new jobs are still queued",
		successFormat: "Paused %s.",
	})
}
