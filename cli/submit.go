package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"workaholic/internal/client"
)

// submitOptions holds the flags that apply to both a single job and a batch.
type submitOptions struct {
	wait   bool
	asJSON bool
}

func (a *app) newSubmitCommand() *cobra.Command {
	const summary = "Queue a job, or a file of jobs, and print the tickets"
	command := &cobra.Command{
		Use:   "submit [flags] TASK [ARG…]",
		Short: summary,
		Long:  summary + ".\n" + jobFlagsHelp,
		Example: formatExamples(
			"workaholic submit echo hello",
			"workaholic submit --delay 5m --key invoice-17 greet Ada",
			"workaholic submit --file photo.png --file notes/ compress",
			`workaholic submit --batch jobs.jsonl --wait    # lines like {"taskName": "echo", "argument": ["hi"]}`,
		),
	}
	jobFlags := a.addJobFlags(command)
	asJSON := addJSONFlag(command)
	batchPath := command.Flags().String("batch", "", "queue the jobs in `FILE`, one JSON object per line; - is stdin")
	wait := command.Flags().Bool("wait", false, "wait for the jobs to finish, and fail unless all succeed")

	return a.withClient(command, func(ctx context.Context, front *client.Client, args []string) error {
		options := submitOptions{wait: *wait, asJSON: *asJSON}
		if *batchPath != "" {
			singleJobFlags := []string{"input", "input-is-json", "delay", "run-at", "domain", "version", "priority", "partition", "label", "depends-on", "run-if"}
			if len(args) > 0 || slices.ContainsFunc(singleJobFlags, command.Flags().Changed) {
				return newUsageError(command,
					"with --batch, each line names its own task, arguments, input, start, domain, version, priority, partition, labels and dependencies")
			}
			files, err := listUploadFiles(jobFlags.filePaths)
			if err != nil {
				return err
			}
			return submitBatchFile(ctx, front, *batchPath, files, jobFlags.job.IdempotencyKey, options)
		}

		if len(args) == 0 {
			return newUsageError(command, "submit takes TASK [ARG…], or --batch FILE")
		}
		job, err := jobFlags.buildJob(args)
		if err != nil {
			return err
		}
		return runInterruptibly(ctx, func(ctx context.Context) error { return submitSingleJob(ctx, front, job, options) })
	})
}

func submitSingleJob(ctx context.Context, front *client.Client, job client.Job, options submitOptions) error {
	response, err := submitJob(ctx, front, job)
	if err != nil {
		return err
	}
	id := response.Ticket
	if !options.asJSON {
		if _, err := fmt.Println(id); err != nil {
			return err
		}
	}

	if options.wait {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go printBlockReasons(ctx, front, id)
		record, err := front.WaitForResult(ctx, id)
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("stopped waiting, but the job continues; "+
				"resume with `workaholic result --wait %s`, or cancel it with `workaholic cancel %[1]s`", id)
		}
		if err != nil {
			return fmt.Errorf("cannot wait for the ticket %s: %w", id, err)
		}
		response.Work = &record
	}
	if options.asJSON {
		if err := printJSON(response); err != nil {
			return err
		}
	}
	if options.wait {
		return reportOutcome(response.Work)
	}
	return nil
}
