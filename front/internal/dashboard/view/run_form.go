package view

import (
	"cmp"
	"slices"
	"strconv"

	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// TaskPicker is the page that lists the tasks that can be run.
type TaskPicker struct {
	List TaskList
	// IsOutOfScope is whether the viewer's token is restricted to tasks of which none is registered.
	IsOutOfScope bool
}

func (TaskPicker) getLayout() layout {
	return layout{Template: "task-picker", Title: "Run a task", Section: "run", Class: "narrow"}
}

// RunSchema is what determines the fields of a RunForm. Its zero value gives the generic form, which fits any task.
type RunSchema struct {
	Definition   *worklist.Definition // nil if the viewer may not read it
	MaxFileBytes int64                // 0 if the task takes no files
	Digest       string               // of the other fields; a form is stale once it differs
}

// AcceptsFiles reports whether the form has a field for files.
func (s RunSchema) AcceptsFiles() bool { return s.Definition == nil || s.MaxFileBytes > 0 }

// AcceptsPartition reports whether the form has a field for the partition, which partition.key excludes.
func (s RunSchema) AcceptsPartition() bool {
	return s.Definition == nil || s.Definition.Partition == nil || s.Definition.Partition.Key == ""
}

// RunForm is the form for a new job, with the values that were last submitted.
type RunForm struct {
	RunSchema
	Task           string
	IdempotencyKey string // makes repeated submissions of one rendered form queue one job

	Error        string
	InvalidField string // the ID of the field that caused Error, if any
	HadFiles     bool   // the rejected form had files, which a page cannot select again

	Values                      []string // one for each argument rule without Repeat
	Lines                       string   // the remaining arguments, one on each line
	Input                       string
	InputIsJSON                 bool
	Priority, Partition, Labels string
	Delay, Domain, Version      string
}

func (r RunForm) getLayout() layout {
	return layout{Template: "run", Title: "Run " + cmp.Or(r.Task, "a task"), Section: "run", Class: "narrow"}
}

// HasOptions reports whether a field under "More options" has a value or is invalid.
func (r RunForm) HasOptions() bool {
	return r.InputIsJSON || r.InvalidField == "version" || cmp.Or(r.Priority, r.Partition, r.Labels, r.Delay, r.Domain, r.Version) != ""
}

// ArgumentField is the form field for one argument, or with Repeat for any number of them.
type ArgumentField struct {
	*worklist.ArgumentRule
	ID, Label, Value string
}

// GetOptionValue returns the form's value for a member of Enum. The empty string has an alias, since it denotes a blank field.
func (f ArgumentField) GetOptionValue(member string) string {
	if member != "" || !slices.Contains(f.Enum, "") {
		return member
	}
	alias := `""`
	for slices.Contains(f.Enum, alias) {
		alias += `"`
	}
	return alias
}

// IsSelected reports whether a member of Enum is the field's value, or else its default.
func (f ArgumentField) IsSelected(member string) bool {
	if f.Value == "" {
		return f.Default != nil && *f.Default == member
	}
	return f.Value == f.GetOptionValue(member)
}

// GetDefault returns the default, or "" if there is none.
func (f ArgumentField) GetDefault() string { return ticket.NilToZero(f.Default) }

// Fields returns a field for each argument rule, or one free-form field if the rules are unknown.
func (r RunForm) Fields() []ArgumentField {
	rules := []worklist.ArgumentRule{{Name: "Arguments", Repeat: true}}
	if r.Definition != nil && r.Definition.Arguments != nil {
		rules = r.Definition.Arguments
	}
	fields := make([]ArgumentField, len(rules))
	for index, rule := range rules {
		number := strconv.Itoa(index + 1)
		field := ArgumentField{ArgumentRule: &rule, ID: "argument-" + number, Label: cmp.Or(rule.Name, "Argument "+number)}
		if rule.Repeat {
			field.ID, field.Value = "lines", r.Lines
		} else if index < len(r.Values) {
			field.Value = r.Values[index]
		}
		fields[index] = field
	}
	return fields
}

// RemapValues moves each of Values, whose fields had previousLabels, to the field that has its label now.
func (r *RunForm) RemapValues(previousLabels []string) {
	fields := r.Fields()
	values := make([]string, len(fields))
	for index, field := range fields {
		if previousIndex := slices.Index(previousLabels, field.Label); previousIndex >= 0 && previousIndex < len(r.Values) {
			values[index] = r.Values[previousIndex]
		}
	}
	r.Values = values
}
