package cli

import (
	"github.com/spf13/cobra"

	"workaholic/boss"
	"workaholic/internal/instance"
)

func (a *app) newUpCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "up",
		Short: "Run a boss, its workers and a front, and a private Redis if none is configured",
		Example: formatExamples(
			"workaholic up",
			"workaholic up --daemon --environment staging",
		),
	}
	return a.withBoss(command, boss.Options{Role: instance.RoleUp})
}
