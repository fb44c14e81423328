package worklist

import (
	"cmp"
	"errors"

	"workaholic/internal/configfile"
)

const defaultRuntime = "cpu"

// Definition is the published part of a task. It excludes the command and its environment.
type Definition struct {
	Description string         `json:"description"`
	Arguments   []ArgumentRule `json:"arguments,omitzero"` // nil accepts any arguments; an empty list accepts none
	Runtime     string         `json:"runtime"`
	Remote      bool           `json:"remote,omitzero"` // true if the task has no command, and its workers poll a front
	Resident    *Resident      `json:"resident,omitzero"`
	Schedule    Schedules      `json:"schedule,omitzero"`
	Hook        *Hook          `json:"hook,omitzero"`
	Bundle      *Bundle        `json:"bundle,omitzero"`
	Files       *Files         `json:"files,omitzero"`
	Steps       []Step         `json:"steps,omitzero"` // nil unless the task is a workflow
	// DefaultSuccessors lists those of the keys onEnd and onError that come from $defaults, and so do not apply to a step.
	DefaultSuccessors []string `json:"defaultSuccessors,omitzero"`
	Policy
}

// HasCommand reports whether a pool's workers run the task, which is so unless it is remote or a workflow.
func (d *Definition) HasCommand() bool { return !d.Remote && !d.IsWorkflow() }

// ParseDefinitions parses the definitions that a host publishes through a front, by task name.
// It validates them like those of a worklist file.
func ParseDefinitions(text []byte) (map[string]*Definition, error) {
	root, err := configfile.ParseJSON("tasks", text)
	if err != nil {
		return nil, err
	}
	if !root.IsObject() {
		return nil, errors.New("tasks must be an object")
	}
	list := &List{Tasks: map[string]*Task{}}
	definitions := map[string]*Definition{}
	for name, node := range root.Children() {
		if err := validateTaskName(name, node); err != nil {
			return nil, err
		}
		task := &Task{Policy: newDefaultPolicy()}
		if err := node.Decode(&task.Definition); err != nil {
			return nil, err
		}
		v := &validator{taskNode: node}
		v.normalizeDefinition(&task.Definition)
		if v.err != nil {
			return nil, v.err
		}
		list.Tasks[name] = task
		definitions[name] = &task.Definition
	}
	return definitions, list.validateReferences(root)
}

func (v *validator) normalizeDefinition(definition *Definition) {
	definition.Runtime = cmp.Or(definition.Runtime, defaultRuntime)
	if definition.Steps != nil {
		v.normalizeWorkflow(definition)
	}
	v.validateOptionalName("runtime", definition.Runtime)
	v.validateOptionalName("onEnd", definition.OnEnd)
	v.validateOptionalName("onError", definition.OnError)
	v.normalizePolicy(&definition.Policy)
	v.validateRules(definition.Arguments)
	if definition.Bundle != nil {
		v.normalizeBundle(definition.Bundle)
	}
	v.normalizeSchedules(definition)
	if definition.Hook != nil {
		v.validateHook(definition)
	}
	v.validateFiles(definition.Files)
	v.validateClaimPolicy(definition)
}
