package ticket

import "strings"

// Request holds the parameters of a job other than its input. No field may contain a NUL byte.
type Request struct {
	Arguments   []string
	Version     string // the bundle version
	Event       string // the webhook event
	InputIsJSON bool
}

// PackedRequest is the stored and transmitted encoding of a Request: a sequence of
// NUL-terminated fields. Unlike JSON, it preserves arguments byte for byte.
type PackedRequest []byte

// The indexes of the fields of a PackedRequest.
const (
	inputFormatIndex = iota
	versionIndex
	eventIndex
	firstArgumentIndex
)

const (
	fieldTerminator = "\x00"
	jsonInputFormat = "j" // the input format is empty otherwise

	// initialPackedCapacity fits a typical request without reallocation.
	initialPackedCapacity = 32
)

// Pack encodes r. The zero Request is encoded as nil.
func (r Request) Pack() PackedRequest {
	if len(r.Arguments) == 0 && r.Version == "" && r.Event == "" && !r.InputIsJSON {
		return nil
	}
	header := [firstArgumentIndex]string{versionIndex: r.Version, eventIndex: r.Event}
	if r.InputIsJSON {
		header[inputFormatIndex] = jsonInputFormat
	}
	packed := make(PackedRequest, 0, initialPackedCapacity)
	packed = appendFields(packed, header[:])
	return appendFields(packed, r.Arguments)
}

func appendFields(packed PackedRequest, fields []string) PackedRequest {
	for _, field := range fields {
		packed = append(packed, field...)
		packed = append(packed, fieldTerminator...)
	}
	return packed
}

// Unpack decodes p. It returns the zero Request if p is empty or has too few fields.
func (p PackedRequest) Unpack() Request {
	fields := strings.Split(string(p), fieldTerminator)
	fields = fields[:len(fields)-1] // drop the empty string after the last terminator
	if len(fields) < firstArgumentIndex {
		return Request{}
	}
	return Request{
		Arguments:   fields[firstArgumentIndex:],
		Version:     fields[versionIndex],
		Event:       fields[eventIndex],
		InputIsJSON: fields[inputFormatIndex] == jsonInputFormat,
	}
}
