package worklist

import (
	"errors"
	"slices"
	"strings"
)

// BuildArgv validates a request's arguments and returns the program's arguments, without argv[0].
// It replaces the placeholders in Args, and appends the arguments that have no placeholder.
func (t *Task) BuildArgv(arguments []string, paths JobPaths) ([]string, error) {
	if slices.ContainsFunc(arguments, containsNUL) {
		return nil, errors.New("an argument contains a NUL byte, which cannot be passed to a program")
	}
	if err := t.ValidateArguments(arguments); err != nil {
		return nil, err
	}
	pathByName := t.getPathPlaceholders(paths)
	if len(t.Arguments) == 0 && pathByName == nil {
		return slices.Concat(t.Args, arguments), nil
	}
	s := substituter{
		rules:         t.Arguments,
		pathByName:    pathByName,
		values:        t.WithDefaults(arguments),
		isSubstituted: make([]bool, len(t.Arguments)),
	}
	argv := make([]string, 0, len(t.Args)+len(s.values))
	for _, template := range t.Args {
		argv = s.appendExpanded(argv, template)
	}
	lastRuleIndex := len(t.Arguments) - 1
	for i, value := range s.values {
		if lastRuleIndex < 0 || !s.isSubstituted[min(i, lastRuleIndex)] {
			argv = append(argv, value)
		}
	}
	return argv, nil
}

// WithDefaults returns arguments followed by the defaults of the arguments that the request omitted.
func (d *Definition) WithDefaults(arguments []string) []string {
	values := slices.Clip(arguments)
	for len(values) < len(d.Arguments) && d.Arguments[len(values)].Default != nil {
		values = append(values, *d.Arguments[len(values)].Default)
	}
	return values
}

// substituter replaces the placeholders in a task's Args, or in a step's Argument, with the values of one request.
type substituter struct {
	rules         []ArgumentRule
	pathByName    map[string]string
	values        []string
	isSubstituted []bool // by rule index: true if Args has a placeholder for the rule
}

// markOnly is the repetition with which expand marks rules as substituted and reads no value.
const markOnly = -1

// appendExpanded appends the expansion of template to argv. If template has the placeholder of the repeating rule,
// it appends one expansion for each value of that rule.
func (s *substituter) appendExpanded(argv []string, template string) []string {
	lastRuleIndex := len(s.rules) - 1
	if !isRepeatedTemplate(template, s.rules) {
		return append(argv, s.expand(template, 0))
	}
	s.expand(template, markOnly) // its other placeholders count as substituted even if there is no value to repeat
	for repetition := range len(s.values) - lastRuleIndex {
		argv = append(argv, s.expand(template, repetition))
	}
	return argv
}

// expand replaces the placeholders in template. repetition is the index among the values of the repeating rule.
func (s *substituter) expand(template string, repetition int) string {
	return replacePlaceholders(template, func(name string) (string, bool) {
		index := findRuleIndex(s.rules, name)
		if index < 0 {
			path, isEnabled := s.pathByName[name]
			return path, isEnabled
		}
		s.isSubstituted[index] = true
		if repetition == markOnly {
			return "", true
		}
		if s.rules[index].Repeat {
			index += repetition
		}
		return s.values[index], true
	})
}

// isRepeatedTemplate reports whether template contains the placeholder of the repeating rule.
func isRepeatedTemplate(template string, rules []ArgumentRule) bool {
	return endsWithRepeat(rules) && containsPlaceholder(template, rules[len(rules)-1:])
}

// containsPlaceholder reports whether template contains the {name} of any of rules.
func containsPlaceholder(template string, rules []ArgumentRule) bool {
	return slices.ContainsFunc(rules, func(rule ArgumentRule) bool {
		return rule.Name != "" && strings.Contains(template, "{"+rule.Name+"}")
	})
}

// replacePlaceholders replaces each {name} for which lookupValue returns true. It makes a single pass,
// so braces in a value are never expanded.
func replacePlaceholders(template string, lookupValue func(name string) (string, bool)) string {
	var result strings.Builder
	for {
		end := strings.IndexByte(template, '}')
		if end < 0 {
			return result.String() + template
		}
		segment := template[:end+1]
		if start := strings.LastIndexByte(segment, '{'); start >= 0 {
			if value, ok := lookupValue(segment[start+1 : end]); ok {
				segment = segment[:start] + value
			}
		}
		result.WriteString(segment)
		template = template[end+1:]
	}
}
