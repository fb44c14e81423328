package worklist

import (
	"strings"
	"unicode/utf8"
)

// MatchGlob reports whether name matches pattern, in which * matches any sequence of characters and ? any one.
// Unlike in path.Match, no other character is special, and no pattern is malformed.
func MatchGlob(pattern, name string) bool {
	// After a mismatch, the last * consumes one more character, and matching resumes from these suffixes.
	var backtrackPattern, backtrackName string
	canBacktrack := false
	for name != "" {
		_, runeSize := utf8.DecodeRuneInString(name)
		switch {
		case pattern != "" && pattern[0] == '*':
			pattern = pattern[1:]
			backtrackPattern, backtrackName = pattern, name
			canBacktrack = true
		case pattern != "" && pattern[0] == '?':
			pattern, name = pattern[1:], name[runeSize:]
		case len(pattern) >= runeSize && pattern[:runeSize] == name[:runeSize]:
			pattern, name = pattern[runeSize:], name[runeSize:]
		case canBacktrack:
			_, runeSize = utf8.DecodeRuneInString(backtrackName)
			backtrackName = backtrackName[runeSize:]
			pattern, name = backtrackPattern, backtrackName
		default:
			return false
		}
	}
	return strings.TrimLeft(pattern, "*") == ""
}
