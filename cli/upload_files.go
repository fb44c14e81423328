package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"workaholic/internal/blobstore"
	"workaholic/internal/client"
)

// listUploadFiles returns the files that the values of --file select. A file gets its base name. A directory
// contributes the regular files below it, under their relative paths; symbolic links in it are not followed.
func listUploadFiles(paths []string) (files []client.LocalFile, err error) {
	pathsByName := map[string]string{}
	addFile := func(path, name string, info fs.FileInfo) error {
		if otherPath, exists := pathsByName[name]; exists {
			return fmt.Errorf("%s and %s would both be named %q in the input directory; rename one", otherPath, path, name)
		}
		if len(files) == blobstore.MaxFileCount {
			return errors.New("there are more than the limit of 1,000 files; put them in an archive")
		}
		pathsByName[name] = path
		files = append(files, client.LocalFile{Path: path, Name: name, Size: info.Size()})
		return blobstore.ValidateFileName(name)
	}
	for _, path := range paths {
		if err := visitRegularFiles(path, addFile); err != nil {
			return nil, fmt.Errorf("invalid --file %q: %w", path, err)
		}
	}
	return files, nil
}

// visitRegularFiles calls visit for the regular file at root, or for each one below the directory root.
func visitRegularFiles(root string, visit func(path, name string, info fs.FileInfo) error) error {
	info, err := os.Stat(root)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return visit(root, filepath.Base(root), info)
	case !info.IsDir():
		return errors.New("must be a regular file or a directory; send a stream with --input")
	}
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return visit(root+"/"+name, name, info)
	})
}
