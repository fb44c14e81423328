package configfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"encoding/json/jsontext"

	"go.yaml.in/yaml/v3"
)

// Aliases can expand a small file without limit, so its JSON form is limited to
// baseExpandedBytes plus maxExpansionFactor times the size of the file.
const (
	baseExpandedBytes  = 1 << 16
	maxExpansionFactor = 8
)

const yamlNullTag = "!!null"

// ParseYAML parses the text of a YAML file, which must contain one document. Errors start with name.
func ParseYAML(name string, text []byte) (Node, error) {
	var root, secondDocument yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&root)
	if errors.Is(err, io.EOF) {
		return Node{}, newEmptyFileError(name)
	}
	if err != nil {
		// The library's syntax errors have no type, and their text can quote a value, so only the line number is used.
		line := 1
		_, _ = fmt.Sscanf(err.Error(), "yaml: line %d", &line)
		return Node{}, fmt.Errorf("%s:%d: this is not valid YAML; indent with spaces, and quote values that contain punctuation", name, line)
	}
	err = decoder.Decode(&secondDocument)
	if err == nil && secondDocument.Content[0].Tag != yamlNullTag {
		return Node{}, fmt.Errorf("%s:%d: a second YAML document starts here; keep only one", name, secondDocument.Line)
	}
	writer := jsonWriter{line: 1, maxBytes: baseExpandedBytes + maxExpansionFactor*len(text)}
	writer.writeNode(root.Content[0])
	if len(writer.text) > writer.maxBytes {
		return Node{}, fmt.Errorf("%s: its aliases expand too far; write the values out", name)
	}
	return parseDocument(&document{name: name, text: writer.text, positionFormat: lineOnly})
}

// jsonWriter converts YAML to JSON with every value on its original line. Scalars become strings,
// so a password such as 0123 is preserved; Decode parses numbers and booleans from strings.
type jsonWriter struct {
	text     []byte
	line     int // the line number at the end of text
	maxBytes int // writing stops once text is longer
}

func (w *jsonWriter) writeNode(node *yaml.Node) {
	if len(w.text) > w.maxBytes {
		return
	}
	for w.line < node.Line {
		w.text = append(w.text, '\n')
		w.line++
	}
	switch {
	case node.Kind == yaml.AliasNode:
		w.writeNode(node.Alias)
	case node.Kind == yaml.MappingNode:
		w.writeComposite('{', node.Content, ":,", '}')
	case node.Kind == yaml.SequenceNode:
		w.writeComposite('[', node.Content, ",", ']')
	case node.Tag == yamlNullTag:
		w.text = append(w.text, "null"...)
	default:
		w.text, _ = jsontext.AppendQuote(w.text, node.Value) // YAML is valid UTF-8
	}
}

// writeComposite writes nodes between two brackets. After each node it writes the next byte of separators, cyclically.
func (w *jsonWriter) writeComposite(opening byte, nodes []*yaml.Node, separators string, closing byte) {
	w.text = append(w.text, opening)
	for i, node := range nodes {
		w.writeNode(node)
		w.text = append(w.text, separators[i%len(separators)])
	}
	w.text = append(w.text, closing)
}
