package worklist

import "workaholic/internal/ticket"

// MaxSteps is the maximum number of steps of a workflow.
const MaxSteps = 100

// Step is one job of a workflow.
type Step struct {
	Name      string       `json:"name"`
	TaskName  string       `json:"taskName"`
	Argument  []string     `json:"argument,omitzero"`  // templates over the workflow's arguments
	DependsOn []string     `json:"dependsOn,omitzero"` // the names of earlier steps
	RunIf     ticket.RunIf `json:"runIf,omitzero"`
}

// IsWorkflow reports whether the task has steps instead of a command.
func (d *Definition) IsWorkflow() bool { return len(d.Steps) > 0 }

// ExpandStepArguments returns the arguments of step in a run with the given arguments, which must satisfy the workflow's rules.
func (d *Definition) ExpandStepArguments(step Step, arguments []string) []string {
	s := substituter{rules: d.Arguments, values: d.WithDefaults(arguments), isSubstituted: make([]bool, len(d.Arguments))}
	expanded := make([]string, 0, len(step.Argument))
	for _, template := range step.Argument {
		expanded = s.appendExpanded(expanded, template)
	}
	return expanded
}

// ResolveStepPartition validates the arguments of a step of this task, and returns the step's partition.
func (d *Definition) ResolveStepPartition(arguments []string) (string, error) {
	if err := d.ValidateArguments(arguments); err != nil {
		return "", err
	}
	return d.ResolvePartition("", arguments)
}
