package queue

import (
	"strconv"
	"strings"

	"workaholic/internal/ticket"

	"github.com/google/uuid"
)

// The string replies of the scripts. Each script's header says which it returns.
const (
	replyStep          = "step"
	replyDone          = "done"
	replyUploadExpired = "upload expired"
	replyUnknown       = "unknown"
	replyStopping      = "stopping"
	replyFinished      = "finished"
	replyUnfinished    = "unfinished"
	replyConflict      = "conflict"
	replyIndexing      = "indexing"
	replyStaleCatalog  = "stale"
	replySkipped       = "skipped"
	replyIdle          = "idle"
	replyFenced        = "fenced"
	replyUnknownGroup  = "unknown group"
)

// replyString returns a string reply, or "" for a reply of any other type.
func replyString(reply any) string {
	text, _ := reply.([]byte)
	return string(text)
}

// replyReader reads the elements of an array reply in order. A missing element reads as the zero value.
type replyReader []any

// newReplyReader returns an empty reader if reply is not an array.
func newReplyReader(reply any) *replyReader {
	values, _ := reply.([]any)
	return (*replyReader)(&values)
}

func (r *replyReader) hasNext() bool { return len(*r) > 0 }

func (r *replyReader) readValue() any {
	if !r.hasNext() {
		return nil
	}
	value := (*r)[0]
	*r = (*r)[1:]
	return value
}

func (r *replyReader) readArray() *replyReader { return newReplyReader(r.readValue()) }

func (r *replyReader) readBytes() []byte {
	value, _ := r.readValue().([]byte)
	return value
}

func (r *replyReader) readString() string { return string(r.readBytes()) }

func (r *replyReader) readUUID() uuid.UUID {
	var id uuid.UUID
	copy(id[:], r.readBytes())
	return id
}

// readInt64 also accepts a decimal string, which is how a script returns a hash field.
func (r *replyReader) readInt64() int64 {
	switch value := r.readValue().(type) {
	case int64:
		return value
	case []byte:
		number, _ := strconv.ParseInt(string(value), 10, 64)
		return number
	default:
		return 0
	}
}

func (r *replyReader) readInt() int { return int(r.readInt64()) }

func (r *replyReader) readBool() bool { return r.readInt64() == 1 }

// readExitCode returns nil if there was none.
func (r *replyReader) readExitCode() *int {
	if exitCode := r.readInt(); exitCode > noExitCode {
		return &exitCode
	}
	return nil
}

// readBlobRange reads a range as text, which resolveBlobRanges leaves alone. It returns the zero value for none.
func (r *replyReader) readBlobRange() ticket.BlobRange {
	var blobRange ticket.BlobRange
	if text := r.readBytes(); len(text) > 0 {
		_ = blobRange.UnmarshalText(text) // this package encoded it
	}
	return blobRange
}

// splitLines returns the non-empty lines of text.
func splitLines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}
