package luascript

import (
	"fmt"
	"strconv"
	"strings"
)

// functionTable is the Lua variable that holds the library functions, by index.
const functionTable = "F"

// expander replaces the names that libraries define.
type expander struct {
	inlineFunctions map[string]inlineFunction
	functions       map[string]chunk  // from the parameter list on
	replacements    map[string]string // a constant's value, or a reachable function's entry in functionTable
}

func newExpander() *expander {
	return &expander{inlineFunctions: map[string]inlineFunction{}, functions: map[string]chunk{}, replacements: map[string]string{}}
}

// addDefinition records statement if it defines a function or literal constants, and reports whether it does.
func (e *expander) addDefinition(statement chunk, inlineFunctions bool) (isDefinition bool, err error) {
	definition, isFunction := strings.CutPrefix(statement.source, "local function ")
	if !isFunction {
		return e.addConstants(statement.source), nil
	}
	var name string
	name, statement.source = cutToken(definition)
	if inlineFunctions {
		e.inlineFunctions[name], err = parseInlineFunction(statement.source)
	} else {
		e.functions[name] = statement
	}
	return true, err
}

// addConstants records a statement such as "local A, B = 'a', 2 * 8", and reports whether it is one.
func (e *expander) addConstants(statement string) bool {
	declaration, isLocal := strings.CutPrefix(statement, "local ")
	nameList, valueList, _ := strings.Cut(declaration, " = ")
	if !isLocal || nameList != strings.ToUpper(nameList) {
		return false
	}
	var literals strings.Builder
	for token := range scanTokens(valueList) {
		if isComment(token) {
			continue
		}
		if !strings.ContainsAny(token[:1], `0123456789'" ,*^+-`) {
			return false
		}
		literals.WriteString(token)
	}
	names := strings.Split(nameList, ", ")
	values, _ := cutArguments("(" + literals.String() + ")")
	if len(values) != len(names) {
		return false
	}
	for i, name := range names {
		e.replacements[name] = "(" + values[i] + ")"
	}
	return true
}

// numberReachableFunctions gives an index, from 1, to each function that code can reach, and returns them in that order.
func (e *expander) numberReachableFunctions(code []chunk) []chunk {
	var reachable []chunk
	visit := func(source string) {
		for token := range scanTokens(source) {
			if !isWordByte(token[0]) {
				continue
			}
			if function, isFunction := e.functions[token]; isFunction && e.replacements[token] == "" {
				reachable = append(reachable, function)
				e.replacements[token] = functionTable + "[" + strconv.Itoa(len(reachable)) + "]"
			}
		}
	}
	for _, c := range code {
		visit(c.source)
	}
	for visitedCount := 0; visitedCount != len(reachable); visitedCount++ { // visit appends to it
		visit(reachable[visitedCount].source)
	}
	return reachable
}

// isDefined reports whether source begins with the name of a reachable function or a constant.
func (e *expander) isDefined(source string) bool {
	if source == "" {
		return false
	}
	name, _ := cutToken(source)
	return e.replacements[name] != ""
}

// writeExpanded writes source to script without comments and indentation, and with the libraries' names replaced.
// It keeps the line breaks.
func (e *expander) writeExpanded(script *strings.Builder, source string) error {
	previousToken := ""
	for source != "" {
		token, rest := cutToken(source)
		isField := previousToken == "." || previousToken == ":" || strings.HasPrefix(rest, " = ")
		previousToken = token
		source = rest
		var function inlineFunction
		isInlinable, replacement := false, ""
		if isWordByte(token[0]) {
			function, isInlinable = e.inlineFunctions[token]
			replacement = e.replacements[token]
		}
		switch {
		case token == "\n":
			script.WriteByte('\n')
			source = strings.TrimLeft(source, " ")
		case token == "{" && strings.HasPrefix(rest, "}"):
			script.WriteString("{nil,nil") // most tables here get one or two elements, and growing one costs a rehash
		case isComment(token):
			script.WriteString(" " + strings.Repeat("\n", strings.Count(token, "\n")))
		case token == "local" && e.isDefined(strings.TrimPrefix(strings.TrimPrefix(rest, " "), "function ")):
			return fmt.Errorf("a local shadows a library's name: local%.30s", rest)
		case isField || (!isInlinable && replacement == ""):
			script.WriteString(token)
		case !isInlinable:
			script.WriteString(replacement)
		case !strings.HasPrefix(rest, "("):
			return fmt.Errorf("%s is inlined, so it can only be called", token)
		default:
			var arguments []string
			arguments, source = cutArguments(rest)
			if len(arguments) != len(function.parameters) {
				return fmt.Errorf("%s is called with %d arguments, expected %d", token, len(arguments), len(function.parameters))
			}
			// An argument can contain another call.
			if err := e.writeExpanded(script, function.substitute(arguments)); err != nil {
				return err
			}
		}
	}
	return nil
}
