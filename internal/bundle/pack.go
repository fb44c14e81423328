package bundle

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"
)

// Pack writes a zip of dir to destination. It preserves executable bits and symbolic links.
func Pack(dir string, destination io.Writer) error {
	archive := zip.NewWriter(destination)
	files := os.DirFS(dir)
	err := fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		return packEntry(archive, files, name)
	})
	return errors.Join(err, archive.Close())
}

// packEntry adds one file, directory or symbolic link to archive. zip.Writer.AddFS rejects symbolic links.
func packEntry(archive *zip.Writer, files fs.FS, name string) error {
	if !utf8.ValidString(name) {
		return fmt.Errorf("the name %q is not valid UTF-8; rename it", name)
	}
	info, err := fs.Lstat(files, name)
	if err != nil {
		return err
	}
	header, err := zip.FileInfoHeader(info)
	if err != nil {
		return err
	}
	header.Method = zip.Deflate
	header.Name = name
	if info.IsDir() {
		header.Name += "/"
	}
	writer, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}

	switch {
	case info.IsDir():
		return nil
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := fs.ReadLink(files, name)
		if err != nil {
			return err
		}
		_, err = io.WriteString(writer, target)
		return err
	case info.Mode().IsRegular():
		file, err := files.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(writer, file)
		return err
	default:
		return fmt.Errorf("%s is not a file, directory or link; remove it", name)
	}
}
