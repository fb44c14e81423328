package cli

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"workaholic/internal/api"
	"workaholic/internal/client"
	"workaholic/internal/configfile"
)

// jobFlagsHelp ends the long help of a command that has jobFlags.
const jobFlagsHelp = "Flags go before TASK; everything after it is passed to the job."

// jobFlags holds the flags with which run and submit describe a job.
type jobFlags struct {
	job       client.Job
	inputPath string
	filePaths []string
}

// addJobFlags defines the job flags on command, and completes its first argument as a task name.
func (a *app) addJobFlags(command *cobra.Command) *jobFlags {
	f := &jobFlags{}
	flags := command.Flags()
	flags.SetInterspersed(false) // everything after TASK is an argument of the job
	flags.StringVar(&f.inputPath, "input", "", "use `FILE` as the job's stdin; - is this command's stdin")
	flags.BoolVar(&f.job.InputIsJSON, "input-is-json", false, "pass the input to a resident or remote task as a JSON value, not as text")
	flags.StringArrayVar(&f.filePaths, "file", nil, "upload the file, or the files of the directory, at `PATH` to the job's input directory; repeatable")
	flags.Func("delay", "start after this `TIME`: seconds, or a duration such as 90s, 5m or 1h30m", f.setDelay)
	flags.StringVar(&f.job.RunAt, "run-at", "", "start at this `TIME`, such as 2030-01-31T09:00:00Z")
	flags.StringVar(&f.job.IdempotencyKey, "key", "", "an idempotency `KEY`: repeating the command returns the same ticket, not a second job")
	flags.StringVar(&f.job.Domain, "domain", "", "run only on the workers of the domain `NAME`")
	flags.StringVar(&f.job.Version, "version", "", "run this `VERSION` of the task's bundle")
	flags.StringVar(&f.job.Priority, "priority", "", "an integer `N` from -100 to 100; a higher one starts first (default: the task's)")
	flags.StringVar(&f.job.Partition, "partition", "", "queue the job in the partition `NAME`, such as a customer or a repository")
	a.addRelationFlags(command, f)
	command.ValidArgsFunction = a.completeFirstArgument(listTaskCompletions)
	return f
}

// setDelay parses the value of --delay: a number of seconds or a Go duration.
func (f *jobFlags) setDelay(value string) error {
	if _, err := strconv.ParseFloat(value, 64); err == nil {
		value += "s"
	}
	delay, err := time.ParseDuration(value)
	if err != nil || delay < 0 {
		return errors.New("give seconds, or a duration such as 5m")
	}
	f.job.DelaySeconds = strconv.FormatFloat(delay.Seconds(), 'f', -1, 64)
	return nil
}

// buildJob returns the job that the flags and args describe, with its input read.
// args is the task name followed by the job's arguments.
func (f *jobFlags) buildJob(args []string) (client.Job, error) {
	job := f.job
	if job.DelaySeconds != "" && job.RunAt != "" {
		return job, errors.New("--delay and --run-at are mutually exclusive; keep one")
	}
	if job.RunIf != "" && len(job.DependsOn) == 0 {
		return job, errors.New("--run-if is a condition on dependencies; add --depends-on, or omit it")
	}
	job.Task = args[0]
	job.Arguments = args[1:]
	if f.inputPath != "" {
		input, err := readInputFile(f.inputPath, api.MaxBodyBytes, "pass the job a file's name instead")
		if err != nil {
			return job, err
		}
		job.Input = input
	}
	if job.InputIsJSON {
		job.Input = configfile.TrimByteOrderMark(job.Input)
		if !jsontext.Value(job.Input).IsValid() {
			return job, errors.New("the input is not one JSON value; give --input a file of JSON, or omit --input-is-json")
		}
	}
	var err error
	job.Files, err = listUploadFiles(f.filePaths)
	return job, err
}

// submitJob enqueues job and prints a message if it was skipped. It generates an idempotency key
// if job has none, so that it can retry after a lost response.
func submitJob(ctx context.Context, front *client.Client, job client.Job) (api.SubmitResponse, error) {
	job.IdempotencyKey = cmp.Or(job.IdempotencyKey, uuid.NewString())
	var response api.SubmitResponse
	err := front.Retry(ctx, func() (err error) {
		response, err = front.Submit(ctx, job)
		return err
	})
	isInterrupted := err != nil && ctx.Err() != nil
	if isInterrupted || client.IsTransient(err) && front.HasConnected() {
		return response, fmt.Errorf("the job may have been queued, so repeat it only with --key %s: %w", job.IdempotencyKey, err)
	}
	if response.Skipped {
		printMessage("the job was skipped, because its partition has the ticket %s; using that ticket instead", response.Ticket)
	}
	return response, addTaskSuggestion(ctx, front, job.Task, err)
}
