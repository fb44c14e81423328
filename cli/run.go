package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/dustin/go-humanize/english"
	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/client"
	"workaholic/internal/ticket"
)

// errStoppedFollowing is the result of an interrupted run that cancelled no job.
var errStoppedFollowing = errors.New("stopped following the ticket")

func (a *app) newRunCommand() *cobra.Command {
	const summary = "Run a job like a local command, with its output, its exit code and Ctrl-C"
	command := &cobra.Command{
		Use:   "run [flags] TASK [ARG…]",
		Short: summary,
		Long:  summary + ".\n" + jobFlagsHelp,
		Example: formatExamples(
			"workaholic run echo hello",
			"workaholic run --input - count-words < README.md",
			"workaholic run --file photo.png --output-dir results compress",
			"workaholic run --url https://jobs.example.com --version 0.2 orders --since today",
		),
		Args: cobra.MinimumNArgs(1),
	}
	jobFlags := a.addJobFlags(command)
	outputDirectory := command.Flags().String("output-dir", "", "save the job's output files in `DIRECTORY`")
	_ = command.MarkFlagDirname("output-dir") // fails only for an unknown flag
	return a.withClient(command, func(ctx context.Context, front *client.Client, args []string) error {
		job, err := jobFlags.buildJob(args)
		if err != nil {
			return err
		}
		if *outputDirectory != "" { // an unusable directory must fail before the job runs
			root, err := openOutputDirectory(*outputDirectory)
			if err != nil {
				return err
			}
			_ = root.Close()
		}
		return runJob(ctx, front, job, *outputDirectory)
	})
}

// runJob submits job and follows it until it finishes. The first termination signal cancels
// the job, and a second one returns without waiting for it.
func runJob(ctx context.Context, front *client.Client, job client.Job, outputDirectory string) error {
	signals := catchTerminationSignals()
	// With SIGPIPE caught, a write to a closed pipe returns EPIPE, so the job can be cancelled.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	interruptCtx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	jobProgress.enable()
	defer jobProgress.disable()
	result := make(chan error, 1)
	go func() { result <- submitAndFollow(ctx, interruptCtx, front, job, outputDirectory) }()

	var firstSignal syscall.Signal
	select {
	case err := <-result:
		return err
	case received := <-signals:
		firstSignal, _ = received.(syscall.Signal)
	}

	printHint("stopping; press Ctrl-C again to exit without waiting")
	interrupt()
	select {
	case err := <-result:
		if !errors.Is(err, errJobCancelled) && !errors.Is(err, errStoppedFollowing) {
			return err
		}
	case <-signals:
		printMessage("exited without waiting for the job to finish; `workaholic list` shows its status")
	}
	return newSignalExitError(firstSignal)
}

// submitAndFollow submits job, copies its output and returns its outcome. When interruptCtx is
// done, it cancels the job but continues to copy the remaining output. If job is skipped, it follows
// the ticket of another request, which it never cancels.
func submitAndFollow(ctx, interruptCtx context.Context, front *client.Client, job client.Job, outputDirectory string) error {
	job.Follow = true
	submitCtx := ctx
	if len(job.Files) > 0 {
		submitCtx = interruptCtx // an upload can take long, and an incomplete one enqueues nothing
	}
	response, err := submitJob(submitCtx, front, job)
	if err != nil && submitCtx.Err() != nil {
		printMessage("%v", err)
		return errStoppedFollowing
	}
	if err != nil {
		return err
	}
	id := response.Ticket
	followCtx, stopFollowing := context.WithCancelCause(ctx)
	defer stopFollowing(nil)
	unregister := context.AfterFunc(interruptCtx, func() {
		if response.Skipped {
			printMessage("the ticket %s belongs to another request, so it was not cancelled", id)
			stopFollowing(errStoppedFollowing)
		} else if err := cancelJob(ctx, front, id); err != nil {
			stopFollowing(err)
		}
	})
	defer unregister()
	go printBlockReasons(followCtx, front, id)

	reader := outputReader{front: front, ticketID: id, follow: true, firstAttempt: 1}
	if response.Skipped {
		reader.firstAttempt = 0 // the output of the attempts before this request was not retained
	}
	truncation, err := reader.copyStreams(followCtx)
	if _, isWriteError := errors.AsType[*os.PathError](err); isWriteError {
		return handleWriteError(ctx, front, response, err)
	}
	var record ticket.Record
	if err == nil {
		record, err = front.WaitForResult(followCtx, id)
	}
	switch {
	case followCtx.Err() != nil:
		return context.Cause(followCtx)
	case err != nil:
		return fmt.Errorf("cannot follow the ticket %s: %w", id, err)
	}
	jobProgress.disable()
	unregister()
	printStepOutcomes(&record)
	if err := addStepFiles(ctx, front, &record); err != nil {
		return err
	}
	if err := deliverOutputFiles(interruptCtx, front, &record, outputDirectory); err != nil {
		return err
	}
	switch {
	case truncation.ByteCount > 0 && record.Status == ticket.Errored:
		return fmt.Errorf("the job failed (%s), and %w", formatFailure(&record), newTruncationError("its stdout", truncation))
	case truncation.ByteCount > 0:
		return newTruncationError("the job's stdout", truncation)
	default:
		return reportOutcome(&record)
	}
}

// deliverOutputFiles saves the files of record in directory. If directory is "" or ctx is done, it prints how to download them.
func deliverOutputFiles(ctx context.Context, front *client.Client, record *ticket.Record, directory string) error {
	if len(record.Files) == 0 {
		return nil
	}
	if directory != "" {
		if err := saveOutputFiles(ctx, front, record, directory); ctx.Err() == nil {
			return err
		}
	}
	printMessage("the job has %s; save with `workaholic download %s`", english.Plural(len(record.Files), "output file", ""), record.Ticket)
	if directory != "" {
		return errStoppedFollowing
	}
	return nil
}

// handleWriteError cancels a job whose output cannot be written, unless its ticket belongs to
// another request, and returns the command's error.
func handleWriteError(ctx context.Context, front *client.Client, response api.SubmitResponse, writeErr error) error {
	message := "cannot write the job's output"
	if !response.Skipped {
		if err := cancelJob(ctx, front, response.Ticket); err != nil {
			return err
		}
		message += ", so it was cancelled"
	}
	if errors.Is(writeErr, syscall.EPIPE) {
		return newSignalExitError(syscall.SIGPIPE)
	}
	return fmt.Errorf("%s: %w", message, writeErr)
}

// cancelJob cancels the ticket id, retrying transient errors. It succeeds if the job has already finished.
func cancelJob(ctx context.Context, front *client.Client, id uuid.UUID) error {
	err := front.CancelTicket(ctx, id)
	hasFinished := errors.Is(err, apierror.Conflict)
	if err != nil && !hasFinished {
		return fmt.Errorf("cannot cancel the ticket %s: %w", id, err)
	}
	return nil
}
