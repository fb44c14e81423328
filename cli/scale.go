package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"workaholic/internal/api"
	"workaholic/internal/client"
)

func (a *app) newScaleCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "scale POOL N",
		Short: "Set a pool's number of workers, until its boss reloads or restarts",
		Example: formatExamples(
			"workaholic scale default 8",
			"workaholic scale gpu_01 0 --host gpubox",
		),
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.completeFirstArgument(listPoolCompletions),
	}
	host := command.Flags().String("host", "", "scale only the bosses on this `HOST`")
	return a.withClient(command, func(ctx context.Context, front *client.Client, args []string) error {
		poolName := args[0]
		workerCount, err := strconv.Atoi(args[1])
		if err != nil {
			return fmt.Errorf("%q is not a number of workers; give an integer", args[1])
		}
		if err := front.Post(ctx, "/pools/scale", api.ScaleRequest{Pool: poolName, Number: workerCount, Host: *host}, nil); err != nil {
			return err
		}
		fmt.Printf("Scaling %s to %d.\n", poolName, workerCount)
		return nil
	})
}
