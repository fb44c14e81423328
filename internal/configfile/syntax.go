package configfile

import (
	"bytes"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

// The messages of JSON syntax errors.
const (
	hintInvalidString  = `this string is not valid JSON; close it on the same line, and write a backslash as \\`
	hintInvalidLiteral = "this is not a JSON value; put text and keys in straight double quotes, and write numbers as 1.5"
	hintUnexpectedEOF  = "the text ends too early; close every quote, bracket and comment"
	hintMissingColon   = "a colon is missing; write one after the key"
	hintMissingComma   = "a comma or a closing bracket is missing; add it before this point"
	hintTrailingData   = "there is more after the last closing bracket; remove it, or check the brackets"
	hintInvalidJSON    = "this is not valid JSON; use straight double quotes, one comma between values and // for comments"
)

const (
	whitespace = " \t\r\n"
	// literalCharacters are those that hujson reads as one number, boolean or null.
	literalCharacters = "+-.0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	// unicodeLineSeparators are invalid in a line comment.
	unicodeLineSeparators = "\u2028\u2029"
)

// syntaxError is the byte offset of invalid JSON, and a hint that does not quote it.
type syntaxError struct {
	offset int
	hint   string
}

// findSyntaxError returns the first syntax error in text, or nil. It accepts the same grammar as hujson.
func findSyntaxError(text []byte) *syntaxError {
	s := syntaxScanner{text: text}
	s.scanValue()
	if len(s.remaining()) > 0 {
		s.fail(hintTrailingData)
	}
	return s.err
}

// syntaxScanner is a recursive descent scanner that records only the first error.
type syntaxScanner struct {
	text   []byte
	offset int
	err    *syntaxError
}

// fail records an error at the current offset and skips the remaining text, which ends the scan.
func (s *syntaxScanner) fail(hint string) {
	if s.err != nil {
		return
	}
	if len(s.remaining()) == 0 {
		hint = hintUnexpectedEOF
	}
	s.err = &syntaxError{offset: s.offset, hint: hint}
	s.offset = len(s.text)
}

func (s *syntaxScanner) remaining() []byte { return s.text[s.offset:] }

func (s *syntaxScanner) hasPrefix(prefix string) bool {
	return bytes.HasPrefix(s.remaining(), []byte(prefix))
}

// countLeading returns the length of the longest prefix of the remaining text that consists of characters.
func (s *syntaxScanner) countLeading(characters string) int {
	return len(s.remaining()) - len(bytes.TrimLeft(s.remaining(), characters))
}

// scanSeparator consumes separator, or fails with hint.
func (s *syntaxScanner) scanSeparator(separator, hint string) {
	if s.hasPrefix(separator) {
		s.offset += len(separator)
	} else {
		s.fail(hint)
	}
}

// scanValue consumes a value with the whitespace and comments around it.
func (s *syntaxScanner) scanValue() {
	s.skipWhitespaceAndComments()
	switch {
	case s.hasPrefix("{"):
		s.scanComposite("}", s.scanMember)
	case s.hasPrefix("["):
		s.scanComposite("]", s.scanValue)
	case s.hasPrefix(`"`):
		s.scanString()
	case s.countLeading(literalCharacters) > 0:
		s.scanLiteral(s.countLeading(literalCharacters), hintInvalidLiteral)
	default:
		s.fail(hintInvalidJSON)
	}
	s.skipWhitespaceAndComments()
}

// scanComposite consumes an object or an array, and calls scanItem for each member or element.
func (s *syntaxScanner) scanComposite(closingBracket string, scanItem func()) {
	s.offset++ // the opening bracket
	for s.err == nil {
		s.skipWhitespaceAndComments()
		if s.hasPrefix(closingBracket) {
			s.offset++
			return
		}
		scanItem()
		if !s.hasPrefix(closingBracket) {
			s.scanSeparator(",", hintMissingComma)
		}
	}
}

func (s *syntaxScanner) scanMember() {
	keyOffset := s.offset
	isString := s.hasPrefix(`"`)
	s.scanValue()
	if s.err == nil && !isString {
		s.offset = keyOffset
		s.fail(hintInvalidJSON)
	}
	s.scanSeparator(":", hintMissingColon)
	s.scanValue()
}

func (s *syntaxScanner) scanString() {
	text := s.remaining()
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++ // the escaped character
		case '"':
			s.scanLiteral(i+1, hintInvalidString)
			return
		}
	}
	s.offset = len(s.text)
	s.fail(hintUnexpectedEOF)
}

// scanLiteral consumes length bytes if they are a valid literal, or fails with hint.
func (s *syntaxScanner) scanLiteral(length int, hint string) {
	if hujson.Literal(s.remaining()[:length]).IsValid() {
		s.offset += length
	} else {
		s.fail(hint)
	}
}

func (s *syntaxScanner) skipWhitespaceAndComments() {
	for {
		s.offset += s.countLeading(whitespace)
		switch {
		case s.hasPrefix("//"):
			s.scanComment("//", "\n", unicodeLineSeparators)
		case s.hasPrefix("/*"):
			s.scanComment("/*", "*/", "")
		default:
			return
		}
	}
}

// scanComment consumes a comment from opening to closing, which must contain none of invalidCharacters.
func (s *syntaxScanner) scanComment(opening, closing, invalidCharacters string) {
	body, _, isClosed := bytes.Cut(s.remaining()[len(opening):], []byte(closing))
	invalidIndex := bytes.IndexAny(body, invalidCharacters)
	switch {
	case !isClosed:
		s.fail(hintUnexpectedEOF)
	case !utf8.Valid(body):
		s.fail(hintInvalidJSON)
	case invalidIndex >= 0:
		s.offset += len(opening) + invalidIndex
		s.fail(hintInvalidJSON)
	default:
		s.offset += len(opening) + len(body) + len(closing)
	}
}
