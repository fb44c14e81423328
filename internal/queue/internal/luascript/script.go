package luascript

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Script is an assembled script.
type Script struct {
	Source  string
	origins []origin // in ascending order of scriptLine
}

// origin maps a line of a Script, and those that follow it, to a source file.
type origin struct {
	scriptLine int
	fileName   string
	fileLine   int
}

// MapLines replaces each reference to a line of the script in message, an error of Redis, with the source file and its line.
func (s *Script) MapLines(message string) string {
	pattern := regexp.MustCompile(`@?user_script:(\d+)`)
	return pattern.ReplaceAllStringFunc(message, func(reference string) string {
		line, _ := strconv.Atoi(pattern.FindStringSubmatch(reference)[1])
		for _, o := range slices.Backward(s.origins) {
			if o.scriptLine <= line {
				return fmt.Sprintf("%s:%d", o.fileName, o.fileLine+line-o.scriptLine)
			}
		}
		return reference
	})
}

// scriptWriter builds the text of a Script, and records where its lines come from.
type scriptWriter struct {
	expander  *expander
	text      strings.Builder
	lineCount int
	origins   []origin
	err       error // the first
}

func (w *scriptWriter) writeLine(line string) {
	w.text.WriteString(line)
	w.text.WriteByte('\n')
	w.lineCount++
}

func (w *scriptWriter) writeChunk(c chunk) {
	w.origins = append(w.origins, origin{scriptLine: w.lineCount + 1, fileName: c.fileName, fileLine: c.line})
	start := w.text.Len()
	if err := w.expander.writeExpanded(&w.text, c.source); err != nil && w.err == nil {
		w.err = fmt.Errorf("cannot assemble %s: %w", c.fileName, err)
	}
	w.lineCount += strings.Count(w.text.String()[start:], "\n")
	w.writeLine("")
}

// writeDefinitions writes a binary search on the variable index that assigns one of functions to the variable
// defined. They are numbered from firstIndex, and each source begins with its parameter list.
func (w *scriptWriter) writeDefinitions(functions []chunk, firstIndex int) {
	switch half := len(functions) / 2; len(functions) {
	case 0:
	case 1:
		w.text.WriteString("defined = function")
		w.writeChunk(functions[0])
	default:
		w.text.WriteString("if index < " + strconv.Itoa(firstIndex+half) + " then ")
		w.writeDefinitions(functions[:half], firstIndex)
		w.text.WriteString("else ")
		w.writeDefinitions(functions[half:], firstIndex+half)
		w.text.WriteString("end ")
	}
}
