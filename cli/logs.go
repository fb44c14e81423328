package cli

import (
	"context"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"workaholic/internal/client"
)

func (a *app) newLogsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "logs TICKET",
		Short: "Print a job's stdout and stderr, each to its own stream",
		Example: formatExamples(
			"workaholic logs -f $(workaholic submit sleep 5)",
			"workaholic logs --stream stderr TICKET | less",
		),
	}
	follow := command.Flags().BoolP("follow", "f", false, "follow the output until the job finishes")
	stream := command.Flags().String("stream", "", "print only this `STREAM` (stdout or stderr), to stdout")
	_ = command.RegisterFlagCompletionFunc("stream", completeFromValues("stdout", "stderr"))

	return a.withTicket(command, func(ctx context.Context, front *client.Client, id uuid.UUID) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if *follow {
			go printBlockReasons(ctx, front, id)
		}

		reader := outputReader{front: front, ticketID: id, follow: *follow, onlyStream: *stream}
		truncation, err := reader.copyStreams(ctx)
		if err == nil && truncation.ByteCount > 0 {
			return newTruncationError("this output", truncation)
		}
		return err
	})
}
