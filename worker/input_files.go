package worker

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"path"

	"workaholic/internal/apierror"
	"workaholic/internal/blobstore"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

const downloadBufferBytes = 256 << 10

// inputReadError is an error of the blob store or of the way to it, as opposed to one of the worker's disk.
type inputReadError struct{ error }

func (e inputReadError) Unwrap() error { return e.error }

var errNameConflict = errors.New("rename the file or the dependency")

// superviseDownload is superviseStep for a download, whose failure aborts the run. subject names what it downloads.
func (r *run) superviseDownload(subject string, download func(context.Context) error) error {
	err := r.superviseStep(download)
	if err != nil && r.abortCause == nil {
		r.abortCause = buildDownloadOutcome(subject, err)
	}
	return err
}

// buildDownloadOutcome returns the outcome of a job for which subject could not be downloaded because of err.
func buildDownloadOutcome(subject string, err error) *protocol.Outcome {
	outcome := newFailure(ticket.ReasonSpawn, "cannot download "+subject+": "+err.Error())
	_, isReadError := errors.AsType[inputReadError](err)
	switch {
	case errors.Is(err, blobstore.ErrNotFound), errors.Is(err, apierror.NotFound), errors.Is(err, apierror.TooLarge), errors.Is(err, errNameConflict):
		outcome.Disposition = protocol.Terminal
	case isReadError:
		outcome.Disposition = protocol.Deferred
	}
	return &outcome
}

// downloadInputs writes fileSets to directory. The uploaded files must come first.
func (r *run) downloadInputs(ctx context.Context, fileSets []protocol.InputFiles, directory string) error {
	root, err := os.OpenRoot(directory)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	totalBytes := int64(0)
	for _, input := range fileSets {
		if totalBytes += input.Manifest.Offset; totalBytes > r.task.Files.MaxBytes {
			return blobstore.NewMaxSizeError(r.task.Files.MaxBytes)
		}
	}
	buffer := make([]byte, downloadBufferBytes)
	for _, input := range fileSets {
		if err := r.downloadFileSet(ctx, root, input, buffer); err != nil {
			return err
		}
	}
	return nil
}

// downloadFileSet writes the files of input under root. It copies through buffer.
func (r *run) downloadFileSet(ctx context.Context, root *os.Root, input protocol.InputFiles, buffer []byte) error {
	if input.Directory != "" {
		if _, err := root.Lstat(input.Directory); err == nil {
			return fmt.Errorf("%q is the name of both a dependency with files and another input; %w", input.Directory, errNameConflict)
		}
	}
	var files []ticket.File
	err := r.readInput(ctx, input.Manifest, func(manifest io.Reader) error { return json.UnmarshalRead(manifest, &files) })
	if err != nil {
		return err
	}
	contentRange := ticket.BlobRange{BlobID: input.Manifest.BlobID, Length: input.Manifest.Offset}
	return r.readInput(ctx, contentRange, func(contents io.Reader) error {
		for _, file := range files {
			if err := writeInputFile(root, path.Join(input.Directory, file.Name), file.Size, contents, buffer); err != nil {
				return fmt.Errorf("cannot write %q in %s: %w; check its free space, or set TMPDIR", file.Name, root.Name(), err)
			}
		}
		return nil
	})
}

// readInput calls consume with a reader of blobRange. It returns an inputReadError if that reader fails.
func (r *run) readInput(ctx context.Context, blobRange ticket.BlobRange, consume func(io.Reader) error) error {
	content, err := r.worker.Queue.OpenInput(ctx, r.job.Run, blobRange)
	if err != nil {
		return inputReadError{err}
	}
	defer func() { _ = content.Close() }()
	reader := &contextReader{ctx: ctx, reader: content}
	if err = consume(reader); err != nil && reader.err != nil {
		return inputReadError{reader.err}
	}
	return err
}

// writeInputFile creates the file name under root, with the next size bytes of contents.
func writeInputFile(root *os.Root, name string, size int64, contents io.Reader, buffer []byte) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	// The struct hides file's ReadFrom, which would allocate a small buffer of its own.
	count, err := io.CopyBuffer(struct{ io.Writer }{file}, io.LimitReader(contents, size), buffer)
	if err == nil && count < size {
		err = io.ErrUnexpectedEOF
	}
	return cmp.Or(err, file.Close())
}
