package worker

import (
	"context"
	"slices"

	"workaholic/internal/ipc"
	"workaholic/internal/protocol"
	"workaholic/internal/retry"
	"workaholic/internal/worklist"
)

// assignment is a decoded ipc.Assignment, with the state that is reset when a new one arrives.
type assignment struct {
	ctx          context.Context // done when the assignment is replaced or the worker must stop
	cancel       context.CancelFunc
	tasks        map[string]*worklist.Task
	groups       []protocol.Group
	fencingToken string

	inheritedEnv []string
	poolEnv      []string
	envCache     map[string][]string // by task name
	accountCache map[*worklist.Task]*account

	// prestartBackoffs has an entry for each resident task whose program must be ready before it gets a job.
	prestartBackoffs map[string]*retry.Backoff
	// idleStopped is the set of tasks whose program was stopped after idleSeconds.
	idleStopped map[string]bool
}

func newAssignment(message *ipc.Assignment, inheritedEnv []string) *assignment {
	list, err := worklist.Decode(message.Worklist)
	if err != nil {
		panic(err) // unreachable: the same binary encoded the list
	}
	a := &assignment{
		tasks:            list.Tasks,
		fencingToken:     message.FencingToken,
		inheritedEnv:     inheritedEnv,
		poolEnv:          message.Env,
		accountCache:     map[*worklist.Task]*account{},
		envCache:         map[string][]string{},
		prestartBackoffs: map[string]*retry.Backoff{},
		idleStopped:      map[string]bool{},
	}
	a.ctx, a.cancel = context.WithCancel(context.Background())
	for _, taskNames := range message.Groups {
		a.groups = append(a.groups, protocol.NewGroup(taskNames, message.Domain))
	}
	for name, task := range a.tasks {
		if task.RequiresReady() {
			a.prestartBackoffs[name] = &retry.Backoff{}
		}
	}
	return a
}

// getGroupsExcluding returns the groups without excludedTasks. It omits a group that becomes empty.
func (a *assignment) getGroupsExcluding(excludedTasks []string) []protocol.Group {
	if len(excludedTasks) == 0 {
		return a.groups
	}
	return protocol.ExcludeTasks(a.groups, func(name string) bool { return slices.Contains(excludedTasks, name) })
}

// getEnvironment returns the environment of task. The slice is cached and has no spare capacity,
// so appending to it copies it.
func (a *assignment) getEnvironment(task *worklist.Task) []string {
	if env, cached := a.envCache[task.Name]; cached {
		return env
	}
	jobAccount, err := a.getAccount(task)
	env := slices.Clip(buildTaskEnvironment(task, jobAccount, a.inheritedEnv, a.poolEnv))
	if err == nil { // prepareCommand reports the error
		a.envCache[task.Name] = env
	}
	return env
}

// getAccount returns the result of lookupAccount. It caches an account, but not an error.
func (a *assignment) getAccount(task *worklist.Task) (*account, error) {
	if cached := a.accountCache[task]; cached != nil {
		return cached, nil
	}
	jobAccount, err := lookupAccount(task)
	if jobAccount != nil {
		a.accountCache[task] = jobAccount
	}
	return jobAccount, err
}
