package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"workaholic/internal/client"
	"workaholic/internal/ticket"
)

// printStepOutcomes prints a line for each step of a finished workflow run that did not succeed.
func printStepOutcomes(record *ticket.Record) {
	for _, step := range record.Steps {
		reason, message := ticket.NilToZero(step.Reason), sanitizeText(ticket.NilToZero(step.Error))
		switch reason {
		case "":
		case ticket.ReasonSkipped:
			for _, other := range record.Steps {
				message = strings.ReplaceAll(message, other.Ticket.String(), other.Name)
			}
			printMessage("step %s was skipped (%s)", step.Name, message)
		case ticket.ReasonCancelled:
			printMessage("step %s was cancelled", step.Name)
		default:
			printMessage("step %s failed (%s: %s)", step.Name, reason, message)
		}
	}
}

// addStepFiles appends the output files of record's steps to record.Files, each named STEP/FILE.
func addStepFiles(ctx context.Context, front *client.Client, record *ticket.Record) error {
	for _, step := range record.Steps {
		stepRecord, err := front.GetRecordWithRetry(ctx, step.Ticket)
		if err != nil {
			return fmt.Errorf("cannot list the output files of the step %q: %w", step.Name, err)
		}
		for _, file := range stepRecord.Files {
			file.Name = step.Name + "/" + file.Name
			record.Files = append(record.Files, file)
		}
	}
	return nil
}

// resolveFileSource returns the ticket that stores a file of record.Files, and the file as that ticket lists it.
func resolveFileSource(record *ticket.Record, file ticket.File) (uuid.UUID, ticket.File) {
	for _, step := range record.Steps {
		if name, isStepFile := strings.CutPrefix(file.Name, step.Name+"/"); isStepFile {
			file.Name = name
			return step.Ticket, file
		}
	}
	return record.Ticket, file
}
