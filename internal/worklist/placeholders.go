package worklist

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"

	"workaholic/internal/suggest"
)

// placeholderPattern matches {name}, except in a shell's ${name} and curl's %{name}.
var placeholderPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([$%]?)\{([\pL_][\pL\d_-]*)\}`) })

// ListPlaceholderWarnings returns a message for each {name} in Args that is never replaced and is probably a mistake:
// it resembles the name of a rule, or it is outside inline code while a named rule has no placeholder.
func (t *Task) ListPlaceholderWarnings() []string {
	var names, warnings []string
	hasUnreferencedRule := false
	for index, rule := range t.Arguments {
		if rule.Name != "" {
			names = append(names, rule.Name)
			isReferenced := slices.ContainsFunc(t.Args, func(arg string) bool { return containsPlaceholder(arg, t.Arguments[index:index+1]) })
			hasUnreferencedRule = hasUnreferencedRule || !isReferenced
		}
	}
	names = append(names, slices.Sorted(maps.Keys(t.getPathPlaceholders(JobPaths{})))...)
	inlineCode := analyzeCommand(t.ExecFile, t.Args, 0).inlineCode
	for _, arg := range t.Args {
		for _, match := range placeholderPattern().FindAllStringSubmatch(arg, -1) {
			prefix, name := match[1], match[2]
			var remedy string
			switch {
			case prefix != "" || slices.Contains(names, name):
				continue
			case name == messageFilePlaceholder:
				remedy = `set "messageFile": true`
			case isDirectoryPlaceholder(name):
				remedy = `set "files": true`
			case suggest.FindClosest(name, names) != "", hasUnreferencedRule && !slices.Contains(inlineCode, arg):
				remedy = suggest.FormatSuggestion(name, names)
			default:
				continue
			}
			warnings = append(warnings, fmt.Sprintf("{%s} in args matches no rule in arguments, so it is passed literally; %s", name, remedy))
		}
	}
	return warnings
}
