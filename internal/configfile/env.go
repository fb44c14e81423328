package configfile

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

const (
	maxEnvValueKiB   = 64
	envKeyCharacters = "-.0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"
	envQuotes        = "\"'`"
)

var (
	errInvalidEnvKey   = errors.New(`write KEY=VALUE with only letters, digits, "_", "." and "-" in KEY, or start a comment with #`)
	errUnclosedQuote   = errors.New(`close the value's quote; in double quotes, write a final backslash as \\ and a quote as \"`)
	errEnvValueTooLong = fmt.Errorf("the value exceeds %d KiB; store it in a file, and set the variable to its path", maxEnvValueKiB)

	// escapeDecoder decodes a double-quoted value in one pass. Any other backslash is literal.
	escapeDecoder = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\"`, `"`, `\$`, `$`, `\\`, `\`)
)

// ReadEnv returns the variables of the env file at path as KEY=VALUE, in file order. It expands no $NAME.
func ReadEnv(path string) ([]string, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	return ParseEnv(path, text)
}

// ParseEnv is like ReadEnv for the output of DecodeText. Its errors start with name and never quote a line.
func ParseEnv(name string, text []byte) ([]string, error) {
	var variables []string
	source := string(text)
	for remaining := source; remaining != ""; {
		// A concatenation of files can have a byte order mark on any line.
		entry := trimIndentation(strings.TrimPrefix(remaining, byteOrderMark))
		if isBlankOrComment(entry) {
			_, remaining, _ = strings.Cut(entry, "\n")
			continue
		}
		variable, rest, err := parseEnvEntry(entry)
		if err != nil {
			lineNumber := 1 + strings.Count(source[:len(source)-len(entry)], "\n")
			return nil, fmt.Errorf("%s:%d: cannot read this line: %w", name, lineNumber, err)
		}
		variables = append(variables, variable)
		remaining = rest
	}
	return variables, nil
}

// parseEnvEntry returns the entry at the start of text as KEY=VALUE, and the lines that follow it.
func parseEnvEntry(text string) (variable, rest string, err error) {
	key, rest, ok := cutEnvKey(text)
	if afterExport, hasExport := strings.CutPrefix(text, "export"); !ok && hasExport {
		key, rest, ok = cutEnvKey(trimIndentation(afterExport))
	}
	if !ok {
		return "", "", errInvalidEnvKey
	}
	value, rest, err := cutEnvValue(rest)
	if len(value) > maxEnvValueKiB<<10 {
		err = errEnvValueTooLong
	}
	return key + "=" + value, rest, err
}

// cutEnvKey returns the key at the start of text, and the text after its separator, which is "=" or ": ".
func cutEnvKey(text string) (key, rest string, ok bool) {
	rest = strings.TrimLeft(text, envKeyCharacters)
	key = text[:len(text)-len(rest)]
	if strings.HasPrefix(rest, ": ") || strings.HasPrefix(rest, ":\t") {
		return key, rest[1:], key != ""
	}
	rest, ok = strings.CutPrefix(trimIndentation(rest), "=")
	return key, rest, ok && key != ""
}

// cutEnvValue returns the decoded value at the start of text, and the lines that follow it.
func cutEnvValue(text string) (value, rest string, err error) {
	if quoted := trimIndentation(text); quoted != "" && strings.IndexByte(envQuotes, quoted[0]) >= 0 {
		closingIndex, err := findClosingQuote(quoted)
		if err != nil {
			return "", "", err
		}
		if closingIndex > 0 {
			value = quoted[1:closingIndex]
			if quoted[0] == '"' {
				value = escapeDecoder.Replace(value)
			}
			_, rest, _ = strings.Cut(quoted[closingIndex:], "\n")
			return value, rest, nil
		}
	}
	line, rest, _ := strings.Cut(text, "\n")
	return strings.TrimSpace(trimInlineComment(line)), rest, nil
}

// findClosingQuote returns the index of the quote that closes text[0]. It returns -1 if only a part of a
// one-line value is quoted, as in `"my program" --flag`.
func findClosingQuote(text string) (int, error) {
	firstIndex := findNextQuote(text, 1)
	if firstIndex < 0 {
		return 0, errUnclosedQuote
	}
	canCloseAtFirst := isBlankOrComment(trimIndentation(text[firstIndex+1:]))
	line, _, _ := strings.Cut(text, "\n")
	if firstIndex > len(line) {
		if !canCloseAtFirst { // it is probably the opening quote of a later entry
			return 0, errUnclosedQuote
		}
		return firstIndex, nil
	}
	// A one-line value may contain its own quote, as in "{"color":"#fff"}".
	for index := firstIndex; index >= 0; index = findNextQuote(line, index+1) {
		if suffix := line[index+1:]; !strings.HasPrefix(suffix, "#") && isBlankOrComment(trimIndentation(suffix)) {
			return index, nil
		}
	}
	if canCloseAtFirst {
		return firstIndex, nil
	}
	return -1, nil
}

// findNextQuote returns the index of the first unescaped occurrence of text[0] at or after startIndex, or -1.
func findNextQuote(text string, startIndex int) int {
	quote := text[0]
	for index := startIndex; index < len(text); index++ {
		if text[index] == quote {
			return index
		}
		if text[index] == '\\' && quote == '"' {
			index++ // the escaped character
		}
	}
	return -1
}

// trimInlineComment truncates line at the first # that follows whitespace.
func trimInlineComment(line string) string {
	followsWhitespace := false
	for index, character := range line {
		if character == '#' && followsWhitespace {
			return line[:index]
		}
		followsWhitespace = unicode.IsSpace(character)
	}
	return line
}

// trimIndentation removes leading whitespace, up to the first newline.
func trimIndentation(text string) string {
	return strings.TrimLeftFunc(text, func(character rune) bool { return character != '\n' && unicode.IsSpace(character) })
}

// isBlankOrComment reports whether the first line of text, which has no indentation, is empty or a comment.
func isBlankOrComment(text string) bool {
	return text == "" || text[0] == '\n' || text[0] == '#'
}
