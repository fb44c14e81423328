package cli

import "github.com/spf13/cobra"

func (a *app) newDeleteCommand() *cobra.Command {
	return a.newTicketActionCommand(action{
		name:          "delete",
		summary:       "Cancel tickets, and delete them with their output",
		successFormat: "Deleted %s.",
	}, "--status end --until 24h")
}
