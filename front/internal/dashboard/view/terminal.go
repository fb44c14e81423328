package view

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// getEscapePattern matches the escape sequence at the start of a text, also an incomplete one: a control sequence,
// whose parameters and final byte it captures, a control string such as a window title, or any other.
var getEscapePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\x1b(?:\[([0-?]*)[ -/]*([@-~]?)|[\]PX^_][^\a\x1b\n]*|[ -/]*[0-~]?)`)
})

// sanitizeOutput returns output as a terminal would display it, without attributes such as colors.
// It omits an incomplete character at the end.
func sanitizeOutput(output string) string {
	screen := terminalScreen{lines: [][]rune{nil}}
	for output != "" {
		character, size := utf8.DecodeRuneInString(output)
		if character == '\x1b' {
			match := getEscapePattern().FindStringSubmatch(output)
			screen.applyControlSequence(match[1], match[2])
			size = len(match[0])
		} else {
			screen.writeCharacter(character)
		}
		output = output[size:]
	}
	lines := make([]string, len(screen.lines))
	for i, line := range screen.lines {
		lines[i] = string(line)
	}
	return strings.TrimRight(strings.Join(lines, "\n"), string(utf8.RuneError))
}

// terminalScreen applies the cursor movements with which programs redraw progress lines.
// The cursor never moves beyond the text, so the screen has no more characters than were written.
type terminalScreen struct {
	lines       [][]rune
	row, column int
}

func (s *terminalScreen) writeCharacter(character rune) {
	switch {
	case character == '\n':
		if s.row == len(s.lines)-1 {
			s.lines = append(s.lines, nil)
		}
		s.moveCursor(s.row+1, 0)
	case character == '\r':
		s.column = 0
	case character == '\b':
		s.moveCursor(s.row, s.column-1)
	case unicode.IsControl(character) && character != '\t':
	case s.column < len(s.lines[s.row]):
		s.lines[s.row][s.column] = character
		s.column++
	default:
		s.lines[s.row] = append(s.lines[s.row], character)
		s.column++
	}
}

func (s *terminalScreen) applyControlSequence(parameter, finalByte string) {
	number, _ := strconv.ParseUint(parameter, 10, 16) // 0, the default, unless it is one number
	count := max(int(number), 1)
	switch finalByte {
	case "A": // cursor up
		s.moveCursor(s.row-count, s.column)
	case "B": // cursor down
		s.moveCursor(s.row+count, s.column)
	case "D": // cursor back
		s.moveCursor(s.row, s.column-count)
	case "F": // cursor to a previous line
		s.moveCursor(s.row-count, 0)
	case "G": // cursor to a column
		s.moveCursor(s.row, count-1)
	case "K": // erase from the cursor (0), or the whole line (2)
		if number == 2 {
			s.column = 0
		}
		if number != 1 {
			s.lines[s.row] = s.lines[s.row][:s.column]
		}
	}
}

func (s *terminalScreen) moveCursor(row, column int) {
	s.row = min(max(row, 0), len(s.lines)-1)
	s.column = min(max(column, 0), len(s.lines[s.row]))
}
