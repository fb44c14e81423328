package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

const (
	eraseLineSequence = "\r\x1b[K"
	maxBarColumns     = 30
	barLabelColumns   = len("[] 100% ") // with one spare column, so that the line never wraps
)

// jobProgress is the progress bar of the job that this process follows.
var jobProgress statusLine

// statusLine is a progress bar on the last line of the terminal, below a job's output. Unlike
// progressBar it shares the terminal: it is erased before each write, and hidden while a line is incomplete.
type statusLine struct {
	mu        sync.Mutex
	isEnabled bool
	text      string // "" while the job reports no progress
	isDrawn   bool
	isMidLine bool // whether the last byte written to the terminal was not a newline
}

// enable makes setProgress draw the bar, if stderr is a terminal.
func (s *statusLine) enable() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isEnabled = isTerminal(os.Stderr)
}

// disable erases the bar for good.
func (s *statusLine) disable() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.eraseBar()
	s.isEnabled, s.text = false, ""
}

// setProgress shows fraction, which is from 0 to 1, or removes the bar if fraction is nil.
func (s *statusLine) setProgress(fraction *float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := ""
	if s.isEnabled && fraction != nil {
		text = formatProgress(*fraction)
	}
	s.replaceText(text)
}

// setText shows text, which must fit the width of the terminal, in place of the bar.
func (s *statusLine) setText(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isEnabled {
		s.replaceText(text)
	}
	if !s.isDrawn { // a write to a pipe erases it
		s.drawBar()
	}
}

func (s *statusLine) replaceText(text string) {
	if text != s.text {
		s.eraseBar()
		s.text = text
		s.drawBar()
	}
}

// writeAbove writes data, which is not empty, to file. On a terminal it appears above the bar.
func (s *statusLine) writeAbove(file *os.File, data []byte) error {
	s.mu.Lock()
	sharesTerminal := s.isEnabled && isTerminal(file)
	if sharesTerminal || s.isDrawn && !isRegularFile(file) { // the reader of a pipe may write to the terminal
		s.eraseBar()
	}
	if !sharesTerminal {
		s.mu.Unlock() // a full pipe must not block stderr
		_, err := file.Write(data)
		return err
	}
	defer s.mu.Unlock()
	_, err := file.Write(data)
	s.isMidLine = data[len(data)-1] != '\n'
	s.drawBar()
	return err
}

func (s *statusLine) drawBar() {
	if s.text != "" && !s.isMidLine {
		fmt.Fprint(os.Stderr, s.text)
		s.isDrawn = true
	}
}

func (s *statusLine) eraseBar() {
	if s.isDrawn {
		fmt.Fprint(os.Stderr, eraseLineSequence)
		s.isDrawn = false
	}
}

// formatProgress returns a bar that fits the width of the terminal.
func formatProgress(fraction float64) string {
	barColumns := maxBarColumns
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 0 {
		barColumns = max(min(barColumns, width-barLabelColumns), 0)
	}
	filled := strings.Repeat("#", int(fraction*float64(barColumns)))
	return fmt.Sprintf("[%s%s] %3.0f%%", filled, strings.Repeat(".", barColumns-len(filled)), 100*fraction)
}

func isRegularFile(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}
