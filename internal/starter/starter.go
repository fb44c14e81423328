// Package starter writes the commented files of a new project.
package starter

import (
	"cmp"
	_ "embed" // for go:embed
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"workaholic/internal/config"
)

var (
	//go:embed config.json
	configJSON []byte
	//go:embed config.yaml
	configYAML []byte
	//go:embed worklist.json
	worklistJSON []byte
	//go:embed config.schema.json
	configSchema []byte
	//go:embed worklist.schema.json
	worklistSchema []byte
)

// WriteFiles creates the config file at configPath and, in the same directory, worklist.json and the JSON Schemas that
// editors use for completion. It skips files that exist, and returns the paths of those that it created.
func WriteFiles(configPath string) (createdPaths []string, err error) {
	configPath = cmp.Or(configPath, config.DefaultPath)
	configText := configJSON
	if config.IsYAML(configPath) {
		configText = configYAML
	}
	directory := filepath.Dir(configPath)
	if err := os.MkdirAll(directory, 0o750); err != nil {
		return nil, fmt.Errorf("cannot create %s: %w", directory, err)
	}
	files := []struct {
		path string
		text []byte
		mode fs.FileMode
	}{
		{configPath, configText, 0o600}, // it may later contain passwords
		{filepath.Join(directory, "worklist.json"), worklistJSON, 0o644},
		{filepath.Join(directory, "config.schema.json"), configSchema, 0o644},
		{filepath.Join(directory, "worklist.schema.json"), worklistSchema, 0o644},
	}
	for _, file := range files {
		err := createFile(file.path, file.text, file.mode)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return createdPaths, fmt.Errorf("cannot write %s: %w", file.path, err)
		}
		createdPaths = append(createdPaths, file.path)
	}
	return createdPaths, nil
}

// createFile writes text to a new file. It returns fs.ErrExist if path exists.
func createFile(path string, text []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	err = errors.Join(err, file.Close())
	if err != nil {
		_ = os.Remove(path) // otherwise the next call would skip the partial file
	}
	return err
}
