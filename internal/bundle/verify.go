package bundle

import (
	"archive/zip"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"workaholic/internal/osutil"
)

// Verify proves that a worker can unpack the zip of size bytes, by unpacking it into a temporary directory. It also
// rejects an archive without files, because the output of a failed build would replace a working version.
// guessedNames are the decoded names of the entries whose code page is unknown.
func Verify(ctx context.Context, file io.ReaderAt, size int64) (guessedNames []string, err error) {
	archive, err := inspectArchive(file, size)
	if errors.Is(err, zip.ErrFormat) {
		return nil, errors.New("it is corrupt or not a zip; give a complete zip or a directory")
	}
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(archive.File, func(entry *zip.File) bool { return !entry.Mode().IsDir() }) {
		return nil, errors.New("it contains no file; give the directory or zip that has the job's program")
	}
	tempDir, err := os.MkdirTemp("", "workaholic-bundle")
	if err != nil {
		return nil, err
	}
	defer osutil.RemoveTempDir(tempDir)
	return archive.guessedNames, unpackArchive(ctx, archive.Reader, filepath.Join(tempDir, filesDirName))
}
