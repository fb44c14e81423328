package cli

import (
	"context"
	"encoding/json/jsontext"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"workaholic/internal/client"
)

func (a *app) newResultCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "result TICKET",
		Short: "Print a ticket's record: its outcome, output and attempts",
		Example: formatExamples(
			"workaholic result TICKET",
			"workaholic result --wait --json TICKET | jq .message",
		),
	}
	asJSON := addJSONFlag(command)
	wait := command.Flags().Bool("wait", false, "wait for the job to finish")
	return a.withTicket(command, func(ctx context.Context, front *client.Client, id uuid.UUID) error {
		getRecord := front.GetRecord
		if *wait {
			getRecord = front.WaitForResult
		}
		record, err := getRecord(ctx, id)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(record)
		}
		return printJSON(record, jsontext.WithIndent("  "))
	})
}
