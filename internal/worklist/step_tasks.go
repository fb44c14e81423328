package worklist

import (
	"slices"
	"strconv"

	"workaholic/internal/configfile"
	"workaholic/internal/suggest"
)

// validateReferences validates the references between tasks. root is the node of the whole list.
func (l *List) validateReferences(root configfile.Node) error {
	for _, name := range l.Names() {
		if workflow := l.Tasks[name]; workflow.IsWorkflow() {
			if err := l.validateStepTasks(&workflow.Definition, root.Lookup(name)); err != nil {
				return err
			}
		}
	}
	return l.validateSuccessors(root)
}

// validateStepTasks validates each step of the workflow at node against its task. That task must be in the list,
// so a token that may publish the list covers it.
func (l *List) validateStepTasks(workflow *Definition, node configfile.Node) error {
	v := &validator{taskNode: node}
	for index, step := range workflow.Steps {
		key := formatStepKey(index)
		switch task := l.Tasks[step.TaskName]; {
		case v.err != nil:
			return v.err
		case step.TaskName == "":
			v.fail(key+".taskName", "is missing; name a task of this worklist")
		case task == nil:
			v.fail(key+".taskName", "unknown task %q; %s", step.TaskName, suggest.FormatSuggestion(step.TaskName, l.Names()))
		case task.IsWorkflow():
			v.fail(key+".taskName", "%q is a workflow, which cannot be a step; list its steps here instead", step.TaskName)
		case task.GetConflictMode() != "":
			v.fail(key+".taskName", "%q has partition.onConflict %q, which would skip or supersede the step; move that setting to the workflow", step.TaskName, task.GetConflictMode())
		default:
			v.validateStepArguments(key+".argument", workflow, step, &task.Definition)
		}
	}
	return v.err
}

// validateStepArguments applies the rules of task to what is known of the arguments of step before a request.
func (v *validator) validateStepArguments(key string, workflow *Definition, step Step, task *Definition) {
	const mismatch = "%v; make it match the arguments of the task %q"
	minCount, hasRepeat := 0, false
	for i, template := range step.Argument {
		if isRepeatedTemplate(template, workflow.Arguments) {
			hasRepeat = true // the indexes of the later arguments depend on the request
			continue
		}
		minCount++
		if hasRepeat || containsPlaceholder(template, workflow.Arguments) {
			continue
		}
		if err := task.ValidateArgument(i, template); err != nil {
			v.fail(key+"."+strconv.Itoa(i), mismatch, err, step.TaskName)
		}
	}
	if !hasRepeat || minCount > len(task.Arguments) {
		if err := task.validateArgumentCount(minCount); err != nil {
			v.fail(key, mismatch, err, step.TaskName)
		}
	}
	isConstant := !slices.ContainsFunc(step.Argument, func(template string) bool { return containsPlaceholder(template, workflow.Arguments) })
	if isConstant {
		if _, err := task.ResolveStepPartition(step.Argument); err != nil {
			v.fail(key, mismatch, err, step.TaskName)
		}
		return
	}
	for index, schedule := range workflow.Schedule {
		if _, err := task.ResolveStepPartition(workflow.ExpandStepArguments(step, schedule.Argument)); err != nil {
			v.fail(v.formatScheduleKey(index)+".argument", "in the step %q, "+mismatch, step.Name, err, step.TaskName)
		}
	}
}
