package openapi

import (
	"fmt"
	"net/url"
	"strings"

	"encoding/json/jsontext"
	"encoding/json/v2"
)

// DefaultOrigin is the origin in the curl commands that Page renders.
const DefaultOrigin = "http://localhost:8007"

const jsonMediaType = "application/json"

// formatCommand returns a curl command for op, with the examples of its required parameters and of its body.
func (d document) formatCommand(op operation) (string, error) {
	path, query := op.Path, url.Values{}
	for _, parameter := range op.Parameters {
		switch {
		case !parameter.Required:
		case parameter.Example == nil:
			return "", fmt.Errorf("the required parameter %q of %s has no example; add one to openapi.json", parameter.Name, op.ID)
		case parameter.In == "path":
			path = strings.Replace(path, "{"+parameter.Name+"}", url.PathEscape(formatText(parameter.Example)), 1)
		default:
			query.Set(parameter.Name, formatText(parameter.Example))
		}
	}
	lines := []string{"curl " + quoteShellWord(strings.TrimSuffix(DefaultOrigin+path+"?"+query.Encode(), "?"))}
	if len(op.Scopes) > 0 {
		lines = append(lines, `-H "Authorization: Bearer $TOKEN"`)
	}
	if op.Body != nil {
		bodyOption := "--data-binary @body.bin"
		mediaType := op.Body.Content[0].Name
		if mediaType == jsonMediaType {
			example, err := d.findExample(op, *op.Body)
			if err != nil {
				return "", err
			}
			if err := example.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)); err != nil {
				return "", err
			}
			bodyOption = "-d " + quoteShellWord(example.String())
		}
		lines = append(lines, "-H "+quoteShellWord("Content-Type: "+mediaType), bodyOption)
	}
	return strings.Join(lines, " \\\n  "), nil
}

// formatResponse returns the example body of the first response of op.
func (d document) formatResponse(op operation) (string, error) {
	response := op.Responses[0].Value
	example, err := d.findExample(op, response)
	if err != nil {
		return "", err
	}
	if response.Content[0].Name != jsonMediaType {
		return formatText(example), nil
	}
	err = example.Indent(jsontext.WithIndent("  "))
	return example.String(), err
}

// findExample returns a copy of the example of body's first media type, or else that of the schema that it references.
func (d document) findExample(op operation, body payload) (jsontext.Value, error) {
	content := body.Content[0].Value
	if content.Example != nil {
		return content.Example.Clone(), nil
	}
	for _, named := range d.Components.Schemas {
		if named.Name == content.Schema.RefName() && named.Value.Example != nil {
			return named.Value.Example.Clone(), nil
		}
	}
	return nil, fmt.Errorf("a body of %s has no example; add one to openapi.json", op.ID)
}

// formatText returns the content of a JSON string, or the encoding of any other value.
func formatText(value jsontext.Value) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return value.String()
	}
	return text
}

func quoteShellWord(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
