// Package openapi embeds the OpenAPI description of the HTTP API, and renders it as a web page.
package openapi

import (
	"bytes"
	_ "embed" // for the description and the page
	"fmt"
	"html/template"
	"strings"

	"encoding/json/jsontext"
	"encoding/json/v2"
)

var (
	//go:embed openapi.json
	description string
	//go:embed page.html
	pageTemplate string
)

// OpenAPI returns the OpenAPI document as JSON, with version as its info.version.
func OpenAPI(version string) string {
	quoted, _ := jsontext.AppendQuote(nil, version) // the only error is invalid UTF-8, which is replaced
	return strings.Replace(description, `"VERSION"`, string(quoted), 1)
}

// Page renders the OpenAPI document as HTML. The page has no script, and loads only the dashboard's stylesheet and icon.
func Page(version string) ([]byte, error) {
	var parsed document
	if err := json.Unmarshal([]byte(OpenAPI(version)), &parsed); err != nil {
		return nil, fmt.Errorf("cannot parse openapi.json: %w", err)
	}
	functions := template.FuncMap{"renderMarkdown": renderMarkdown, "formatCommand": parsed.formatCommand, "formatResponse": parsed.formatResponse}
	layout, err := template.New("page").Funcs(functions).Parse(pageTemplate)
	if err != nil {
		return nil, fmt.Errorf("cannot parse page.html: %w", err)
	}
	var html bytes.Buffer
	err = layout.Execute(&html, parsed)
	return html.Bytes(), err
}

// renderMarkdown renders the only Markdown that the descriptions use: code between backticks.
func renderMarkdown(text string) template.HTML {
	parts := strings.Split(template.HTMLEscapeString(text), "`")
	for i := 1; i < len(parts); i += 2 {
		parts[i] = "<code>" + parts[i] + "</code>"
	}
	return template.HTML(strings.Join(parts, ""))
}
