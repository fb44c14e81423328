package cli

import (
	"context"
	"fmt"
	"net/url"
	"os"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"workaholic/internal/apierror"
	"workaholic/internal/client"
	"workaholic/internal/ticket"
)

func (a *app) newStatusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "status TICKET",
		Short:   "Print a ticket's status: queue, assigned, end or error",
		Example: formatExamples("workaholic status $(workaholic submit echo hello)"),
	}
	asJSON := addJSONFlag(command)
	return a.withTicket(command, func(ctx context.Context, front *client.Client, id uuid.UUID) error {
		var status ticket.Status
		if err := front.Get(ctx, "/work/status", url.Values{"ticket": {id.String()}}, &status); err != nil {
			return err
		}
		if status == "" {
			return apierror.NewUnknownTicket()
		}
		if *asJSON {
			return printJSON(status)
		}
		_, err := fmt.Println(sanitizeText(string(status)))
		if isTerminal(os.Stderr) && (status == ticket.Queued || status == ticket.Errored) {
			printStatusDetail(ctx, front, id)
		}
		return err
	})
}

// printStatusDetail prints why the ticket id is queued or has failed. The detail is optional, so errors are ignored.
func printStatusDetail(ctx context.Context, front *client.Client, id uuid.UUID) {
	record, err := front.GetRecord(ctx, id)
	if err != nil {
		return
	}
	if detail := formatStatusDetail(&record); detail != "" {
		printMessage("%s", sanitizeText(detail))
	}
}
