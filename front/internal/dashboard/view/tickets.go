package view

import (
	"encoding/json/jsontext"
	"strings"
	"unicode/utf8"

	"workaholic/internal/ticket"
)

// Display limits of a ticket's page.
const (
	maxShownBytes     = 64 << 10 // of one stream, or of the message
	maxShownArguments = 200
	stderrTailLines   = 5 // shown beside the reason for a failure
	stderrTailBytes   = 1000
)

// Ticket is the detail page of one ticket.
type Ticket struct {
	Clock
	Record  *ticket.Record
	Details ticket.Details

	StepGraph *StepGraph // nil unless Record is a workflow run
}

func (t Ticket) getLayout() layout {
	title := getStatusLabel(t.Record).Text + ": " + t.Record.TaskName
	result := layout{Template: "ticket", Title: title, Section: "tickets", RefreshSeconds: 1}
	if t.Record.Status.IsFinished() { // only a retry changes it
		result.RefreshSeconds = 3
	}
	return result
}

// streamTail is the displayed end of stdout or stderr.
type streamTail struct {
	Name, Text  string
	TotalBytes  int64
	IsShortened bool // by maxShownBytes
	Truncation  ticket.Truncation
}

// Streams returns the ends of stdout and stderr.
func (t Ticket) Streams() []streamTail {
	return []streamTail{
		newStreamTail("stdout", ticket.NilToZero(t.Record.Stdout), t.Record.StdoutBytes, t.Record.Truncations[ticket.Stdout]),
		newStreamTail("stderr", ticket.NilToZero(t.Record.Stderr), t.Record.StderrBytes, t.Record.Truncations[ticket.Stderr]),
	}
}

func newStreamTail(name, output string, totalBytes int64, truncation ticket.Truncation) streamTail {
	return streamTail{
		Name:        name,
		Text:        sanitizeOutput(getTail(output, maxShownBytes)),
		TotalBytes:  totalBytes,
		IsShortened: len(output) > maxShownBytes,
		Truncation:  truncation,
	}
}

// getTail returns at most the last maxBytes of text. The result starts at a line boundary if
// there is one in its first quarter, and otherwise at a character boundary.
func getTail(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	tail := text[len(text)-maxBytes:]
	if i := strings.IndexAny(tail[:maxBytes/4], "\r\n"); i >= 0 {
		return strings.TrimPrefix(tail[i+1:], "\n")
	}
	return strings.TrimLeft(tail, string(utf8.RuneError))
}

// StderrTail returns the last lines of stderr, which usually explain a failure.
func (t Ticket) StderrTail() string {
	tail := sanitizeOutput(getTail(ticket.NilToZero(t.Record.Stderr), stderrTailBytes))
	lines := strings.Split(strings.TrimRight(tail, "\r\n"), "\n")
	return strings.Join(lines[max(len(lines)-stderrTailLines, 0):], "\n")
}

// CPUSeconds returns the job's CPU time, or 0 if it was not measured.
func (t Ticket) CPUSeconds() float64 { return ticket.NilToZero(t.Record.CPUSeconds) }

// Arguments returns the first maxShownArguments arguments.
func (t Ticket) Arguments() []string {
	return t.Record.Argument[:min(len(t.Record.Argument), maxShownArguments)]
}

// OmittedArgumentCount returns the number of arguments that Arguments omits.
func (t Ticket) OmittedArgumentCount() int { return len(t.Record.Argument) - len(t.Arguments()) }

// Progress returns the progress, from 0 to 1, that a running job reports in its message, or nil.
func (t Ticket) Progress() *float64 {
	if t.Record.Status != ticket.Assigned {
		return nil
	}
	return ticket.ParseProgress(t.Record.Message)
}

// ProgressPercent returns the result of Progress in percent, or 0.
func (t Ticket) ProgressPercent() float64 { return 100 * ticket.NilToZero(t.Progress()) }

// Message returns the job's message as indented JSON, or its unformatted start if it exceeds maxShownBytes.
func (t Ticket) Message() string {
	message := t.Record.Message.Clone()
	switch {
	case len(message) == 0 || message.Kind() == 'n':
		return ""
	case len(message) > maxShownBytes:
		return string(message[:maxShownBytes]) + "…"
	}
	// Indentation grows with the square of the nesting depth, so the result is bounded too.
	if err := message.Indent(jsontext.WithIndent("  ")); err != nil || len(message) > 4*maxShownBytes {
		return string(t.Record.Message)
	}
	return string(message)
}
