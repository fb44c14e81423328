package worklist

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"workaholic/internal/configfile"
)

// payloadPlaceholderPattern matches {path} in a template of Hook.Argument.
var payloadPlaceholderPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{([^{}\s]+)\}`) })

// ElementKey is the key of a path that stands for one element of an array: the first for which Hook.Match holds.
const ElementKey = "*"

// Hook selects the webhook deliveries that start a task, and takes its arguments from their payload.
type Hook struct {
	Events   []string         `json:"events,omitzero"`   // the sender's names; nil for all
	Match    map[string]Globs `json:"match,omitzero"`    // by path; all must match
	Argument []string         `json:"argument,omitzero"` // templates over paths
}

// Globs match a value if any of them does. In JSON, a single one can be a string.
type Globs []string

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (g *Globs) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	return configfile.DecodeOneOrMany(decoder, (*[]string)(g))
}

// LookupFunc returns the text of the string, number or boolean at a dotted path of a payload.
type LookupFunc func(path string) (value string, err error)

// SplitElementPath returns the parts of path before and after ElementKey, and whether it has that key.
func SplitElementPath(path string) (arrayKeys, elementKeys []string, hasElement bool) {
	keys := strings.Split(path, ".")
	index := slices.Index(keys, ElementKey)
	if index < 0 {
		return keys, nil, false
	}
	return keys[:index], keys[index+1:], true
}

// FindArrayKeys returns the keys of the array to whose elements the hook's paths refer, and whether there is one.
func (h *Hook) FindArrayKeys() (arrayKeys []string, hasArray bool) {
	if paths := h.ListMatchPaths(true); len(paths) > 0 {
		arrayKeys, _, hasArray = SplitElementPath(paths[0])
	}
	return arrayKeys, hasArray
}

// FindUnmetRule returns a description of the first rule without ElementKey that a delivery does not satisfy, or "".
func (h *Hook) FindUnmetRule(event string, lookup LookupFunc) string {
	if h.Events != nil && !slices.Contains(h.Events, event) {
		return fmt.Sprintf("hook.events: the event %q is not one of %q", event, h.Events)
	}
	return h.FindUnmetMatch(h.ListMatchPaths(false), lookup)
}

// ListMatchPaths returns the sorted paths of Match that have ElementKey, or those that do not.
func (h *Hook) ListMatchPaths(withElement bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(h.Match)), func(path string) bool {
		_, _, hasElement := SplitElementPath(path)
		return hasElement != withElement
	})
}

// FindUnmetMatch returns a description of the first of paths whose value matches none of its globs, or "".
func (h *Hook) FindUnmetMatch(paths []string, lookup LookupFunc) string {
	for _, path := range paths {
		value, err := lookup(path)
		if err != nil {
			return fmt.Sprintf("hook.match.%s: %v", path, err)
		}
		if !slices.ContainsFunc(h.Match[path], func(glob string) bool { return MatchGlob(glob, value) }) {
			return fmt.Sprintf("hook.match.%s: %.200q does not match %q", path, value, h.Match[path])
		}
	}
	return ""
}

// BuildArguments expands Argument. A value is never expanded again, and never makes an argument a flag.
func (h *Hook) BuildArguments(lookup LookupFunc) (arguments []string, err error) {
	for index, template := range h.Argument {
		argument := payloadPlaceholderPattern().ReplaceAllStringFunc(template, func(placeholder string) string {
			value, lookupErr := lookup(strings.Trim(placeholder, "{}"))
			err = cmp.Or(err, lookupErr)
			return value
		})
		// If the template itself is a flag, validateHookTemplate has checked that its name is constant.
		if err == nil && strings.HasPrefix(argument, "-") && !strings.HasPrefix(template, "-") {
			err = fmt.Errorf("%s expands to %.200q, which could be taken for a flag", template, argument)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot build hook.argument[%d]: %w", index, err)
		}
		arguments = append(arguments, argument)
	}
	return arguments, nil
}

// ValidateDeliveries returns an error if no delivery could start the task, for lack of arguments.
func (d *Definition) ValidateDeliveries() error {
	if d.Hook != nil && len(d.Hook.Argument) > 0 {
		return nil // checked by validateHook
	}
	if err := d.ValidateArguments(nil); err != nil {
		return fmt.Errorf("no delivery could start this task: %w; add hook.argument to take its arguments from the payload", err)
	}
	return nil
}

func (v *validator) validateHook(definition *Definition) {
	hook := definition.Hook
	if hook.Events != nil && (len(hook.Events) == 0 || slices.Contains(hook.Events, "")) {
		v.fail("hook.events", `must list at least one event, and no empty name; write ["push"], or remove it to accept every event`)
	}
	for _, path := range slices.Sorted(maps.Keys(hook.Match)) {
		v.validatePayloadPath(hook, "hook.match", path)
		if len(hook.Match[path]) == 0 {
			v.fail("hook.match", "%q has no glob, so no delivery would match; add one, or remove it", path)
		}
	}
	v.validateHookArguments(definition)
}

func (v *validator) validateHookArguments(definition *Definition) {
	templates, rules := definition.Hook.Argument, definition.Arguments
	v.validateNoNUL("hook.argument", templates...)
	if len(templates) > 0 && rules == nil {
		v.fail("hook.argument", `needs rules for the payload's values; add "arguments" to the task, as in [{"name": "commit", "pattern": "[0-9a-f]+"}]`)
	} else if len(templates) > len(rules) && !endsWithRepeat(rules) {
		v.fail("hook.argument", "has %d entries, but the task's arguments accept %d", len(templates), len(rules))
	}
	for index := len(templates); index < len(rules); index++ {
		if rules[index].IsRequired() {
			v.fail("hook.argument", "has no entry for the required %s; add one", rules[index].formatLabel(index))
		}
	}
	for index, template := range templates {
		if v.err == nil { // otherwise the template may have no rule
			v.validateHookTemplate(definition.Hook, "hook.argument."+strconv.Itoa(index), template, &rules[min(index, len(rules)-1)])
		}
	}
}

// validateHookTemplate rejects a template in which the payload could name a flag, or which rule cannot accept.
func (v *validator) validateHookTemplate(hook *Hook, key, template string, rule *ArgumentRule) {
	for _, placeholder := range payloadPlaceholderPattern().FindAllStringSubmatch(template, -1) {
		v.validatePayloadPath(hook, key, placeholder[1])
	}
	constants := payloadPlaceholderPattern().Split(template, -1)
	isFlag := strings.HasPrefix(template, "-")
	switch {
	case len(constants) == 1:
		if err := rule.validateValue(template); err != nil {
			v.fail(key, "%v; make it match the task's arguments", err)
		}
	case isFlag && !strings.Contains(constants[0], "="):
		v.fail(key, `%q lets the payload complete a flag's name; write "--name={path}", or move the flag to args`, template)
	case isFlag && rule.Enum == nil && rule.Pattern == "":
		v.fail(key, `%q starts with "-", which its rule in arguments rejects; give the rule a pattern, or move the flag to args`, template)
	case !canSatisfyRule(constants, rule):
		v.fail(key, "no expansion of %q satisfies its rule in arguments; change the template, or the rule's pattern or enum", template)
	}
}

func (v *validator) validatePayloadPath(hook *Hook, key, path string) {
	if slices.Contains(strings.Split(path, "."), "") || strings.ContainsAny(path, "[]") {
		v.fail(key, `has the invalid path %q; join keys and array indexes with dots, as in "commits.0.id"`, path)
	}
	arrayKeys, elementKeys, hasElement := SplitElementPath(path)
	matchedKeys, hasArray := hook.FindArrayKeys()
	if hasElement && (!hasArray || !slices.Equal(arrayKeys, matchedKeys) || slices.Contains(elementKeys, ElementKey)) {
		v.fail(key, `has the invalid path %q; use "*" once in a path, for the same array in all of them, and in at least one path of hook.match`, path)
	}
}
