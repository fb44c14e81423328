package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"workaholic/internal/client"
	"workaholic/internal/fanout"
)

func (a *app) newMapCommand() *cobra.Command {
	const summary = "Run a job for each line of stdin, and print their output in order"
	command := &cobra.Command{
		Use:   "map [flags] TASK [ARG…]",
		Short: summary,
		Long:  summary + ".\nThe line replaces each {} in the arguments, or is appended if there is none.\n" + jobFlagsHelp,
		Example: formatExamples(
			"seq 10 | workaholic map echo item {}",
			"find /data -name '*.log' -print0 | workaholic map -0 checksum > sums.txt",
			"workaholic map --resume import-2030 --json import < urls.txt",
		),
		Args: cobra.MinimumNArgs(1),
	}
	jobFlags := a.addJobFlags(command)
	var options fanout.Options
	flags := command.Flags()
	flags.BoolVarP(&options.IsNULSeparated, "null", "0", false, "items are separated by NUL, as by find -print0")
	flags.BoolVar(&options.IsUnordered, "unordered", false, "print each job's output when it finishes, not in input order")
	flags.StringVar(&options.ResumeName, "resume", "", "reuse the successes of earlier runs with this `NAME`; Ctrl-C leaves the jobs running")
	asJSON := flags.Bool("json", false, "print each job's record as one line of JSON, in place of its output")

	return a.withClient(command, func(ctx context.Context, front *client.Client, args []string) (err error) {
		switch {
		case jobFlags.inputPath == stdinPath:
			return newUsageError(command, "map reads its items from stdin, so give --input a file")
		case flags.Changed("resume") && options.ResumeName == "":
			return newUsageError(command, "the NAME of --resume is empty")
		case options.ResumeName != "" && jobFlags.job.IdempotencyKey != "":
			return newUsageError(command, "--resume and --key are mutually exclusive")
		}
		if options.Template, err = jobFlags.buildJob(args); err != nil {
			return err
		}
		if isTerminal(os.Stdin) {
			printHint("reading items from the terminal; press Ctrl-D to end the input")
		}
		return runInterruptibly(ctx, func(ctx context.Context) error { return runMap(ctx, front, options, *asJSON) })
	})
}
