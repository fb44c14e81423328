package bundle

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
)

const ownerExecuteBit fs.FileMode = 0o100

// unpackArchive creates dir and extracts archive into it. All writes go through an os.Root,
// so no entry name or symbolic link can escape dir.
func unpackArchive(ctx context.Context, archive *zip.Reader, dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, entry := range archive.File {
		if err := unpackEntry(root, entry); err != nil {
			return fmt.Errorf("cannot unpack %q: %w", entry.Name, err)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	// Links are validated last, because one may resolve through others.
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Type() == fs.ModeSymlink {
			return validateUnpackedLink(root, name)
		}
		return normalizePermissions(root, name, entry)
	})
}

func unpackEntry(root *os.Root, entry *zip.File) error {
	name := path.Clean(entry.Name)
	mode := entry.Mode()
	if mode.IsDir() {
		return root.MkdirAll(name, 0o700)
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	if mode.Type() == fs.ModeSymlink {
		target, err := readLinkTarget(entry)
		if err != nil {
			return err
		}
		return root.Symlink(target, name)
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600|mode&ownerExecuteBit)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// validateUnpackedLink checks that the link at name resolves inside root. Its target need not exist.
func validateUnpackedLink(root *os.Root, name string) error {
	target, err := root.Readlink(name)
	if err != nil {
		return err
	}
	if _, err := root.Stat(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return newEscapingLinkError(name)
	}
	return validateLinkTarget(name, target)
}

// normalizePermissions sets a mode that is independent of the umask and readable by a container's user.
func normalizePermissions(root *os.Root, name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if info.IsDir() || info.Mode()&ownerExecuteBit != 0 {
		return root.Chmod(name, 0o755)
	}
	return root.Chmod(name, 0o644)
}
