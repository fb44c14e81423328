package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"workaholic/internal/client"
	"workaholic/internal/retry"
	"workaholic/internal/ticket"
)

const blockReasonPollInterval = time.Second

var errJobCancelled = errors.New("the job was cancelled")

// printBlockReasons prints why the ticket id is queued, each time the reason changes, until
// the job starts or ctx is done. It does nothing unless stderr is a terminal.
func printBlockReasons(ctx context.Context, front *client.Client, id uuid.UUID) {
	if !isTerminal(os.Stderr) {
		return
	}
	var lastReason string
	for retry.Sleep(ctx, blockReasonPollInterval) {
		record, err := front.GetRecord(ctx, id)
		if err == nil && record.Status != ticket.Queued {
			return
		}
		reason := ticket.NilToZero(record.WaitingFor).Text
		if reason != "" && reason != lastReason {
			lastReason = reason
			printMessage("queued: %s", sanitizeText(reason))
		}
	}
}

// reportOutcome returns the error that makes this process exit as the finished job of record
// did, or nil if the job succeeded. For a job that a signal killed, it also prints a message.
func reportOutcome(record *ticket.Record) error {
	reason := ticket.NilToZero(record.Reason)
	exitCode := ticket.NilToZero(record.ExitCode)
	signal := unix.SignalNum(ticket.NilToZero(record.Signal))
	switch {
	case record.Status == ticket.Ended:
		return nil
	case reason == ticket.ReasonExit && exitCode > 0 && exitCode <= math.MaxUint8:
		return exitCodeError(exitCode)
	case reason == ticket.ReasonSignal && signal != 0:
		printMessage("the job failed (%s)", formatFailure(record))
		return newSignalExitError(signal)
	case reason == ticket.ReasonCancelled:
		return errJobCancelled
	case reason == ticket.ReasonSkipped:
		return fmt.Errorf("the job was skipped (%s)", sanitizeText(ticket.NilToZero(record.Error)))
	case reason == ticket.ReasonStep:
		return fmt.Errorf("the workflow failed; `workaholic retry %s` reruns its failed and skipped steps", record.Ticket)
	default:
		return fmt.Errorf("the job failed (%s); see `workaholic result %s`", formatFailure(record), record.Ticket)
	}
}

// formatFailure returns the sanitized reason and error message of a failed ticket.
func formatFailure(record *ticket.Record) string {
	return sanitizeText(string(ticket.NilToZero(record.Reason)) + ": " + ticket.NilToZero(record.Error))
}

// formatCommandLine joins a ticket's task name and arguments, and quotes those whose boundaries would be ambiguous.
func formatCommandLine(record *ticket.Record) string {
	argv := append([]string{record.TaskName}, record.Argument...)
	for i, argument := range argv {
		if argument == "" || strings.ContainsAny(argument, ` "`) {
			argv[i] = strconv.Quote(argument)
		}
	}
	return strings.Join(argv, " ")
}

// formatStatusDetail returns why a ticket is queued, which worker runs it, or why it failed.
func formatStatusDetail(record *ticket.Record) string {
	if record.Status == ticket.Assigned && record.Worker != nil { // a workflow run has no worker
		return "on " + *record.Worker
	}
	return cmp.Or(ticket.NilToZero(record.WaitingFor).Text, ticket.NilToZero(record.Error))
}
