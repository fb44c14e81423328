package worklist

import (
	"fmt"
	"slices"
)

// preventCodeInjection rejects a task whose requests could supply code to an interpreter. It returns the task's args,
// with "--" inserted where a request could otherwise add flags.
func (v *validator) preventCodeInjection(entry *taskEntry) []string {
	call := analyzeCommand(entry.ExecFile, entry.Args, 0)
	rules := entry.Arguments
	acceptsArguments := rules == nil || len(rules) > 0
	hasPlaceholderInCode := slices.ContainsFunc(call.inlineCode, func(code string) bool { return containsPlaceholder(code, rules) })
	wrapperHint := ""
	if call.assumedWrapper != "" {
		wrapperHint = fmt.Sprintf("; if %s does not run %s, move the command into a script", call.assumedWrapper, call.interpreterName)
	}
	switch {
	case hasPlaceholderInCode, call.source == sourceCodeArgument && len(rules) > 0:
		v.fail("args", `a request's argument would become part of the code that %s runs; `+
			`pass it after the code, as in sh's ["-c", "echo \"$1\"", "sh", "{name}"]%s`, call.interpreterName, wrapperHint)
	case call.source == sourceStdin, call.source == sourceScriptArgument && rules != nil && !alwaysHasArgument(rules):
		v.fail("args", "%s would run a request's input as code; name a script in args%s", call.interpreterName, wrapperHint)
	case call.source != sourceFixed && rules == nil:
		v.fail("execFile", "%s would run whatever a request sends, like a remote shell; "+
			"name a script in args, or limit the request with arguments%s", call.interpreterName, wrapperHint)
	case call.terminatorIndex > 0 && acceptsArguments:
		// Without the terminator, a request could add a second -e to `perl -e CODE`.
		return slices.Insert(slices.Clone(entry.Args), call.terminatorIndex, flagTerminator)
	}
	return entry.Args
}

// alwaysHasArgument reports whether every request that satisfies rules passes at least one argument to the program.
func alwaysHasArgument(rules []ArgumentRule) bool {
	return len(rules) > 0 && (!rules[0].Repeat || rules[0].Default != nil)
}
