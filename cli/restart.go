package cli

import (
	"github.com/spf13/cobra"

	"workaholic/boss"
	"workaholic/internal/instance"
)

func (a *app) newRestartCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "restart",
		Short:   "The same as `up --daemon --force`",
		Example: formatExamples("workaholic restart"),
	}
	return a.withBoss(command, boss.Options{Role: instance.RoleUp, Daemon: true, Force: true})
}
