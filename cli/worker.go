package cli

import (
	"github.com/spf13/cobra"

	"workaholic/boss"
	"workaholic/internal/instance"
)

func (a *app) newWorkerCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "worker",
		Short:   "Run a boss with one worker",
		Example: formatExamples("workaholic worker --pool gpu_01"),
	}
	return a.withBoss(command, boss.Options{Role: instance.RoleWorker})
}
