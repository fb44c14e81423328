package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/client"
	"workaholic/internal/configfile"
)

const maxTicketListBytes = 256 * mebibyte

// newTicketActionCommand returns a command that applies action to the tickets that its arguments
// name, or to those that match its filter. exampleFilter is the flags for its help.
func (a *app) newTicketActionCommand(action action, exampleFilter string) *cobra.Command {
	invocation := "workaholic " + action.name
	command := &cobra.Command{
		Use:   action.name + " [TICKET…]",
		Short: action.summary,
		Long:  action.summary + ".\nGive tickets, - to read them from stdin, or a filter's flags. A filter needs the scope admin.",
		Example: formatExamples(
			invocation+" 7d0e4c1a-52b3-4f6e-9a18-c3d5e7f90b24",
			invocation+" - <tickets.txt",
			invocation+" "+exampleFilter+" --dry-run",
		),
		ValidArgsFunction: a.completeFromFront(listTicketCompletions),
	}
	asJSON := addJSONFlag(command)
	filter := a.addFilterFlags(command)
	isDryRun := command.Flags().Bool("dry-run", false, "with a filter, only print the number of tickets")
	isConfirmed := command.Flags().BoolP("yes", "y", false, "with a filter, do not ask for confirmation")
	return a.withClient(command, func(ctx context.Context, front *client.Client, args []string) error {
		switch {
		case len(args) == 0 && filter.IsEmpty():
			return newUsageError(command, "%s takes TICKET…, - for stdin, or a filter such as --task", action.name)
		case len(args) == 0:
			request := api.BulkRequest{Filter: *filter, DryRun: *isDryRun}
			return action.applyToFilter(ctx, front, request, *isConfirmed, *asJSON)
		case !filter.IsEmpty() || *isDryRun:
			return newUsageError(command, "tickets cannot be combined with a filter or --dry-run; remove one")
		}
		ids, err := readTicketIDs(args)
		if err != nil {
			return err
		}
		if len(args) == 1 && args[0] != stdinPath {
			if err := action.applyToTicket(ctx, front, ids[0]); err != nil {
				return err
			}
			return action.printSuccess(ids[0].String(), *asJSON)
		}
		return runInterruptibly(ctx, func(ctx context.Context) error { return action.applyToTickets(ctx, front, ids, *asJSON) })
	})
}

// readTicketIDs parses args, in which "-" stands for the words of stdin. It omits repeated IDs.
func readTicketIDs(args []string) ([]uuid.UUID, error) {
	texts := args
	if index := slices.Index(args, stdinPath); index >= 0 {
		content, err := readInputFile(stdinPath, maxTicketListBytes, "use a filter instead")
		if err != nil {
			return nil, err
		}
		if content, err = configfile.DecodeText(getInputName(stdinPath), content); err != nil {
			return nil, err
		}
		texts = slices.Concat(args[:index], strings.Fields(string(content)), args[index+1:])
	}
	var ids []uuid.UUID
	isListed := map[uuid.UUID]bool{}
	for _, text := range texts {
		id, err := parseTicketID(text)
		if err != nil {
			return nil, err
		}
		if !isListed[id] {
			isListed[id] = true
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func (a action) applyToTicket(ctx context.Context, front *client.Client, id uuid.UUID) error {
	return front.Post(ctx, "/work/"+a.name, api.TicketRequest{Ticket: id}, nil)
}

// isTicketError reports whether err concerns only the ticket of its request.
func isTicketError(err error) bool {
	return errors.Is(err, apierror.UnknownTicket) || errors.Is(err, apierror.Conflict) || errors.Is(err, apierror.UnknownTask) ||
		errors.Is(err, apierror.BadArguments) || errors.Is(err, apierror.Forbidden)
}

// applyToTickets applies the action to ids in order. It continues after an error that concerns only one ticket.
func (a action) applyToTickets(ctx context.Context, front *client.Client, ids []uuid.UUID, asJSON bool) error {
	var changedIDs []uuid.UUID
	var actionErr error
	for i, id := range ids {
		err := a.applyToTicket(ctx, front, id)
		if err == nil {
			changedIDs = append(changedIDs, id)
			continue
		}
		if !isTicketError(err) {
			actionErr = fmt.Errorf("stopped at %s, which is ticket %d of %d: %w", id, i+1, len(ids), err)
			break
		}
		printMessage("%s: %v", id, err)
		actionErr = fmt.Errorf("cannot %s %d of %d tickets", a.name, i+1-len(changedIDs), len(ids))
	}
	// Printing follows the last request, so that a closed stdout cannot end the command early.
	if asJSON {
		return cmp.Or(actionErr, printJSON(api.BulkResponse{Result: actionErr == nil, Count: int64(len(changedIDs))}))
	}
	for _, id := range changedIDs {
		if err := a.printSuccess(id.String(), false); err != nil {
			return cmp.Or(actionErr, err)
		}
	}
	return actionErr
}
