package worklist

import (
	"slices"
	"strings"

	"workaholic/internal/configfile"
)

// validateSuccessors rejects a cycle of onEnd and onError references, and a successor that has a partition.key.
// root is the node of the whole list.
func (l *List) validateSuccessors(root configfile.Node) error {
	finder := cycleFinder{tasks: l.Tasks, states: map[string]visitState{}}
	for _, name := range l.Names() {
		if cycle := finder.findCycle(name); cycle != nil {
			return root.Lookup(cycle[0]).Errorf("onEnd and onError form a cycle (%s); remove one of them", strings.Join(cycle, " → "))
		}
		if err := l.validateSuccessorPartitions(name, root); err != nil {
			return err
		}
	}
	return nil
}

// validateSuccessorPartitions rejects a partition.key in the onEnd or onError task of the task called name.
func (l *List) validateSuccessorPartitions(name string, root configfile.Node) error {
	for _, successorName := range []string{l.Tasks[name].OnEnd, l.Tasks[name].OnError} {
		if successor := l.Tasks[successorName]; successor != nil && successor.Partition != nil && successor.Partition.Key != "" {
			return root.Lookup(successorName).Lookup("partition").Lookup("key").Errorf(
				"cannot apply to a successor of %q, which has no arguments and inherits its predecessor's partition; remove the key, or define a separate task for the successor", name)
		}
	}
	return nil
}

type visitState int

const (
	unvisited visitState = iota
	onPath
	acyclic
)

// cycleFinder is a depth-first search of the tasks' successors and steps.
type cycleFinder struct {
	tasks  map[string]*Task
	states map[string]visitState
	path   []string
}

// findCycle returns the task names of a cycle that is reachable from name, or nil. The first name is repeated at the end.
// A successor that is not in tasks may be in another host's worklist, and ends its path.
func (f *cycleFinder) findCycle(name string) []string {
	if f.states[name] == onPath {
		return append(f.path[slices.Index(f.path, name):], name)
	}
	task := f.tasks[name]
	if task == nil || f.states[name] == acyclic {
		return nil
	}
	f.path = append(f.path, name)
	f.states[name] = onPath
	successors := []string{task.OnEnd, task.OnError}
	for _, step := range task.Steps {
		successors = append(successors, step.TaskName)
	}
	for _, successor := range successors {
		if cycle := f.findCycle(successor); cycle != nil {
			return cycle
		}
	}
	f.path = f.path[:len(f.path)-1]
	f.states[name] = acyclic
	return nil
}
