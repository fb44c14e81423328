package ticket

import (
	"strings"
	"unicode/utf8"
)

// Stream identifies an output stream of a job.
type Stream int

// The output streams.
const (
	Stdout Stream = iota
	Stderr
)

// Output is the stored part of a stream, from some start offset. Output over the task's limit
// is truncated in the middle: Head precedes the dropped bytes, and Tail follows them.
type Output struct {
	Head       []byte
	TailOffset int64 // the offset of Tail in the whole stream
	Tail       []byte

	TruncationCause TruncationCause // applies only if bytes were dropped
}

// EndOffset returns the offset after the last byte written so far.
func (o Output) EndOffset() int64 { return o.TailOffset + int64(len(o.Tail)) }

// TruncatedBytes returns the number of bytes dropped between Head and Tail, given that Head begins at startOffset.
func (o Output) TruncatedBytes(startOffset int64) int64 {
	return o.TailOffset - startOffset - int64(len(o.Head))
}

// Since returns the part of o at and after offset. o must begin at offset 0.
func (o Output) Since(offset int64) Output {
	headStart := min(offset, int64(len(o.Head)))
	tailStart := min(max(offset-o.TailOffset, 0), int64(len(o.Tail)))
	o.Head, o.TailOffset, o.Tail = o.Head[headStart:], o.TailOffset+tailStart, o.Tail[tailStart:]
	return o
}

// Text returns Head and Tail concatenated.
func (o Output) Text() string { return string(o.Head) + string(o.Tail) }

// FormatText returns Head and Tail, with a marker line between them if truncatedBytes is positive.
func (o Output) FormatText(truncatedBytes int64) string {
	if truncatedBytes <= 0 {
		return o.Text()
	}
	isMidLine := len(o.Head) > 0 && o.Head[len(o.Head)-1] != '\n'
	return string(o.Head) + FormatMarker(Truncation{truncatedBytes, o.TruncationCause}.Describe(), isMidLine) + string(o.Tail)
}

// FormatMarker returns message as a line to insert into a job's output. If isMidLine, a newline precedes it.
func FormatMarker(message string, isMidLine bool) string {
	marker := "[workaholic: " + message + "]\n"
	if isMidLine {
		return "\n" + marker
	}
	return marker
}

// OutputQuery selects the output that a reader gets.
type OutputQuery struct {
	Stream Stream
	Follow bool // whether to continue until the ticket finishes
	// FirstAttempt is the attempt with which a follower begins, if it is retained. 0 means the current attempt.
	FirstAttempt int
}

// IsExactText reports whether text, a decoded record's copy of a stream of byteCount bytes that
// was not truncated, certainly has the stream's bytes. A record has U+FFFD in place of invalid UTF-8.
func IsExactText(text string, byteCount int64) bool {
	return int64(len(text)) == byteCount && !strings.ContainsRune(text, utf8.RuneError)
}
