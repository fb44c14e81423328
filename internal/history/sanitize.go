package history

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"
	"unicode/utf8"
)

// PostgreSQL's text type rejects NUL and invalid UTF-8, and one rejected row would block all others.
// A column therefore holds a sanitized value, and the matching _raw column holds the original bytes
// if they differ.

// maxJSONDepth is a nesting depth well within the stack limit of PostgreSQL's JSON parser.
const maxJSONDepth = 500

// nulEscapeReplacer replaces the JSON escape of NUL. Its first pair skips an escaped backslash,
// which would otherwise be parsed as the start of an escape.
var nulEscapeReplacer = strings.NewReplacer(`\\`, `\\`, `\u0000`, `\ufffd`)

// sanitizeText replaces NUL and invalid UTF-8 with U+FFFD.
func sanitizeText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func sanitizeNullableText(text *string) *string {
	if text == nil {
		return nil
	}
	return new(sanitizeText(*text))
}

// getRawBytes returns the value of the _raw column for text: nil unless sanitizeText modifies text.
func getRawBytes(text string) []byte {
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		return nil
	}
	return []byte(text)
}

// restoreText returns the original value, given a sanitized column and its _raw column.
func restoreText(sanitized string, raw []byte) string {
	if raw != nil {
		return string(raw)
	}
	return sanitized
}

// sanitizeJSON converts valid JSON to a form that every PostgreSQL operator accepts.
// A value nested deeper than maxJSONDepth becomes a JSON string.
func sanitizeJSON(value []byte) []byte {
	if exceedsMaxDepth(value) {
		value, _ = json.Marshal(string(value)) // cannot fail: valid JSON is valid UTF-8
	}
	if bytes.Contains(value, []byte(`\u0000`)) {
		return []byte(nulEscapeReplacer.Replace(string(value)))
	}
	return value
}

func exceedsMaxDepth(value []byte) bool {
	if len(value) <= 2*maxJSONDepth { // each level needs two delimiters
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value))
	for decoder.StackDepth() <= maxJSONDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
