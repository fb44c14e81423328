package cli

import (
	"context"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"workaholic/internal/api"
	"workaholic/internal/client"
)

func (a *app) newWorkersCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "workers",
		Short: "List the live workers of all hosts",
		Example: formatExamples(
			"workaholic workers",
			"workaholic workers --json | jq '.items | length'",
		),
		Args: cobra.NoArgs,
	}
	asJSON := addJSONFlag(command)
	return a.withClient(command, func(ctx context.Context, front *client.Client, _ []string) error {
		if *asJSON {
			return printRawResponse(ctx, front, "/workers")
		}
		var response api.WorkersResponse
		if err := front.Get(ctx, "/workers", nil, &response); err != nil {
			return err
		}
		return printWorkerTable(response.Items)
	})
}

func printWorkerTable(workers []api.Worker) error {
	header := table.Row{"worker", "pool", "pid", "status", "done", "heartbeat", "ticket"}
	var rows []table.Row
	for _, worker := range workers {
		var ticketID string
		if worker.Ticket != nil {
			ticketID = worker.Ticket.String()
		}
		heartbeatAge := humanize.Time(worker.Heartbeat.Time())
		rows = append(rows, table.Row{worker.ID, worker.Pool, worker.PID, worker.Status, worker.JobsDone, heartbeatAge, ticketID})
	}
	return printTable(header, rows, "No worker is alive; start some with `workaholic boss`.")
}
