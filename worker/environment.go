package worker

import (
	"os"
	"slices"
	"strings"

	"workaholic/internal/config"
	"workaholic/internal/osutil"
	"workaholic/internal/worklist"
)

// userVariables describe the worker's user, and are wrong for a job of another user.
var userVariables = []string{
	"HOME", "USER", "LOGNAME", "MAIL",
	"XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
}

// buildInheritedEnvironment returns the variables of this process that its children may inherit: all
// but the store's credentials and the boss's directories. The boss has removed the other secrets.
func buildInheritedEnvironment(cfg *config.Config) []string {
	return osutil.OmitVariables(os.Environ(), append(cfg.ListS3CredentialVariables(), "PWD", "OLDPWD"))
}

// buildTaskEnvironment returns the environment that all jobs of task share. jobAccount may be nil.
// poolEnv overrides inherited and the variables that describe the job's user and directory.
func buildTaskEnvironment(task *worklist.Task, jobAccount *account, inherited, poolEnv []string) []string {
	if task.Container != nil { // a container inherits no variable from the worker
		return task.BuildEnvironment(nil)
	}
	var derived []string
	if jobAccount != nil {
		derived = slices.Clone(jobAccount.variables)
		if int(*task.UID) != os.Geteuid() {
			inherited = osutil.OmitVariables(inherited, userVariables)
		}
	}
	if task.Bundle == nil { // prepareBundle creates a directory for each job
		derived = append(derived, "PWD="+task.Dir)
	}
	return task.BuildEnvironment(slices.Concat(inherited, derived, poolEnv))
}

// addDefaultVariable appends name=value to env, unless env has a variable with that name.
func addDefaultVariable(env []string, name, value string) []string {
	prefix := name + "="
	if slices.ContainsFunc(env, func(variable string) bool { return strings.HasPrefix(variable, prefix) }) {
		return env
	}
	return append(env, prefix+value)
}
