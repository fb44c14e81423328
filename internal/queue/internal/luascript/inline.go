package luascript

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// inlineFunction is a function whose body is "return expression".
type inlineFunction struct {
	parameters []string
	expression string
}

// parseInlineFunction parses a definition from its parameter list on. The body must be one return
// statement that uses each parameter exactly once, so that every argument is still evaluated once.
func parseInlineFunction(definition string) (inlineFunction, error) {
	parameters, body := cutArguments(definition)
	body = strings.TrimSuffix(strings.TrimSpace(body), "end")
	expression, found := strings.CutPrefix(body, "return ")
	if !found {
		return inlineFunction{}, errors.New("cannot inline a function unless its body is one return statement")
	}
	for _, parameter := range parameters {
		if count := countToken(expression, parameter); count != 1 {
			return inlineFunction{}, fmt.Errorf("cannot inline the function: it uses %s %d times, expected 1", parameter, count)
		}
	}
	return inlineFunction{parameters: parameters, expression: strings.TrimSpace(expression)}, nil
}

// substitute returns the expression with arguments in place of the parameters, all in parentheses.
func (f inlineFunction) substitute(arguments []string) string {
	var result strings.Builder
	for token := range scanTokens(f.expression) {
		if index := slices.Index(f.parameters, token); index >= 0 {
			token = "(" + arguments[index] + ")"
		}
		result.WriteString(token)
	}
	return "(" + result.String() + ")"
}

// cutArguments splits off the parenthesized list at the start of source, and returns its elements.
func cutArguments(source string) (arguments []string, rest string) {
	start, offset, depth := len("("), 0, 0
	for token := range scanTokens(source) {
		switch token {
		case "(", "{", "[":
			depth++
		case ")", "}", "]":
			depth--
		}
		if depth == 0 || (depth == 1 && token == ",") {
			if argument := strings.TrimSpace(source[start:offset]); argument != "" {
				arguments = append(arguments, argument)
			}
			start = offset + len(token)
		}
		offset += len(token)
		if depth == 0 {
			break
		}
	}
	return arguments, source[offset:]
}

func countToken(source, target string) int {
	count := 0
	for token := range scanTokens(source) {
		if token == target {
			count++
		}
	}
	return count
}
