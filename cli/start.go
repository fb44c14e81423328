package cli

import (
	"github.com/spf13/cobra"

	"workaholic/boss"
	"workaholic/internal/instance"
)

func (a *app) newStartCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "start",
		Short:   "The same as `up --daemon`",
		Example: formatExamples("workaholic start"),
	}
	return a.withBoss(command, boss.Options{Role: instance.RoleUp, Daemon: true})
}
