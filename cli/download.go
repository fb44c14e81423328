package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/google/uuid"
	"github.com/jedib0t/go-pretty/v6/progress"
	"github.com/spf13/cobra"

	"workaholic/internal/blobstore"
	"workaholic/internal/client"
	"workaholic/internal/ticket"
)

// The permissions of what a download creates, before the umask.
const (
	downloadDirectoryMode = 0o777
	downloadFileMode      = 0o666
)

func (a *app) newDownloadCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "download TICKET [DIRECTORY]",
		Short:   "Save the output files of a finished job, and print their paths",
		Example: formatExamples("workaholic download TICKET    # into the current directory", "workaholic download TICKET results"),
	}
	asJSON := addJSONFlag(command)
	a.withTicket(command, func(ctx context.Context, front *client.Client, id uuid.UUID) error {
		directory := "."
		if command.Flags().NArg() > 1 {
			directory = command.Flags().Arg(1)
		}
		return runInterruptibly(ctx, func(ctx context.Context) error { return downloadTicketFiles(ctx, front, id, directory, *asJSON) })
	})
	command.Args = cobra.RangeArgs(1, 2)
	completeTicket := command.ValidArgsFunction
	command.ValidArgsFunction = func(command *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) == 1 {
			return nil, cobra.ShellCompDirectiveFilterDirs
		}
		return completeTicket(command, args, prefix)
	}
	return command
}

// downloadTicketFiles implements the download command.
func downloadTicketFiles(ctx context.Context, front *client.Client, id uuid.UUID, directory string, asJSON bool) error {
	record, err := front.GetRecordWithRetry(ctx, id)
	if err == nil && record.Status.IsFinished() {
		err = addStepFiles(ctx, front, &record)
	}
	switch {
	case err != nil:
		return err
	case !record.Status.IsFinished():
		return fmt.Errorf("the job has not finished (its status is %s); wait with `workaholic result --wait %s`", record.Status, id)
	case len(record.Files) == 0:
		printMessage("the ticket %s has no output files", id)
	}
	if err := saveOutputFiles(ctx, front, &record, directory); err != nil {
		return err
	}
	if asJSON {
		return printJSON(record.Files)
	}
	for _, file := range record.Files {
		if _, err := fmt.Println(sanitizeText(filepath.Join(directory, file.Name))); err != nil {
			return err
		}
	}
	return nil
}

// openOutputDirectory creates directory if it does not exist, and opens it.
func openOutputDirectory(directory string) (*os.Root, error) {
	if err := os.MkdirAll(directory, downloadDirectoryMode); err != nil {
		return nil, fmt.Errorf("cannot create the output directory %q: %w", directory, err)
	}
	return os.OpenRoot(directory)
}

// saveOutputFiles downloads the files of record into directory, with a progress bar.
func saveOutputFiles(ctx context.Context, front *client.Client, record *ticket.Record, directory string) error {
	if len(record.Files) == 0 {
		return nil
	}
	root, err := openOutputDirectory(directory)
	if err != nil {
		return err
	}
	defer root.Close()
	var totalBytes int64
	for _, file := range record.Files {
		totalBytes += file.Size
	}
	bar := startProgressBar("downloading", totalBytes, progress.UnitsBytes)
	defer bar.stop()
	for _, file := range record.Files {
		err := writeFileAtomically(root, file.Name, func(destination io.Writer) error {
			id, source := resolveFileSource(record, file)
			return front.DownloadFile(ctx, id, source, io.MultiWriter(destination, bar))
		})
		if err != nil {
			return fmt.Errorf("cannot save the file %q of the ticket %s in %s: %w", file.Name, record.Ticket, directory, err)
		}
	}
	return nil
}

// writeFileAtomically creates or replaces the file name in root with what writeContent writes. After an error the file is unchanged.
func writeFileAtomically(root *os.Root, name string, writeContent func(io.Writer) error) error {
	if err := blobstore.ValidateFileName(name); err != nil {
		return err
	}
	if err := root.MkdirAll(path.Dir(name), downloadDirectoryMode); err != nil {
		return err
	}
	temporaryName := path.Join(path.Dir(name), ".workaholic-"+rand.Text()+".part")
	file, err := root.OpenFile(temporaryName, os.O_CREATE|os.O_EXCL|os.O_WRONLY, downloadFileMode)
	if err != nil {
		return err
	}
	if err = errors.Join(writeContent(file), file.Close()); err == nil {
		err = root.Rename(temporaryName, name)
	}
	if err != nil {
		_ = root.Remove(temporaryName)
	}
	return err
}
