package blobstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"workaholic/internal/config"
	"workaholic/internal/ticket"
)

// shardNameLength is the length of the prefix of a blob ID that names its subdirectory. It gives 1,024 of them.
const shardNameLength = 2

// Directory is a Backend with one file for each blob. Nothing refers to a blob before it is committed, so it is
// written under its final name. Only CreateMarker creates Path: while it is missing, the store is unavailable.
type Directory struct {
	Path  string
	redis config.Redis // a private Redis has priority for the space on its file system
}

// String implements Backend.
func (d Directory) String() string { return d.Path }

func (d Directory) getBlobPath(blobID string) string {
	return filepath.Join(d.Path, blobID[:min(shardNameLength, len(blobID))], blobID)
}

// checkPresence returns an error if Path is missing, as when its file system is not mounted.
func (d Directory) checkPresence() error {
	_, err := os.Stat(d.Path)
	return err
}

// Create implements Store.
func (d Directory) Create(_ context.Context, blobID string) (Writer, error) {
	return d.createWriter(d.getBlobPath(blobID))
}

// Open implements Store.
func (d Directory) Open(_ context.Context, blobRange ticket.BlobRange) (io.ReadCloser, error) {
	file, err := os.Open(d.getBlobPath(blobRange.BlobID))
	if errors.Is(err, fs.ErrNotExist) && d.checkPresence() == nil {
		return nil, ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	return fileReader{io.NewSectionReader(file, blobRange.Offset, blobRange.Length), file}, nil
}

type fileReader struct {
	io.Reader
	io.Closer
}

// Delete implements Store.
func (d Directory) Delete(_ context.Context, blobID string) error {
	err := os.Remove(d.getBlobPath(blobID))
	if errors.Is(err, fs.ErrNotExist) {
		return d.checkPresence()
	}
	return err
}

// CreateMarker implements Backend.
func (d Directory) CreateMarker(_ context.Context, storeID string) error {
	if err := os.MkdirAll(filepath.Dir(d.Path), 0o700); err != nil {
		return err
	}
	if err := createDirectory(d.Path); err != nil {
		return err
	}
	writer, err := d.createWriter(filepath.Join(d.Path, markerDirectory, storeID))
	if err != nil {
		return err
	}
	defer writer.Close()
	return writer.Commit()
}

// DeleteMarker implements Backend.
func (d Directory) DeleteMarker(_ context.Context, storeID string) error {
	return os.RemoveAll(filepath.Join(d.Path, markerDirectory, storeID))
}

// ListMarkers implements Backend.
func (d Directory) ListMarkers(context.Context) ([]string, error) {
	storeIDs, err := d.listIDs(markerDirectory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return storeIDs, err
}

// ListBlobs implements Backend.
func (d Directory) ListBlobs(_ context.Context, visit func(blobID string) error) error {
	shards, err := os.ReadDir(d.Path)
	if err != nil {
		return err
	}
	for _, shard := range shards {
		if len(shard.Name()) != shardNameLength || !shard.IsDir() {
			continue
		}
		blobIDs, err := d.listIDs(shard.Name())
		for i := 0; i < len(blobIDs) && err == nil; i++ {
			err = visit(blobIDs[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// listIDs returns the names in a subdirectory that are IDs.
func (d Directory) listIDs(subdirectory string) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(d.Path, subdirectory))
	var ids []string
	for _, entry := range entries {
		if isGeneratedID(entry.Name()) {
			ids = append(ids, entry.Name())
		}
	}
	return ids, err
}

// Probe implements Backend. If Path does not exist yet, it tests the nearest ancestor that does.
func (d Directory) Probe(context.Context) error {
	for path := d.Path; ; path = filepath.Dir(path) {
		err := unix.Access(path, unix.W_OK|unix.X_OK)
		if err == nil {
			return nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot write to %s: %w; set storage.directory to a directory that this user can write", path, err)
		}
	}
}
