package cli

import (
	"context"
	"net/url"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"workaholic/internal/api"
	"workaholic/internal/client"
)

const defaultListLimit = 50

func (a *app) newListCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "list",
		Short: "List tickets, newest first",
		Example: formatExamples(
			"workaholic list",
			"workaholic list --status error --task resize",
			"workaholic list --label customer=acme --since 2h",
			"workaholic list --limit 5000 --json | jq -r '.items[].ticket'",
		),
		Args: cobra.NoArgs,
	}
	asJSON := addJSONFlag(command)
	flags := command.Flags()
	filter := a.addFilterFlags(command)
	limit := flags.Int("limit", defaultListLimit, "list at most `N` tickets")
	cursor := flags.String("cursor", "", "continue from the `CURSOR` of a previous list")

	return a.withClient(command, func(ctx context.Context, front *client.Client, _ []string) error {
		if *limit < 1 {
			return newUsageError(command, "--limit must be at least 1")
		}
		list, err := fetchTickets(ctx, front, client.EncodeFilterQuery(*filter), *cursor, *limit)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(list)
		}
		return printTicketTable(list)
	})
}

// fetchTickets returns up to limit tickets that match query, from as many pages as needed, starting at cursor.
func fetchTickets(ctx context.Context, front *client.Client, query url.Values, cursor string, limit int) (api.ListResponse, error) {
	list := api.ListResponse{Cursor: &cursor}
	for list.Cursor != nil && len(list.Items) < limit {
		pageSize := min(limit-len(list.Items), api.MaxPageItems)
		query.Set("cursor", *list.Cursor)
		query.Set("limit", strconv.Itoa(pageSize))
		var page api.ListResponse
		if err := front.Get(ctx, "/work/list", query, &page); err != nil {
			return list, err
		}
		list.Items = append(list.Items, page.Items...)
		list.Cursor = page.Cursor
	}
	return list, nil
}

func printTicketTable(list api.ListResponse) error {
	header := table.Row{"ticket", "status", "created", "job", "detail"}
	var rows []table.Row
	for _, record := range list.Items {
		rows = append(rows, table.Row{
			record.Ticket,
			string(record.Status),
			humanize.Time(record.CreatedAt.Time()),
			formatCell(formatCommandLine(record)),
			formatCell(formatStatusDetail(record)),
		})
	}
	err := printTable(header, rows, "There are no such tickets.")
	if list.Cursor != nil {
		printHint("older tickets may follow; raise --limit, or add --cursor %s", *list.Cursor)
	}
	return err
}
