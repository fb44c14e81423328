package luascript

import (
	"iter"
	"strings"
)

// chunk is a part of a source file.
type chunk struct {
	fileName string
	line     int // at which source begins
	source   string
}

// splitStatements yields the top-level statements of a library. A statement ends with the line on which
// its blocks and brackets are closed. Comments between statements are omitted.
func splitStatements(file chunk) iter.Seq[chunk] {
	return func(yield func(chunk) bool) {
		start, offset, depth, line := 0, 0, 0, file.line
		for token := range scanTokens(file.source) {
			offset += len(token)
			switch token {
			case "function", "if", "do", "repeat", "(", "{":
				depth++
			case "end", "until", ")", "}":
				depth--
			}
			if depth > 0 || (token != "\n" && offset < len(file.source)) {
				continue
			}
			source := file.source[start:offset]
			if hasCode(source) && !yield(chunk{fileName: file.fileName, line: line, source: strings.TrimSpace(source)}) {
				return
			}
			line += strings.Count(source, "\n")
			start = offset
		}
	}
}
