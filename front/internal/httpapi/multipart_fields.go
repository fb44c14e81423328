package httpapi

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"mime"
	"regexp"

	"github.com/gofiber/fiber/v2"
)

// maxPartHeaderBytes limits the headers of one part. It fits the longest file name, percent-encoded.
const maxPartHeaderBytes = 8 << 10

// filePartHeader matches the header line of a part named "files", even if its file name is malformed.
var filePartHeader = regexp.MustCompile(`^(?i:content-disposition:\s*form-data\s*;(.*;)?\s*name)\s*=\s*("files"|files)\s*(;|$)`)

// GetMultipartBoundary returns the boundary of a multipart form, or "" for any other body.
func (r Request) GetMultipartBoundary() string {
	contentType := r.Request().Header.ContentType()
	if len(contentType) == 0 || (contentType[0] != 'm' && contentType[0] != 'M') { // saves other requests the parsing
		return ""
	}
	mediaType, parameters, _ := mime.ParseMediaType(string(contentType))
	if mediaType != fiber.MIMEMultipartForm {
		return ""
	}
	return parameters["boundary"]
}

// FieldReader reads a multipart form up to its first part named "files", and ends it there with a closing
// delimiter. A body without such a part passes unchanged, whether or not it is a valid form.
type FieldReader struct {
	source    *bufio.Reader
	boundary  string
	delimiter []byte
	// remainingBytes is the part of Content-Length that was not returned as fields. It is negative if that is unknown.
	remainingBytes int64

	pending   []byte // read from source, and not yet returned
	isMidLine bool
	err       error // returned after pending
	files     *FileReader
}

// NewFieldReader returns a reader of body. contentLength is negative if it is unknown.
func NewFieldReader(body io.Reader, boundary string, contentLength int) *FieldReader {
	return &FieldReader{source: bufio.NewReader(body), boundary: boundary, delimiter: []byte("--" + boundary), remainingBytes: int64(contentLength)}
}

// GetFiles returns the rest of the form, or nil if it has no files. It is valid once Read has returned io.EOF.
func (f *FieldReader) GetFiles() *FileReader { return f.files }

func (f *FieldReader) Read(buffer []byte) (int, error) {
	for len(f.pending) == 0 {
		if f.err != nil {
			return 0, f.err
		}
		f.fillPending()
	}
	count := copy(buffer, f.pending)
	f.pending = f.pending[count:]
	return count, nil
}

// fillPending reads one line, or a delimiter line and the headers after it.
func (f *FieldReader) fillPending() {
	isLineStart := !f.isMidLine
	f.pending = f.readLine()
	if isLineStart && !f.isMidLine && bytes.Equal(bytes.TrimRight(f.pending, " \t\r\n"), f.delimiter) && f.readPartHeaders() {
		f.files = newFileReader(io.MultiReader(bytes.NewReader(f.pending), f.source), f.boundary, f.remainingBytes)
		lineEnd := f.pending[len(f.delimiter) : bytes.IndexByte(f.pending, '\n')+1]
		f.pending, f.err = bytes.Join([][]byte{f.delimiter, lineEnd}, []byte("--")), io.EOF
		return
	}
	f.remainingBytes -= int64(len(f.pending))
}

// readPartHeaders appends header lines to pending, and reports whether they are those of a file.
func (f *FieldReader) readPartHeaders() bool {
	f.pending = bytes.Clone(f.pending) // the next read overwrites the source's buffer
	for f.err == nil && len(f.pending) < maxPartHeaderBytes {
		line := f.readLine()
		f.pending = append(f.pending, line...)
		if len(bytes.TrimSpace(line)) == 0 {
			return false
		}
		if f.err == nil && filePartHeader.Match(line) {
			return true
		}
	}
	return false
}

// readLine returns the next line, or as much of it as the source's buffer holds.
func (f *FieldReader) readLine() []byte {
	line, err := f.source.ReadSlice('\n')
	f.isMidLine = errors.Is(err, bufio.ErrBufferFull)
	if !f.isMidLine {
		f.err = err
	}
	return line
}
