// Package worklist loads and validates worklist.json, which defines the only commands that a worker runs,
// with their argument rules and policies.
package worklist

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"workaholic/internal/configfile"
)

// List is a validated worklist. It is immutable once loaded.
type List struct {
	Tasks map[string]*Task
}

// Names returns the tasks' names, sorted.
func (l *List) Names() []string {
	return slices.Sorted(maps.Keys(l.Tasks))
}

// Encode serializes the list for a boss to send to its workers. The result includes the tasks' environment variables.
func (l *List) Encode() []byte {
	// Unlike v2, encoding/json distinguishes a nil slice from an empty one. It also keeps a UID of 0 distinct from nil.
	encoded, _ := json.Marshal(l) // a loaded list contains only strings and finite numbers
	return encoded
}

// Decode parses the output of Encode.
func Decode(encoded []byte) (*List, error) {
	var list List
	if err := json.Unmarshal(encoded, &list); err != nil {
		return nil, fmt.Errorf("cannot decode the worklist: %w", err)
	}
	return &list, nil
}

// Load reads and validates the worklist at path and the env files that it references.
func Load(path string) (*List, error) {
	return loadList(path, configfile.ReadText)
}

// readFileFunc reads a text file, like configfile.ReadText.
type readFileFunc func(path string) ([]byte, error)

func loadList(path string, readFile readFileFunc) (*List, error) {
	directory, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("cannot find %s: %w", path, err)
	}
	text, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; check the path, or write the file with `workaholic init`", err)
	}
	if err != nil {
		return nil, err
	}
	root, err := configfile.ParseJSON(path, text)
	if err != nil {
		return nil, err
	}
	if !root.IsObject() {
		return nil, root.Errorf(`must be an object of tasks, as in {"hello": {"execFile": "echo"}}`)
	}
	defaults, err := newDefaultsLoader(root, directory, readFile)
	if err != nil {
		return nil, err
	}
	list := &List{Tasks: map[string]*Task{}}
	for name, node := range root.Children() {
		if name == "$schema" || name == defaultsKey {
			continue
		}
		task, err := defaults.loadTask(name, node)
		if err != nil {
			return nil, err
		}
		list.Tasks[name] = task
	}
	if err := cmp.Or(defaults.validateUse(), list.validateReferences(root)); err != nil {
		return nil, err
	}
	return list, nil
}
