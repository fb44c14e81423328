package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"workaholic/internal/blobstore"
)

const directoryBatchSize = 256 // entries

// outputDirectory reads the regular files that a job has left. It does not trust the directory's content,
// which another process of the job's user can change at any time.
type outputDirectory struct {
	root     *os.Root
	maxBytes int64
	ownerID  *uint32 // if set, the user who must own each file

	files      []outputFile // sorted by name
	totalBytes int64
}

type outputFile struct {
	name string
	info fs.FileInfo
}

// outputReadError is an error of the output directory, as opposed to one of the blob store.
type outputReadError struct{ error }

// listFiles sets d.files. It fails as soon as they exceed a limit.
func (d *outputDirectory) listFiles(ctx context.Context) error {
	err := d.scanDirectory(ctx, ".")
	slices.SortFunc(d.files, func(a, b outputFile) int { return strings.Compare(a.name, b.name) })
	return err
}

func (d *outputDirectory) scanDirectory(ctx context.Context, name string) error {
	directory, err := d.root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = directory.Close() }()
	for ctx.Err() == nil {
		entryNames, err := directory.Readdirnames(directoryBatchSize)
		if errors.Is(err, io.EOF) {
			return nil
		}
		for i := 0; i < len(entryNames) && err == nil; i++ {
			err = d.scanEntry(ctx, path.Join(name, entryNames[i]))
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (d *outputDirectory) scanEntry(ctx context.Context, name string) error {
	info, err := d.root.Lstat(name)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return d.scanDirectory(ctx, name)
	case !info.Mode().IsRegular():
		return nil
	case len(d.files) == blobstore.MaxFileCount:
		return blobstore.ErrTooManyFiles
	case info.Size() > d.maxBytes-d.totalBytes:
		return blobstore.NewMaxSizeError(d.maxBytes)
	}
	d.files = append(d.files, outputFile{name: name, info: info})
	d.totalBytes += info.Size()
	return errors.Join(blobstore.ValidateFileName(name), checkFileOwner(name, info, d.ownerID))
}

// addFiles adds d.files to sink. It returns an outputReadError if one cannot be read.
func (d *outputDirectory) addFiles(ctx context.Context, sink blobstore.FileSink) error {
	for _, listed := range d.files {
		file, err := d.openFile(listed)
		if err != nil {
			return outputReadError{err}
		}
		reader := &contextReader{ctx: ctx, reader: file}
		err = sink.AddFile(listed.name, reader)
		_ = file.Close()
		if reader.err != nil {
			return outputReadError{reader.err}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// openFile opens listed, unless it has been replaced. It checks the open file, so there is no race.
func (d *outputDirectory) openFile(listed outputFile) (*os.File, error) {
	file, err := d.root.OpenFile(listed.name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, fmt.Errorf("%w; leave the file readable by the worker's user", err)
	}
	info, err := file.Stat()
	if err == nil && (!info.Mode().IsRegular() || !os.SameFile(info, listed.info)) {
		err = fmt.Errorf("%q was replaced after the job had ended", listed.name)
	}
	if err == nil {
		err = checkFileOwner(listed.name, info, d.ownerID)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
