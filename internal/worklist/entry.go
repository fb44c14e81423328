package worklist

import (
	"cmp"
	"encoding/json/jsontext"
	"maps"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"workaholic/internal/configfile"
)

const (
	defaultKillGraceSeconds = 10
	defaultLinger           = 5 * time.Second
	// maxOwnerID is the highest user or group ID. The kernel reserves the next value.
	maxOwnerID uint32 = math.MaxUint32 - 1
)

// taskEntry is the structure of a task in the worklist file, before validation.
type taskEntry struct {
	ExecFile         string             `json:"execFile"`
	Args             []string           `json:"args"`
	Options          execOptions        `json:"options"`
	Env              map[string]string  `json:"env"`
	EnvFile          string             `json:"env_file"`
	KillGraceSeconds float64            `json:"killGraceSeconds"`
	LingerSeconds    *float64           `json:"lingerSeconds"`
	KeepChildren     bool               `json:"keepChildren"`
	MessageFile      bool               `json:"messageFile"`
	Container        *ContainerSettings `json:"container"`
	Limits           *limitsEntry       `json:"limits"`
	Resident         jsontext.Value     `json:"resident"` // a boolean or an object
	Files            jsontext.Value     `json:"files"`    // a boolean or an object
	Definition
}

// execOptions are the options of Node's child_process.execFile.
type execOptions struct {
	Cwd        string            `json:"cwd"`
	Env        map[string]string `json:"env"`
	Timeout    float64           `json:"timeout"` // milliseconds
	KillSignal string            `json:"killSignal"`
	MaxBuffer  int64             `json:"maxBuffer"`
	UID        *int64            `json:"uid"`
	GID        *int64            `json:"gid"`
	Shell      string            `json:"shell"`

	// These options are accepted and ignored.
	Encoding                 string `json:"encoding"`
	WindowsHide              bool   `json:"windowsHide"`
	WindowsVerbatimArguments bool   `json:"windowsVerbatimArguments"`
}

// loadTask decodes and validates the task at node. Relative paths are resolved against directory.
func loadTask(name string, node configfile.Node, directory string, readFile readFileFunc) (*Task, error) {
	if err := validateTaskName(name, node); err != nil {
		return nil, err
	}
	return buildTask(name, node, newTaskEntry(), directory, readFile)
}

func newTaskEntry() *taskEntry {
	return &taskEntry{KillGraceSeconds: defaultKillGraceSeconds, Policy: newDefaultPolicy()}
}

// buildTask decodes node into entry, which holds the values of omitted keys, and validates the result.
func buildTask(name string, node configfile.Node, entry *taskEntry, directory string, readFile readFileFunc) (*Task, error) {
	if err := node.Decode(entry); err != nil {
		return nil, err
	}
	v := &validator{taskNode: node}
	if entry.DefaultSuccessors != nil {
		v.fail("defaultSuccessors", "is set by Workaholic; remove it")
	}
	entry.Definition.Files = v.parseFiles(entry)
	v.normalizeDefinition(&entry.Definition)
	if entry.IsWorkflow() {
		return v.buildWorkflowTask(name, entry.Definition)
	}
	if entry.Remote {
		return v.buildRemoteTask(name, entry.Definition)
	}
	v.validateCommand(entry)
	if entry.Container != nil {
		v.normalizeContainer(entry, directory)
	}
	task := &Task{
		Name:         name,
		Definition:   entry.Definition,
		ExecFile:     entry.ExecFile,
		Args:         v.preventCodeInjection(entry),
		Dir:          configfile.ResolvePath(directory, entry.Options.Cwd),
		ReplaceEnv:   v.parseVariables("options.env", entry.Options.Env),
		Env:          append(v.loadEnvFile(directory, entry.EnvFile, readFile), v.parseVariables("env", entry.Env)...),
		Timeout:      v.parseDuration("options.timeout", entry.Options.Timeout, time.Millisecond),
		KillGrace:    v.parseDuration("killGraceSeconds", entry.KillGraceSeconds, time.Second),
		Linger:       v.parseLinger(entry),
		KillSignal:   v.parseSignal("options.killSignal", cmp.Or(entry.Options.KillSignal, "SIGTERM")),
		MaxBuffer:    entry.Options.MaxBuffer,
		UID:          v.parseOwnerID("options.uid", entry.Options.UID),
		GID:          v.parseOwnerID("options.gid", entry.Options.GID),
		KeepChildren: entry.KeepChildren,
		MessageFile:  entry.MessageFile,
		Container:    entry.Container,
		Limits:       v.parseLimits(entry),
	}
	task.Resident = v.parseResident(entry)
	if v.err != nil {
		return nil, v.err
	}
	if entry.Container != nil {
		task.Dir = entry.Options.Cwd // a path inside the container
	} else if entry.Bundle == nil && strings.Contains(task.ExecFile, "/") {
		task.ExecFile = configfile.ResolvePath(task.Dir, task.ExecFile)
	}
	return task, nil
}

func (v *validator) validateCommand(entry *taskEntry) {
	if strings.TrimSpace(entry.ExecFile) == "" {
		v.fail("execFile", "is missing; name the program to run")
	}
	if shell := entry.Options.Shell; shell != "" && shell != "false" {
		v.fail("options.shell", "would turn arguments into code; remove it, and put the commands in a script")
	}
	if entry.Options.MaxBuffer < 0 {
		v.fail("options.maxBuffer", "must be 0 or more bytes")
	}
	if entry.Bundle != nil {
		v.validateBundledCommand(entry)
	}
	v.validateNoNUL("execFile", entry.ExecFile)
	v.validateNoNUL("options.cwd", entry.Options.Cwd)
	v.validateNoNUL("args", entry.Args...)
}

// parseVariables returns values as NAME=VALUE, sorted by name. The result is nil only if values is nil.
func (v *validator) parseVariables(key string, values map[string]string) []string {
	if values == nil {
		return nil
	}
	variables := make([]string, 0, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if name == "" || strings.Contains(name, "=") {
			v.fail(key, `has a name that is empty or contains "="; write {"NAME": "value"}`)
		}
		variables = append(variables, name+"="+values[name])
	}
	v.validateNoNUL(key, variables...)
	return variables
}

// loadEnvFile returns the variables of the env file at path, or nil if path is empty.
func (v *validator) loadEnvFile(directory, path string, readFile readFileFunc) []string {
	if path == "" {
		return nil
	}
	path = configfile.ResolvePath(directory, path)
	text, err := readFile(path)
	if err != nil {
		v.fail("env_file", "%v", err)
		return nil
	}
	variables, err := configfile.ParseEnv(path, text)
	if err != nil {
		v.fail("env_file", "%v", err)
	}
	return variables
}

// parseSignal accepts a signal's number, or its name in any case, with or without the prefix SIG.
func (v *validator) parseSignal(key, name string) syscall.Signal {
	if number, err := strconv.Atoi(name); err == nil {
		name = unix.SignalName(syscall.Signal(number))
	}
	signal := unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(name), "SIG"))
	if signal == 0 {
		v.fail(key, `is not a signal; write a name such as "SIGTERM", or its number`)
	}
	return signal
}

// parseOwnerID converts an optional user or group ID.
func (v *validator) parseOwnerID(key string, id *int64) *uint32 {
	if id == nil {
		return nil
	}
	if *id < 0 || *id > int64(maxOwnerID) {
		v.fail(key, "must be from 0 to %d", maxOwnerID)
		return nil
	}
	return new(uint32(*id))
}

// parseLinger returns the duration of lingerSeconds. A resident program does not linger.
func (v *validator) parseLinger(entry *taskEntry) time.Duration {
	canLinger := v.decodeResident() == nil
	if canLinger && entry.Container != nil && runtime.GOOS != "linux" && (entry.LingerSeconds == nil || *entry.LingerSeconds != 0) {
		v.fail("lingerSeconds", "cannot be applied in a container on %s; set it to 0, and make the job wait for its children", runtime.GOOS)
	}
	switch {
	case entry.LingerSeconds == nil && canLinger:
		return defaultLinger
	case entry.LingerSeconds == nil:
		return 0
	case !canLinger:
		v.failConflict("lingerSeconds", "resident", "has no effect on a resident task, whose children end with its program; remove it")
	}
	return v.parseDuration("lingerSeconds", *entry.LingerSeconds, time.Second)
}
