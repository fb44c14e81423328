package worklist

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"workaholic/internal/configfile"
)

const defaultsKey = "$defaults"

var (
	successorKeys = []string{"onEnd", "onError"}
	// commandDefiningKeys define or confine a command. A task with a command fails to load rather than run without their defaults.
	commandDefiningKeys = []string{"execFile", "args", "options", "container", "limits"}
	// argumentDependentKeys have values that are valid or not depending on a task's argument rules.
	argumentDependentKeys = []string{"hook", "partition", "schedule"}
)

// defaultsLoader loads tasks with the keys of $defaults that they omit and can take.
type defaultsLoader struct {
	node         configfile.Node
	directory    string
	readFile     readFileFunc
	references   taskReferences
	isInherited  map[string]bool  // by key: some task has its default
	mismatchErrs map[string]error // by key: why its default does not match the arguments of some task
}

func newDefaultsLoader(root configfile.Node, directory string, readFile readFileFunc) (*defaultsLoader, error) {
	l := &defaultsLoader{
		node: root.Lookup(defaultsKey), directory: directory, readFile: readFile,
		isInherited: map[string]bool{}, mismatchErrs: map[string]error{},
	}
	if !l.node.IsSet() {
		return l, nil
	}
	if err := l.node.Decode(newTaskEntry()); err != nil {
		return nil, err
	}
	for key, value := range l.node.Children() {
		if err := l.validateDefault(key, value); err != nil {
			return nil, err
		}
	}
	l.references = findTaskReferences(root)
	return l, validateDefaultSuccessors(root)
}

// validateDefaultSuccessors rejects a default onEnd or onError that misspells the name of a task in root.
// Any other unknown name may be in another host's worklist.
func validateDefaultSuccessors(root configfile.Node) error {
	normalizeName := func(name string) string { return strings.ToLower(strings.Trim(norm.NFKC.String(name), " .")) }
	for _, key := range successorKeys {
		node := root.Lookup(defaultsKey, key)
		successor := decodeOrZero[string](node)
		if successor == "" || root.Lookup(successor).IsPresent() {
			continue
		}
		for name := range root.Children() {
			if normalizeName(name) == normalizeName(successor) {
				return node.Errorf("unknown task %q; write %q", successor, name)
			}
		}
	}
	return nil
}

// validateDefault validates a default on its own, so that it is rejected even if no task inherits it.
func (l *defaultsLoader) validateDefault(key string, value configfile.Node) error {
	switch {
	case !value.IsSet(), key == "execFile", key == "args": // those two can only be validated together, in a task
		return nil
	case key == "steps", key == "remote":
		return value.Errorf("would change the kind of every task; move it to the tasks that need it")
	}
	entry := newTaskEntry()
	entry.ExecFile = "true"
	_, err := buildTask(defaultsKey, l.node.SelectMember(key), entry, l.directory, l.readFile)
	if keyErr, ok := errors.AsType[*keyError](err); ok && (keyErr.path == "partition.key" || strings.HasPrefix(keyErr.path, "hook.argument")) {
		return nil // validated against each task's arguments
	}
	return err
}

// loadTask loads the task at node with its defaults, less each one that the task cannot take.
func (l *defaultsLoader) loadTask(name string, node configfile.Node) (*Task, error) {
	keys := l.listCandidateKeys(name, node)
	hasCommand := !node.Lookup("steps").IsSet() && !decodeOrZero[bool](node.Lookup("remote"))
	var hookErr error
	for {
		task, err := loadTask(name, node.Inherit(l.node, keys), l.directory, l.readFile)
		if err == nil {
			if hookErr != nil && task.ValidateDeliveries() == nil { // without the default's rules, any delivery would start it
				return nil, addOverrideHint(hookErr, "hook")
			}
			l.recordInheritance(task, keys)
			return task, nil
		}
		keyErr, isKeyError := errors.AsType[*keyError](err)
		if !isKeyError {
			return nil, err
		}
		key, err := selectKeyToDrop(keyErr, keys, hasCommand)
		if err != nil {
			return nil, err
		}
		if len(keyErr.keys) == 1 && slices.Contains(argumentDependentKeys, key) {
			l.mismatchErrs[key] = keyErr
		}
		if key == "hook" {
			hookErr = keyErr
		}
		keys = slices.DeleteFunc(keys, func(other string) bool { return other == key })
	}
}

// listCandidateKeys returns the defaults that the task at node omits, and that its use by other tasks allows.
func (l *defaultsLoader) listCandidateKeys(name string, node configfile.Node) (keys []string) {
	for key, value := range l.node.Children() {
		switch {
		case !value.IsSet(), node.Lookup(key).IsPresent():
		case slices.Contains(successorKeys, key) && l.references.isReachableFromDefaults[name]:
		case key == "partition" && !l.references.allowsPartition(name, decodeOrZero[*Partition](value)):
		default:
			keys = append(keys, key)
		}
	}
	return keys
}

// selectKeyToDrop returns the one of inheritedKeys that keyErr shows the task cannot take, or else the task's error.
func selectKeyToDrop(keyErr *keyError, inheritedKeys []string, hasCommand bool) (string, error) {
	keys := slices.DeleteFunc(slices.Clone(keyErr.keys), func(key string) bool { return !slices.Contains(inheritedKeys, key) })
	if len(keys) == 0 {
		return "", keyErr
	}
	key := keys[0]
	isRequired := key == "arguments" || (hasCommand && slices.Contains(commandDefiningKeys, key))
	if isRequired || (hasCommand && len(keys) > 1) { // neither of two conflicting defaults has precedence
		return "", addOverrideHint(keyErr, key)
	}
	return key, nil
}

func addOverrideHint(err error, key string) error {
	return fmt.Errorf("%w (%s comes from %s; the task can set its own, or null)", err, key, defaultsKey)
}

// decodeOrZero returns the value of node, or the zero value if it is invalid. loadTask reports that error.
func decodeOrZero[T any](node configfile.Node) (value T) {
	if node.Decode(&value) != nil {
		return *new(T)
	}
	return value
}

func (l *defaultsLoader) recordInheritance(task *Task, keys []string) {
	for _, key := range keys {
		l.isInherited[key] = true
		if slices.Contains(successorKeys, key) {
			task.DefaultSuccessors = append(task.DefaultSuccessors, key)
		}
	}
}

// validateUse rejects a default that matches the arguments of no task, which suggests a misspelled name.
func (l *defaultsLoader) validateUse() error {
	for _, key := range slices.Sorted(maps.Keys(l.mismatchErrs)) {
		if !l.isInherited[key] {
			return addOverrideHint(l.mismatchErrs[key], key)
		}
	}
	return nil
}
