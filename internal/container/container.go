// Package container builds the podman or docker commands that run a job in a container.
// It uses only flags that the engines document.
package container

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"workaholic/internal/worklist"
)

// Container identifies a job's container. It is named after the job's temporary directory, which
// contains an empty file named after the engine. A boss needs nothing else to remove the container
// of a dead worker.
type Container struct {
	engine string
	dir    string
}

// FindEngine returns the name of the installed engine that settings select.
func FindEngine(settings *worklist.ContainerSettings) (string, error) {
	for _, engine := range worklist.ContainerEngines {
		_, err := exec.LookPath(engine)
		if err == nil && (settings.Engine == "" || settings.Engine == engine) {
			return engine, nil
		}
	}
	if settings.Engine != "" {
		return "", fmt.Errorf("cannot find %s on PATH; install it, or change container.engine", settings.Engine)
	}
	return "", errors.New("cannot find podman or docker on PATH; install one, or remove container from the task")
}

// New selects an engine and records it in dir, for FindInDirectory. It does not run the engine.
func New(settings *worklist.ContainerSettings, dir string) (Container, error) {
	engine, err := FindEngine(settings)
	if err != nil {
		return Container{}, err
	}
	err = os.WriteFile(filepath.Join(dir, engine), nil, 0o600)
	return Container{engine: engine, dir: dir}, err
}

// FindInDirectory returns the container that New recorded in dir, and whether there is one.
func FindInDirectory(dir string) (Container, bool) {
	for _, engine := range worklist.ContainerEngines {
		if _, err := os.Lstat(filepath.Join(dir, engine)); err == nil {
			return Container{engine: engine, dir: dir}, true
		}
	}
	return Container{}, false
}

// Dir returns the job's temporary directory, which must be the start command's working directory.
func (c Container) Dir() string { return c.dir }

// Name returns the container's name in the engine.
func (c Container) Name() string { return filepath.Base(c.dir) }
