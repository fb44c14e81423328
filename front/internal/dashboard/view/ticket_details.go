package view

import (
	"encoding/hex"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"workaholic/internal/ticket"
)

const (
	maxShownFiles       = 200
	maxShownBinaryBytes = 128
)

// shownInput is the displayed start of stdin.
type shownInput struct {
	Text                  string
	IsBinary, IsShortened bool // the Text of a binary input is a hex dump
}

// FormatInput returns the start of the job's stdin.
func (t Ticket) FormatInput() shownInput {
	content := t.Details.Input.Bytes
	isShortened := int64(len(content)) < t.Details.Input.TotalBytes
	text := string(content)
	if isShortened { // the excerpt may end inside a character
		text = strings.TrimRight(text, string(utf8.RuneError))
	}
	if len(content)-len(text) < utf8.UTFMax && utf8.ValidString(text) && !strings.ContainsFunc(text, isBinaryCharacter) {
		return shownInput{Text: text, IsShortened: isShortened}
	}
	content = content[:min(len(content), maxShownBinaryBytes)]
	return shownInput{Text: hex.Dump(content), IsBinary: true, IsShortened: int64(len(content)) < t.Details.Input.TotalBytes}
}

func isBinaryCharacter(character rune) bool {
	return unicode.IsControl(character) && !strings.ContainsRune("\t\n\r", character)
}

// ListFiles returns the first maxShownFiles output files.
func (t Ticket) ListFiles() []ticket.File {
	return t.Record.Files[:min(len(t.Record.Files), maxShownFiles)]
}

// relativesSection is a list of links to other tickets.
type relativesSection struct {
	ticket.Relatives
	Name string
}

// ListRelatives returns the sections of the dependencies and of the dependents.
func (t Ticket) ListRelatives() []relativesSection {
	return []relativesSection{{t.Details.Dependencies, "dependencies"}, {t.Details.Dependents, "dependents"}}
}

var getTimestampPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)\.\d{3}Z`)
})

// formatTimestamps rewrites each result of ticket.Time.String in text to the layout of formatTime.
func formatTimestamps(text string) string {
	return getTimestampPattern().ReplaceAllString(text, "$1 $2 UTC")
}
