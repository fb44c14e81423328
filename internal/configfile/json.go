package configfile

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"

	"github.com/tailscale/hujson"
)

// maxBrackets limits the opening brackets in a document, so that the recursive parser cannot overflow the stack.
const maxBrackets = 200_000

// ParseJSON parses the text of a JSON file, which may have comments and trailing commas. Errors start with name.
func ParseJSON(name string, text []byte) (Node, error) {
	return parseDocument(&document{name: name, text: text, positionFormat: lineAndColumn})
}

// ParseInlineJSON parses JSON that does not come from a file, such as the value of an environment variable.
// Errors start with name, and have no line or column.
func ParseInlineJSON(name, text string) (Node, error) {
	return parseDocument(&document{name: name, text: []byte(text), positionFormat: nameOnly})
}

func parseDocument(d *document) (Node, error) {
	if len(bytes.TrimSpace(d.text)) == 0 {
		return Node{}, newEmptyFileError(d.name)
	}
	if bytes.Count(d.text, []byte("["))+bytes.Count(d.text, []byte("{")) > maxBrackets {
		return Node{}, fmt.Errorf("%s: there are more than %d lists and objects; remove some", d.name, maxBrackets)
	}
	// Standardize modifies the parsed buffer, so it is a copy. The newline terminates a comment on the last line.
	text := append(bytes.Clone(d.text), '\n')
	root, err := hujson.Parse(text)
	if err != nil {
		return Node{}, d.newSyntaxError(text)
	}
	root.Standardize()
	d.standardJSON = root.Pack()
	if err := d.validateStandardJSON(); err != nil {
		return Node{}, err
	}
	return Node{document: d, value: &root, offset: root.StartOffset}, nil
}

// newSyntaxError returns the error for text that hujson rejected. The error of hujson is unusable:
// it has no type and no offset, and it quotes the input.
func (d *document) newSyntaxError(text []byte) error {
	if syntaxErr := findSyntaxError(text); syntaxErr != nil {
		return d.newError(syntaxErr.offset, syntaxErr.hint)
	}
	return d.newError(0, hintInvalidJSON)
}

// validateStandardJSON reports what hujson accepts and the JSON decoder rejects, such as a duplicate key.
func (d *document) validateStandardJSON() error {
	_, err := jsontext.NewDecoder(bytes.NewBuffer(d.standardJSON)).ReadValue()
	if err == nil {
		return nil
	}
	syntacticErr, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return fmt.Errorf("cannot read %s: %w", d.name, err)
	}
	message := "this is not valid JSON; check the escapes and the nesting"
	if errors.Is(err, jsontext.ErrDuplicateName) {
		message = fmt.Sprintf("duplicate key %q; remove or rename one of the two", syntacticErr.JSONPointer.LastToken())
	}
	return d.newError(int(syntacticErr.ByteOffset), message)
}
