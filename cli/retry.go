package cli

import "github.com/spf13/cobra"

func (a *app) newRetryCommand() *cobra.Command {
	return a.newTicketActionCommand(action{
		name:          "retry",
		summary:       "Queue finished tickets again",
		successFormat: "Queued %s again.",
	}, "--status error --since 2h")
}
