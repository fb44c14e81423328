package worklist

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"workaholic/internal/suggest"
	"workaholic/internal/ticket"
)

const hasNoEffectOnWorkflow = "has no effect on a workflow, which runs no command; remove it, or move it to the task of a step"

// stepPlaceholderPattern is placeholderPattern with an optional closing brace.
var stepPlaceholderPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([$%]?)\{([\pL_][\pL\d_-]*)(\}?)`) })

// buildWorkflowTask returns a task with no command.
func (v *validator) buildWorkflowTask(name string, definition Definition) (*Task, error) {
	v.rejectCommandKeys(hasNoEffectOnWorkflow)
	return &Task{Name: name, Definition: definition}, v.err
}

// normalizeWorkflow validates what does not depend on other tasks; List.validateStepTasks does the rest.
func (v *validator) normalizeWorkflow(workflow *Definition) {
	if count := len(workflow.Steps); count == 0 || count > MaxSteps {
		v.fail("steps", "has %d steps, but must have from 1 to %d", count, MaxSteps)
		return
	}
	if workflow.Arguments == nil { // no template could refer to a request's arguments
		workflow.Arguments = []ArgumentRule{}
	}
	v.rejectJobSettings(workflow)
	for index, step := range workflow.Steps {
		key := formatStepKey(index)
		v.validateStepName(key+".name", step.Name, workflow.Steps[:index])
		v.validateStepDependencies(workflow.Steps, index)
		for i, template := range step.Argument {
			v.validateStepTemplate(key+".argument."+strconv.Itoa(i), template, workflow.Arguments)
		}
	}
}

func formatStepKey(index int) string { return "steps." + strconv.Itoa(index) }

// rejectJobSettings rejects the settings that apply only to a job that a worker runs. It compares values,
// because a published definition has every key.
func (v *validator) rejectJobSettings(workflow *Definition) {
	defaults := newDefaultPolicy()
	for _, setting := range []struct {
		key   string
		isSet bool
	}{
		{"remote", workflow.Remote},
		{"resident", workflow.Resident != nil},
		{"bundle", workflow.Bundle != nil},
		{"files", workflow.Files != nil},
		{"runtime", workflow.Runtime != defaultRuntime},
		{"retryCount", workflow.RetryCount != defaults.RetryCount},
		{"retryDelaySeconds", workflow.RetryDelaySeconds != defaults.RetryDelaySeconds},
		{"retryLogic", !strings.EqualFold(workflow.RetryLogic, defaults.RetryLogic)},
		{"maxRetryDelaySeconds", workflow.MaxRetryDelaySeconds != defaults.MaxRetryDelaySeconds},
		{"terminalExitCodes", len(workflow.TerminalExitCodes) > 0},
		{"lostRetryCount", workflow.LostRetryCount != defaults.LostRetryCount},
		{"responseTimeoutSeconds", workflow.ResponseTimeoutSeconds != defaults.ResponseTimeoutSeconds},
		{"outputLimit", workflow.OutputLimit != defaults.OutputLimit},
		{"prefetch", workflow.Prefetch > 1},
	} {
		if setting.isSet {
			v.fail(setting.key, hasNoEffectOnWorkflow)
		}
	}
}

// validateStepName requires a unique directory name, also on a case-insensitive file system: a step's
// output files reach its dependents in a directory of that name.
func (v *validator) validateStepName(key, name string, earlierSteps []Step) {
	switch {
	case name == "":
		v.fail(key, "is missing; name the step")
	case !isValidName(name) || name == "." || name == ".." || strings.ContainsAny(name, `/\`):
		v.fail(key, `is %.200q, but must be a directory name: at most %d bytes, with no slash, backslash or control character, and not "." or ".."`, name, maxNameBytes)
	case slices.ContainsFunc(earlierSteps, func(step Step) bool { return strings.EqualFold(step.Name, name) }):
		v.fail(key, "%q is the name of an earlier step, ignoring case; rename one of the two", name)
	}
}

// validateStepDependencies validates dependsOn and runIf of steps[index].
func (v *validator) validateStepDependencies(steps []Step, index int) {
	step, key := steps[index], formatStepKey(index)
	names := make([]string, len(steps))
	for i := range steps {
		names[i] = steps[i].Name
	}
	for i, name := range step.DependsOn {
		dependencyKey := key + ".dependsOn." + strconv.Itoa(i)
		switch dependencyIndex := slices.Index(names, name); {
		case dependencyIndex < 0:
			v.fail(dependencyKey, "unknown step %q; %s", name, suggest.FormatSuggestion(name, names))
		case dependencyIndex == index:
			v.fail(dependencyKey, "%q is this step; name an earlier one", name)
		case dependencyIndex > index:
			v.fail(dependencyKey, "%q is a later step; move it before %q", name, step.Name)
		case slices.Index(step.DependsOn, name) < i:
			v.fail(dependencyKey, "%q is listed twice; remove one of the two", name)
		}
		if v.err != nil {
			return
		}
	}
	switch runIf := cmp.Or(step.RunIf, ticket.RunIfSuccess); {
	case !slices.Contains(ticket.RunIfValues, runIf):
		v.fail(key+".runIf", "is %q, but must be one of %q", runIf, ticket.RunIfValues)
	case step.RunIf != "" && len(step.DependsOn) == 0:
		v.fail(key+".runIf", "%q has no effect without dependsOn; name the steps that it refers to, or remove it", runIf)
	}
}

// validateStepTemplate requires that each placeholder of template is closed and names one of rules.
func (v *validator) validateStepTemplate(key, template string, rules []ArgumentRule) {
	v.validateNoNUL(key, template)
	for _, match := range stepPlaceholderPattern().FindAllStringSubmatch(template, -1) {
		prefix, name, isClosed := match[1], match[2], match[3] != ""
		switch isRule := findRuleIndex(rules, name) >= 0; {
		case v.err != nil:
			return
		case prefix != "":
		case isClosed && !isRule:
			v.fail(key, "{%s} matches no rule in arguments; %s", name, suggestArgument(name, rules))
		case !isClosed && isRule:
			v.fail(key, "{%s has no closing brace; write {%s}", name, name)
		}
	}
}
