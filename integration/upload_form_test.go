package integration

import (
	"fmt"
	"strings"

	"workaholic/integration/harness"
)

const (
	formContentType      = "Content-Type: multipart/form-data; boundary=test-boundary"
	formClosingDelimiter = "--test-boundary--\r\n"
)

func formatPartHeader(parameters string) string {
	return "--test-boundary\r\nContent-Disposition: form-data; " + parameters + "\r\n\r\n"
}

func formatFieldPart(name, value string) string {
	return formatPartHeader(fmt.Sprintf("name=%q", name)) + value + "\r\n"
}

// formatFilePart writes name between quotes, without escaping it.
func formatFilePart(name, content string) string {
	return formatPartHeader(`name="files"; filename="`+name+`"`) + content + "\r\n"
}

func postFormParts(client harness.Client, path string, parts ...string) harness.Response {
	return client.Post(path, strings.Join(parts, "")+formClosingDelimiter, formContentType)
}
