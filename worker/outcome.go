package worker

import (
	"context"
	"log/slog"
	"strconv"
	"time"

	"workaholic/internal/execfile"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// zeroExitMessage describes a resident program's exit with code 0, which is a failure.
const zeroExitMessage = "exited with code 0"

func newFailure(reason ticket.Reason, message string) protocol.Outcome {
	return protocol.Outcome{Disposition: protocol.Failed, Reason: reason, Error: message}
}

// buildOutcome converts result to an outcome. If the worker aborted the job, abortCause is not nil
// and takes precedence over the exit status.
func buildOutcome(result execfile.Result, abortCause *protocol.Outcome) protocol.Outcome {
	var outcome protocol.Outcome
	switch {
	case abortCause != nil:
		outcome = *abortCause
	case result.LimitError != "":
		outcome = newFailure(ticket.ReasonLimit, result.LimitError)
	case result.StartError != nil:
		return newFailure(ticket.ReasonSpawn, result.StartError.Error())
	case result.Signal != "":
		outcome = newFailure(ticket.ReasonSignal, "killed by "+result.Signal)
	case result.ExitCode != 0:
		outcome = newFailure(ticket.ReasonExit, "exited with code "+strconv.Itoa(result.ExitCode))
	default:
		outcome.Disposition = protocol.Succeeded
	}
	if result.Signal == "" {
		outcome.ExitCode = &result.ExitCode
	}
	outcome.Signal = result.Signal
	outcome.TerminatedChildren = result.TerminatedChildren
	outcome.CPUMicros = result.CPU.Microseconds()
	outcome.MaxRSSBytes = result.MaxRSSBytes
	return outcome
}

// logOutcome calls the log handler directly, because slog.Logger walks the stack for each line, and no line shows its source.
func (r *run) logOutcome(outcome protocol.Outcome, duration time.Duration) {
	level, message := slog.LevelInfo, "job ended"
	if outcome.Disposition == protocol.Deferred {
		level, message = slog.LevelWarn, "job deferred"
	} else if outcome.Disposition != protocol.Succeeded {
		level, message = slog.LevelWarn, "job failed"
	}
	handler := slog.Default().Handler()
	if !handler.Enabled(context.Background(), level) {
		return
	}
	record := slog.NewRecord(r.startedAt.Add(duration), level, message, 0)
	record.AddAttrs(slog.String("task", r.job.Task), slog.String("ticket", r.ticketID), slog.Duration("duration", duration))
	if outcome.Disposition != protocol.Succeeded {
		record.AddAttrs(slog.Int("attempt", r.job.Attempt), slog.String("reason", string(outcome.Reason)), slog.String("error", outcome.Error))
	}
	_ = handler.Handle(context.Background(), record) // the log's writer never fails
}
