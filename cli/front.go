package cli

import (
	"github.com/spf13/cobra"

	"workaholic/cli/daemon"
)

func (a *app) newFrontCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "front",
		Short:   "Run the HTTP front, without workers",
		Example: formatExamples("WORKAHOLIC_REDIS_HOST=redis.internal workaholic front"),
		Args:    cobra.NoArgs,
	}
	isSupervised := command.Flags().Bool("supervised", false, "") // set by the boss of `up`
	_ = command.Flags().MarkHidden("supervised")
	command.RunE = func(*cobra.Command, []string) error {
		if *isSupervised {
			return daemon.RunSupervisedFront(command.Context(), Version)
		}
		return daemon.RunFront(command.Context(), a.getConfigOptions(), Version)
	}
	return command
}
