package conductor

import (
	"bufio"
	"io"
)

// maxScannedTokenBytes exceeds the length of every valid taskId.
const maxScannedTokenBytes = 1 << 10

// reportSummary is what scanReport finds in a report that cannot be decoded.
type reportSummary struct {
	taskID, status string
	// The first NaN or Infinity, which Python's json module writes, and its top-level field.
	nonFiniteNumber, nonFiniteField string
}

// scanReport reads body to its end in constant memory. Unlike a JSON decoder, it continues after a
// syntax error, since taskId may follow the error. It does not decode escape sequences.
func scanReport(body io.Reader) reportSummary {
	var summary reportSummary
	var field, lastString string
	var isAfterColon bool
	depth := 0
	scanner := tokenScanner{reader: bufio.NewReader(body)}
	for {
		firstByte, err := scanner.reader.ReadByte()
		if err != nil {
			return summary
		}
		switch firstByte {
		case ' ', '\t', '\r', '\n':
			continue
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case ':':
			if depth == 1 {
				field = lastString
			}
		case '"':
			text := scanner.readString()
			if depth == 1 {
				lastString = string(text)
			}
			if depth == 1 && isAfterColon {
				summary.setField(field, lastString)
			}
		case 'N', 'I':
			if summary.nonFiniteNumber == "" {
				summary.nonFiniteNumber, summary.nonFiniteField = scanner.peekNonFiniteNumber(firstByte), field
			}
		}
		isAfterColon = firstByte == ':'
	}
}

func (s *reportSummary) setField(name, value string) {
	switch name {
	case "taskId":
		s.taskID = value
	case "status":
		s.status = value
	}
}

// tokenScanner reads the tokens of scanReport that have more than one byte.
type tokenScanner struct {
	reader *bufio.Reader
	buffer []byte
}

// readString consumes a string whose opening quote was read, and returns up to maxScannedTokenBytes
// of it. The result is valid until the next call, and empty if the string is unterminated.
func (s *tokenScanner) readString() []byte {
	s.buffer = s.buffer[:0]
	isEscaped := false
	for {
		character, err := s.reader.ReadByte()
		if err != nil {
			return nil
		}
		if character == '"' && !isEscaped {
			return s.buffer
		}
		isEscaped = character == '\\' && !isEscaped
		if len(s.buffer) < maxScannedTokenBytes {
			s.buffer = append(s.buffer, character)
		}
	}
}

// peekNonFiniteNumber returns "NaN" or "Infinity" if firstByte and the unread bytes spell it, and otherwise "".
func (s *tokenScanner) peekNonFiniteNumber(firstByte byte) string {
	for _, literal := range []string{"NaN", "Infinity"} {
		nextBytes, _ := s.reader.Peek(len(literal) - 1) // a short result does not match
		if literal[0] == firstByte && literal[1:] == string(nextBytes) {
			return literal
		}
	}
	return ""
}
