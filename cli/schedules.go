package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"workaholic/internal/api"
	"workaholic/internal/client"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

func (a *app) newSchedulesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "schedules",
		Short: "List the scheduled tasks, with their next and last runs",
		Example: formatExamples(
			"workaholic schedules",
			`workaholic schedules --json | jq -r '.items[] | select(.lastRun.status == "error").name'`,
		),
		Args: cobra.NoArgs,
	}
	asJSON := addJSONFlag(command)
	return a.withClient(command, func(ctx context.Context, front *client.Client, _ []string) error {
		var response api.TasksResponse
		if err := front.Get(ctx, "/tasks", nil, &response); err != nil {
			return err
		}
		response.Items = slices.DeleteFunc(response.Items, func(task api.Task) bool { return !task.HasSchedule() })
		if *asJSON {
			return printJSON(response)
		}
		defer printLoadErrors(response.LoadErrors)
		return printScheduleTable(response.Items)
	})
}

func printScheduleTable(tasks []api.Task) error {
	header := table.Row{"task", "schedule", "state", "next run", "last run", "finished", "ticket"}
	var rows []table.Row
	for _, task := range tasks {
		row := table.Row{task.Name, formatCell(formatSchedules(task.Schedule)), getTaskState(task), formatLocalTime(task.NextRunAt)}
		if lastRun := task.LastRun; lastRun != nil {
			row = append(row, string(lastRun.Status), formatLocalTime(lastRun.FinishedAt), lastRun.Ticket.String())
		}
		rows = append(rows, row)
	}
	return printTable(header, rows, `No task has a schedule; add "schedule" to one in worklist.json.`)
}

func formatSchedules(schedules worklist.Schedules) string {
	var entries []string
	for _, schedule := range schedules {
		entries = append(entries, schedule.Cron+" "+schedule.Timezone)
	}
	return strings.Join(entries, "; ")
}

// formatLocalTime formats instant in the local time zone. It returns "" for nil.
func formatLocalTime(instant *ticket.Time) string {
	if instant == nil {
		return ""
	}
	return instant.Time().Local().Format("2006-01-02 15:04:05 MST")
}
