package cli

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"workaholic/internal/client"
)

const (
	// maxCellWidth is the width, in columns, at which free text in a table is truncated.
	maxCellWidth = 60

	// maxCellBytes bounds the cost of formatting a cell from a very long string.
	maxCellBytes = 1000
)

// printMessage writes a diagnostic message to stderr, with control characters other than newlines escaped.
func printMessage(format string, args ...any) {
	_ = jobProgress.writeAbove(os.Stderr, formatMessage(format, args...))
}

// formatMessage returns the sanitized text that printMessage prints.
func formatMessage(format string, args ...any) []byte {
	lines := strings.Split(fmt.Sprintf(format, args...), "\n")
	for i, line := range lines {
		lines[i] = sanitizeText(line)
	}
	return fmt.Appendln(nil, "workaholic:", strings.Join(lines, "\n"))
}

// printHint is printMessage, but prints only if stderr is a terminal.
func printHint(format string, args ...any) {
	if isTerminal(os.Stderr) {
		printMessage(format, args...)
	}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// isControlRune reports whether a terminal would interpret r instead of displaying it.
func isControlRune(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// sanitizeText replaces each control rune in raw with its Go escape sequence, and invalid UTF-8 with U+FFFD.
func sanitizeText(raw string) string {
	var sanitized strings.Builder
	for _, r := range raw {
		if isControlRune(r) {
			sanitized.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			sanitized.WriteRune(r)
		}
	}
	return sanitized.String()
}

// formatCell sanitizes raw and truncates it to maxCellWidth.
func formatCell(raw string) string {
	prefix := raw[:min(len(raw), maxCellBytes)]
	return text.Snip(sanitizeText(prefix), maxCellWidth, "…")
}

// printTable prints rows to stdout with their string cells sanitized.
// If there are no rows, it prints emptyMessage to stderr instead.
func printTable(header table.Row, rows []table.Row, emptyMessage string) error {
	if len(rows) == 0 {
		_, err := fmt.Fprintln(os.Stderr, emptyMessage)
		return err
	}
	for _, row := range rows {
		for i, cell := range row {
			if raw, isString := cell.(string); isString {
				row[i] = sanitizeText(raw)
			}
		}
	}

	writer := table.NewWriter()
	style := writer.Style()
	style.Options = table.OptionsNoBordersAndSeparators
	style.Box.PaddingLeft = ""
	style.Box.PaddingRight = "  "
	writer.SuppressTrailingSpaces()
	writer.AppendHeader(header)
	writer.AppendRows(rows)
	_, err := fmt.Println(writer.Render())
	return err
}

func addJSONFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("json", false, "print one line of JSON, in the format of the HTTP API's response")
}

// printJSON prints value to stdout as formatJSONLine encodes it.
func printJSON(value any, options ...json.Options) error {
	line, err := formatJSONLine(value, options...)
	if err == nil {
		_, err = os.Stdout.Write(line)
	}
	return err
}

// formatJSONLine returns value as JSON, with a final newline. It also escapes the control runes that JSON allows in a string.
func formatJSONLine(value any, options ...json.Options) ([]byte, error) {
	encoded, err := json.Marshal(value, append(options, json.Deterministic(true))...)
	if err != nil {
		return nil, err
	}
	escaped := make([]byte, 0, len(encoded)+1)
	for _, r := range string(encoded) {
		// The encoder has escaped the runes below U+0020 in strings. Any that remain are indentation.
		if r >= ' ' && isControlRune(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return append(escaped, '\n'), nil
}

// printRawResponse prints the JSON response of the endpoint at path, including any fields that this version does not know.
func printRawResponse(ctx context.Context, front *client.Client, path string) error {
	var response jsontext.Value
	if err := front.Get(ctx, path, nil, &response); err != nil {
		return err
	}
	return printJSON(response)
}
