package worker

import "bytes"

const (
	maxReplyBytes          = 16 << 20
	maxRetainedBufferBytes = 64 << 10
)

// lineSplitter separates the possible replies in a resident program's stdout from plain text. It
// forwards text immediately, but buffers a line from its first opening brace to its end.
type lineSplitter struct {
	onText func([]byte) // receives output that cannot be a reply
	onLine func([]byte) // receives the buffered part of a line

	buffer        []byte
	hasTextPrefix bool // the start of the current line has already been forwarded
	oversized     bool // the current line exceeds maxReplyBytes, so onLine receives it in parts
}

func (s *lineSplitter) write(data []byte) {
	for len(data) > 0 {
		buffering := len(s.buffer) > 0 || s.oversized
		if buffering || data[0] == '{' {
			data = s.consumeLine(data)
		} else {
			data = s.consumeText(data)
		}
	}
}

// consumeText forwards data up to its first opening brace, and returns the remainder.
func (s *lineSplitter) consumeText(data []byte) []byte {
	text, _, _ := bytes.Cut(data, []byte("{"))
	s.onText(text)
	s.hasTextPrefix = text[len(text)-1] != '\n'
	return data[len(text):]
}

// consumeLine buffers data through its first newline, and returns the remainder.
func (s *lineSplitter) consumeLine(data []byte) []byte {
	length := len(data)
	newlineIndex := bytes.IndexByte(data, '\n')
	if newlineIndex >= 0 {
		length = newlineIndex + 1
	}
	s.buffer = append(s.buffer, data[:length]...)

	if newlineIndex >= 0 {
		s.flushAsLine()
	} else if len(s.buffer) > maxReplyBytes {
		s.oversized = true
		s.onLine(s.buffer)
		s.resetBuffer()
		s.hasTextPrefix = true
	}
	return data[length:]
}

// flushAsText forwards an unterminated line as text.
func (s *lineSplitter) flushAsText() { s.flushTo(s.onText) }

// flushAsLine treats the buffer as a complete line, with or without a newline.
func (s *lineSplitter) flushAsLine() { s.flushTo(s.onLine) }

func (s *lineSplitter) flushTo(callback func([]byte)) {
	callback(s.buffer)
	s.resetBuffer()
	s.hasTextPrefix = false
	s.oversized = false
}

func (s *lineSplitter) resetBuffer() {
	s.buffer = s.buffer[:0]
	if cap(s.buffer) > maxRetainedBufferBytes {
		s.buffer = nil
	}
}
