package cli

import "github.com/spf13/cobra"

func (a *app) newCancelCommand() *cobra.Command {
	return a.newTicketActionCommand(action{
		name:          "cancel",
		summary:       "Cancel queued or running jobs",
		successFormat: "Cancelled %s.",
	}, "--label customer=acme")
}
