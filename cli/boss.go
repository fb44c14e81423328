package cli

import (
	"github.com/spf13/cobra"

	"workaholic/boss"
	"workaholic/internal/instance"
)

func (a *app) newBossCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "boss",
		Short: "Run the worker pools, without a front",
		Example: formatExamples(
			"workaholic boss",
			"workaholic boss --pool gpu_01 --daemon",
			"WORKAHOLIC_TOKEN=… workaholic boss --front https://jobs.example.com",
		),
	}
	return a.withBoss(command, boss.Options{Role: instance.RoleBoss})
}
