package container

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"workaholic/internal/osutil"
)

const (
	programFileName = "workaholic"
	loaderFileName  = "loader"
)

// copyProgram copies the running program to hostDir, and returns the command that runs the copy where
// hostDir is mounted at mountDir. The installed file will not do: an upgrade may have replaced it, and
// the container's user may be unable to execute it. A dynamically linked program, as "go install"
// builds it, is copied with its loader and libraries, so that it needs nothing from the image.
func copyProgram(hostDir, mountDir string) (argv []string, err error) {
	loaderPath, err := readLoaderPath(osutil.GetExecutablePath())
	if err != nil {
		return nil, err
	}
	sources := map[string]string{}
	if loaderPath != "" {
		if sources, err = findLoadedLibraries(); err != nil {
			return nil, err
		}
		sources[loaderFileName] = loaderPath
		argv = []string{mountDir + "/" + loaderFileName, "--library-path", mountDir}
	}
	sources[programFileName] = osutil.GetExecutablePath()

	if err := errors.Join(os.Mkdir(hostDir, 0o700), os.Chmod(hostDir, 0o755)); err != nil {
		return nil, err
	}
	for name, source := range sources {
		if err := copyExecutable(source, filepath.Join(hostDir, name)); err != nil {
			return nil, err
		}
	}
	return append(argv, mountDir+"/"+programFileName), nil
}

// readLoaderPath returns the path of the dynamic loader of the program at path, or "" if it is statically linked.
func readLoaderPath(path string) (string, error) {
	file, err := elf.Open(path)
	if err != nil {
		return "", fmt.Errorf("cannot read %s as a Linux program: %w", path, err)
	}
	defer func() { _ = file.Close() }()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			content, err := io.ReadAll(segment.Open())
			return strings.TrimRight(string(content), "\x00"), err
		}
	}
	return "", nil
}

// findLoadedLibraries returns the paths of this process's shared libraries, by the name that the loader searches for.
func findLoadedLibraries() (map[string]string, error) {
	mappings, err := os.ReadFile("/proc/self/maps")
	libraries := map[string]string{}
	for line := range strings.Lines(string(mappings)) {
		_, path, hasPath := strings.Cut(strings.TrimSpace(line), " /")
		if !hasPath || !strings.Contains(line, " r-xp ") {
			continue
		}
		path = "/" + strings.TrimSuffix(path, " (deleted)") // an upgrade has put a newer library at that path
		if file, err := elf.Open(path); err == nil {
			if names, _ := file.DynString(elf.DT_SONAME); len(names) > 0 {
				libraries[filepath.Base(names[0])] = path
			}
			_ = file.Close()
		}
	}
	return libraries, err
}

func copyExecutable(sourcePath, targetPath string) error {
	source, err := os.Open(sourcePath)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := os.Create(targetPath)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Chmod(0o755), target.Close())
}
