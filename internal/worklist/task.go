package worklist

import (
	"slices"
	"strings"
	"syscall"
	"time"
)

// Task is a Definition and its command, which is never published.
type Task struct {
	Name string
	Definition
	ExecFile     string   // an absolute path or a name on PATH; unresolved for a bundle or a container
	Args         []string // may contain {name} placeholders
	Dir          string   // the working directory
	ReplaceEnv   []string // replaces the worker's environment, unless it is nil
	Env          []string // the variables of env_file, then those of env
	Timeout      time.Duration
	KillGrace    time.Duration // between KillSignal and SIGKILL
	Linger       time.Duration // how long descendants may outlive the main process; 0 for a resident task
	KillSignal   syscall.Signal
	MaxBuffer    int64 // bytes per output stream
	UID, GID     *uint32
	KeepChildren bool
	MessageFile  bool
	Container    *ContainerSettings
	Limits       Limits
}

// variablePrefix starts the names of Workaholic's environment variables.
const variablePrefix = "WORKAHOLIC_"

// reservedVariableSuffixes follow variablePrefix in the variables that the worker sets for each job.
// A task cannot override those.
var reservedVariableSuffixes = []string{"TICKET", "TASK", "ATTEMPT", "EVENT", "MESSAGE_FILE", "INPUT_DIR", "OUTPUT_DIR", "DEPENDENCIES_FILE"}

// BuildEnvironment returns a job's environment: ReplaceEnv, or else workerEnvironment without Workaholic's variables,
// followed by Env. The last value of a duplicate name is used.
func (t *Task) BuildEnvironment(workerEnvironment []string) []string {
	inherited := t.ReplaceEnv
	if inherited == nil {
		inherited = slices.DeleteFunc(slices.Clone(workerEnvironment), func(variable string) bool {
			return strings.HasPrefix(variable, variablePrefix)
		})
	}
	environment := make([]string, 0, len(inherited)+len(t.Env))
	indexByName := make(map[string]int, cap(environment))
	for _, variable := range slices.Concat(inherited, t.Env) {
		name, _, _ := strings.Cut(variable, "=")
		if isReservedVariable(name) {
			continue
		}
		if index, isDuplicate := indexByName[name]; isDuplicate {
			environment[index] = variable
		} else {
			indexByName[name] = len(environment)
			environment = append(environment, variable)
		}
	}
	return slices.Clip(environment)
}

func isReservedVariable(name string) bool {
	suffix, hasPrefix := strings.CutPrefix(name, variablePrefix)
	return hasPrefix && slices.Contains(reservedVariableSuffixes, suffix)
}
