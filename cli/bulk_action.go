package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize/english"

	"workaholic/internal/api"
	"workaholic/internal/client"
	"workaholic/internal/ticket"
)

// applyToFilter applies the action to the tickets that match request.Filter, and prints their number.
// If stdin is a terminal it asks first, unless isConfirmed.
func (a action) applyToFilter(ctx context.Context, front *client.Client, request api.BulkRequest, isConfirmed, asJSON bool) error {
	if !request.DryRun && !isConfirmed && isTerminal(os.Stdin) {
		dryRun, err := a.sendBulkRequest(ctx, front, api.BulkRequest{Filter: request.Filter, DryRun: true})
		if err != nil {
			return err
		}
		if dryRun.Count == 0 {
			return a.printCount(api.BulkResponse{Result: true}, false, asJSON)
		}
		if !askForConfirmation(fmt.Sprintf("This will %s %s. Continue?", a.name, formatTicketCount(dryRun.Count))) {
			return errors.New("not confirmed, so no ticket was changed")
		}
		request.Cursor = dryRun.Cursor
	}
	return runInterruptibly(ctx, func(ctx context.Context) error {
		response, err := a.sendBulkRequest(ctx, front, request)
		if err != nil {
			return err
		}
		return a.printCount(response, request.DryRun, asJSON)
	})
}

// sendBulkRequest sends request once. A repeat could retry a job twice, or reach tickets that arrived since.
func (a action) sendBulkRequest(ctx context.Context, front *client.Client, request api.BulkRequest) (api.BulkResponse, error) {
	response, err := front.ApplyBulk(ctx, ticket.Action(a.name), request)
	if err != nil && !request.DryRun && (client.IsAmbiguous(err) || ctx.Err() != nil) {
		return response, fmt.Errorf("the %s may have started, and then continues without this command; "+
			"see what is left with --dry-run before you repeat it: %w", a.name, err)
	}
	return response, err
}

func (a action) printCount(response api.BulkResponse, isDryRun, asJSON bool) error {
	switch {
	case asJSON:
		return printJSON(response)
	case isDryRun:
		_, err := fmt.Printf("Would %s %s.\n", a.name, formatTicketCount(response.Count))
		return err
	default:
		return a.printSuccess(formatTicketCount(response.Count), false)
	}
}

func formatTicketCount(count int64) string { return english.Plural(int(count), "ticket", "") }

// askForConfirmation prints question to stderr, and reports whether the next line of stdin is "y" or "yes".
func askForConfirmation(question string) bool {
	fmt.Fprintf(os.Stderr, "%s [y/N] ", question)
	line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}
