package worklist

import (
	"slices"

	"workaholic/internal/configfile"
)

// taskReferences records, by task name, how the entries of a worklist refer to each task.
type taskReferences struct {
	isStep                  map[string]bool
	isSuccessor             map[string]bool
	isReachableFromDefaults map[string]bool // through onEnd, onError and steps
}

func findTaskReferences(root configfile.Node) taskReferences {
	r := taskReferences{map[string]bool{}, map[string]bool{}, map[string]bool{}}
	for _, node := range root.Children() {
		for _, name := range listStepTaskNames(node) {
			r.isStep[name] = true
		}
		for _, name := range listSuccessorNames(node) {
			r.isSuccessor[name] = true
		}
	}
	r.markReachableTasks(root, root.Lookup(defaultsKey))
	return r
}

func (r taskReferences) markReachableTasks(root, node configfile.Node) {
	for _, name := range slices.Concat(listSuccessorNames(node), listStepTaskNames(node)) {
		if name != "" && !r.isReachableFromDefaults[name] {
			r.isReachableFromDefaults[name] = true
			r.markReachableTasks(root, root.Lookup(name))
		}
	}
}

// allowsPartition reports whether List.validateReferences accepts partition in the task called name.
func (r taskReferences) allowsPartition(name string, partition *Partition) bool {
	policy := Policy{Partition: partition}
	return (!r.isStep[name] || policy.GetConflictMode() == "") && (!r.isSuccessor[name] || partition.Key == "")
}

func listSuccessorNames(node configfile.Node) (names []string) {
	for _, key := range successorKeys {
		names = append(names, decodeOrZero[string](node.Lookup(key)))
	}
	return names
}

func listStepTaskNames(node configfile.Node) (names []string) {
	for _, step := range node.Lookup("steps").Children() {
		names = append(names, decodeOrZero[string](step.Lookup("taskName")))
	}
	return names
}
