package blobstore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"workaholic/internal/config"
	"workaholic/internal/diskspace"
)

// spaceCheckBytes is the most that is written after one measurement of the free space.
const spaceCheckBytes = 128 << 10

// fileWriter is the Writer of a Directory.
type fileWriter struct {
	file  *os.File
	redis config.Redis // the zero value unless a private Redis is on the same file system
}

// createWriter creates the file at path, and its subdirectory of d.Path if that is missing.
func (d Directory) createWriter(path string) (Writer, error) {
	root, err := os.Stat(d.Path)
	if err != nil {
		return nil, err
	}
	if err := createDirectory(filepath.Dir(path)); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	inheritAccess(file, root, 0o666)
	writer := fileWriter{file: file}
	if d.redis.Private {
		if data, err := os.Stat(filepath.Dir(d.redis.Socket)); err == nil && getStat(data).Dev == getStat(root).Dev {
			writer.redis = d.redis
		}
	}
	return writer, nil
}

func (w fileWriter) Write(data []byte) (writtenBytes int, err error) {
	for chunk := range slices.Chunk(data, spaceCheckBytes) {
		usage := diskspace.Measure(w.redis)
		if requiredBytes := usage.GetBlobThreshold() + int64(len(chunk)); !usage.HasFree(requiredBytes) {
			return writtenBytes, errors.New(usage.DescribeShortage("writing a blob", requiredBytes))
		}
		count, err := w.file.Write(chunk)
		writtenBytes += count
		if err != nil {
			return writtenBytes, err
		}
	}
	return writtenBytes, nil
}

func (w fileWriter) Commit() error {
	if err := w.file.Sync(); err != nil {
		return err
	}
	return syncDirectory(filepath.Dir(w.file.Name()))
}

func (w fileWriter) Close() { _ = w.file.Close() } // Commit has reported any write error

// createDirectory durably creates path with the access of its parent, unless it exists.
func createDirectory(path string) error {
	if err := os.Mkdir(path, 0o700); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	parent, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return err
	}
	directory, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	inheritAccess(directory, parent, fs.ModePerm|fs.ModeSetgid)
	return errors.Join(directory.Close(), syncDirectory(filepath.Dir(path)))
}

// inheritAccess makes file accessible to exactly those users who can write to the directory parent, whatever the
// umask, with at most the bits of modeMask. Errors are ignored, since some file systems have no owners or modes.
func inheritAccess(file *os.File, parent fs.FileInfo, modeMask fs.FileMode) {
	mode := 0o700 | parent.Mode()&fs.ModeSetgid
	if parent.Mode()&0o020 != 0 {
		mode |= 0o070
	}
	if parent.Mode()&0o002 != 0 {
		mode |= 0o007
	}
	ownerID := -1 // only root can change the owner
	if os.Geteuid() == 0 {
		ownerID = int(getStat(parent).Uid)
	}
	_ = file.Chown(ownerID, int(getStat(parent).Gid))
	_ = file.Chmod(mode & modeMask)
}

func getStat(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

func syncDirectory(path string) error {
	directory, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}
