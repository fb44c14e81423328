package configfile

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

// document is the JSON text of one source, such as a file or an environment variable.
type document struct {
	name string
	text []byte
	// standardJSON is text with spaces in place of comments and trailing commas, so both have the same offsets.
	standardJSON   []byte
	positionFormat positionFormat
}

// positionFormat selects the parts of a position that are meaningful in a document's source.
type positionFormat int

const (
	lineAndColumn positionFormat = iota
	lineOnly
	nameOnly
)

// newError returns an error that prefixes message with the position of the byte at offset.
func (d *document) newError(offset int, message string) error {
	prefix := d.text[:min(offset, len(d.text))]
	lineStart := bytes.LastIndexByte(prefix, '\n') + 1
	line := 1 + bytes.Count(prefix, []byte("\n"))
	column := 1 + utf8.RuneCount(prefix[lineStart:])
	switch d.positionFormat {
	case lineAndColumn:
		return fmt.Errorf("%s:%d:%d: %s", d.name, line, column, message)
	case lineOnly:
		return fmt.Errorf("%s:%d: %s", d.name, line, message)
	default:
		return fmt.Errorf("%s: %s", d.name, message)
	}
}

func newEmptyFileError(name string) error {
	return fmt.Errorf("%s: the file is empty; write at least {}", name)
}
