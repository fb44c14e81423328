package worklist

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ArgumentRule constrains one argument of a request.
type ArgumentRule struct {
	Name    string   `json:"name,omitzero"`
	Pattern string   `json:"pattern,omitzero"` // must match the whole value
	Enum    []string `json:"enum,omitzero"`
	Default *string  `json:"default,omitzero"`
	Repeat  bool     `json:"repeat,omitzero"` // applies to all remaining arguments, of which there may be none
}

// ValidateArguments checks a request's arguments against the rules. Its errors never quote an argument.
func (d *Definition) ValidateArguments(arguments []string) error {
	if d.Arguments == nil {
		return nil
	}
	countErr := d.validateArgumentCount(len(arguments))
	if countErr != nil && len(arguments) > len(d.Arguments) {
		return countErr
	}
	for i, value := range arguments {
		if err := d.ValidateArgument(i, value); err != nil {
			return err
		}
	}
	return countErr
}

// ValidateArgument checks the argument at index against its rule, if it has one.
func (d *Definition) ValidateArgument(index int, value string) error {
	rules := d.Arguments
	if index >= len(rules) && !endsWithRepeat(rules) {
		return nil
	}
	rule := &rules[min(index, len(rules)-1)]
	if err := rule.validateValue(value); err != nil {
		return fmt.Errorf("%s %w", rule.formatLabel(index), err)
	}
	return nil
}

func (d *Definition) validateArgumentCount(count int) error {
	rules := d.Arguments
	if rules != nil && count > len(rules) && !endsWithRepeat(rules) {
		return fmt.Errorf("too many arguments: the task takes %d and got %d", len(rules), count)
	}
	if count < len(rules) && rules[count].IsRequired() { // no required rule follows an optional one
		return fmt.Errorf("%s is missing", rules[count].formatLabel(count))
	}
	return nil
}

func endsWithRepeat(rules []ArgumentRule) bool {
	return len(rules) > 0 && rules[len(rules)-1].Repeat
}

// findRuleIndex returns the index of the first rule called name, or -1. An empty name matches no rule.
func findRuleIndex(rules []ArgumentRule, name string) int {
	return slices.IndexFunc(rules, func(rule ArgumentRule) bool { return name != "" && rule.Name == name })
}

// IsRequired reports whether a request must have the argument.
func (r *ArgumentRule) IsRequired() bool {
	return r.Default == nil && !r.Repeat
}

// formatLabel identifies the argument at index in an error message.
func (r *ArgumentRule) formatLabel(index int) string {
	if r.Name == "" {
		return fmt.Sprintf("argument %d", index+1)
	}
	return fmt.Sprintf("argument %d (%s)", index+1, r.Name)
}

func (r *ArgumentRule) validateValue(value string) error {
	switch {
	case r.Enum != nil && !slices.Contains(r.Enum, value):
		return fmt.Errorf("must be one of %q", r.Enum)
	case r.Pattern != "" && !matchPattern(r.Pattern, value):
		return fmt.Errorf("must match the pattern %s", r.Pattern)
	case r.Enum == nil && r.Pattern == "" && strings.HasPrefix(value, "-"):
		return errors.New(`must not start with "-"`)
	}
	return nil
}

func (v *validator) validateRules(rules []ArgumentRule) {
	for i, rule := range rules {
		key := "arguments." + strconv.Itoa(i)
		v.validateRule(key, &rule)
		switch {
		case rule.Name != "" && findRuleIndex(rules, rule.Name) != i:
			v.fail(key+".name", "is used twice; rename one of the two")
		case rule.Repeat && i != len(rules)-1:
			v.fail(key+".repeat", "only the last rule can repeat; move it to the end")
		case rule.IsRequired() && i > 0 && !rules[i-1].IsRequired():
			v.fail(key, "follows a rule with a default; give it one too, or move it before that rule")
		}
	}
}

func (v *validator) validateRule(key string, rule *ArgumentRule) {
	if strings.ContainsAny(rule.Name, "{}") || rule.Name == messageFilePlaceholder {
		v.fail(key+".name", "cannot contain braces or be %s; rename it", messageFilePlaceholder)
	}
	if rule.Enum != nil && len(rule.Enum) == 0 {
		v.fail(key+".enum", "is empty, so no value is valid; list the values, or remove the key")
	}
	if rule.Pattern != "" {
		if _, err := compileAnchored(rule.Pattern); err != nil {
			v.fail(key+".pattern", "%v; write it in RE2 syntax, which has no look-around or back-references", err)
		}
	}
	if rule.Default == nil {
		return
	}
	v.validateNoNUL(key+".default", *rule.Default)
	if err := rule.validateValue(*rule.Default); err != nil {
		v.fail(key+".default", "%v, as the rule requires of a request", err)
	}
}
