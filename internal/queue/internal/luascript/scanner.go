package luascript

import (
	"iter"
	"strings"
)

// scanTokens yields the tokens of source. Concatenated, they equal source.
func scanTokens(source string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for source != "" {
			var token string
			token, source = cutToken(source)
			if !yield(token) {
				return
			}
		}
	}
}

// cutToken splits off the first token of source, which must not be empty: a word (identifier, keyword
// or integer), a string literal, a comment, a run of spaces, the operator "..", or any other single byte.
func cutToken(source string) (token, rest string) {
	length := 1
	switch first := source[0]; {
	case isWordByte(first):
		for length < len(source) && isWordByte(source[length]) {
			length++
		}
	case first == '\'' || first == '"':
		length = measureQuotedString(source)
	case first == ' ':
		for length < len(source) && source[length] == ' ' {
			length++
		}
	case first == '[':
		length = max(measureLongBracket(source), 1)
	case first == '-' && strings.HasPrefix(source, "--"):
		length = measureComment(source)
	case first == '.' && strings.HasPrefix(source, ".."):
		length = len("..")
	}
	return source[:length], source[length:]
}

func isWordByte(b byte) bool {
	return b == '_' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}

func measureQuotedString(source string) int {
	quote := source[0]
	for i := 1; i < len(source); i++ {
		switch source[i] {
		case '\\':
			i++
		case quote:
			return i + 1
		}
	}
	return len(source)
}

// measureLongBracket returns the length of the [[text]] or [=[text]=] at the start of source, or 0.
func measureLongBracket(source string) int {
	afterBracket, found := strings.CutPrefix(source, "[")
	afterLevel := strings.TrimLeft(afterBracket, "=")
	if !found || !strings.HasPrefix(afterLevel, "[") {
		return 0
	}
	closing := "]" + strings.Repeat("=", len(afterBracket)-len(afterLevel)) + "]"
	_, rest, _ := strings.Cut(source, closing)
	return len(source) - len(rest)
}

// measureComment excludes the newline that ends a line comment.
func measureComment(source string) int {
	if length := measureLongBracket(source[len("--"):]); length > 0 {
		return len("--") + length
	}
	line, _, _ := strings.Cut(source, "\n")
	return len(line)
}

func isComment(token string) bool { return strings.HasPrefix(token, "--") }

// hasCode reports whether source has anything besides comments and white space.
func hasCode(source string) bool {
	for token := range scanTokens(source) {
		if !isComment(token) && strings.TrimSpace(token) != "" {
			return true
		}
	}
	return false
}
