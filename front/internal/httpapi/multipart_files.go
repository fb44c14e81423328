package httpapi

import (
	"bufio"
	"errors"
	"io"
	"math"
	"mime"
	"mime/multipart"
	"net/url"
	"regexp"
	"strings"

	"github.com/gofiber/fiber/v2"

	"workaholic/internal/blobstore"
)

const (
	// maxFramingBytes is the most that delimiters and part headers are expected to add to the files of a form.
	maxFramingBytes = blobstore.MaxFileCount * (4 << 10)
	// maxReadAheadBytes limits what is read for the headers of a part, or after the closing delimiter.
	maxReadAheadBytes = 2 * maxPartHeaderBytes
)

var (
	// ErrFieldAfterFile is the error for a form whose fields do not all precede its files.
	ErrFieldAfterFile = NewBadRequest(`the form's fields, such as data[taskName], must precede its parts named "files"; send the files last`)

	errInvalidFilePart = NewBadRequest("cannot read the body as a form: %v", errInvalidPart)
)

var (
	quotedString     = regexp.MustCompile(`"(\\.|[^"\\])*"`)
	extendedFileName = regexp.MustCompile(`(?i);\s*filename\*=utf-8'`)
	// Browsers and curl write a quote, CR and LF as %22, %0D and %0A, but leave % and \ as they are.
	// Other clients escape with a backslash. So only \" has a single meaning.
	ambiguousEscape = regexp.MustCompile(`%22|%0A|%0D|\\[^"]`)
)

// FileReader reads the parts named "files" that end a multipart form, in constant memory.
// Its errors are those of the HTTP API.
type FileReader struct {
	// HasEncodedNames is whether the client has percent-encoded each filename, which makes it unambiguous.
	HasEncodedNames bool

	body      io.Reader
	boundary  string
	formBytes int64 // negative if it is unknown

	limiter io.LimitedReader
	parts   *multipart.Reader // nil until the first file is read, so that an unauthorized request has no buffers
}

func newFileReader(body io.Reader, boundary string, formBytes int64) *FileReader {
	return &FileReader{body: body, boundary: boundary, formBytes: formBytes}
}

// GetMinTotalBytes returns a lower bound of the files' total size, derived from Content-Length.
func (f *FileReader) GetMinTotalBytes() int64 { return max(f.formBytes-maxFramingBytes, 0) }

// NextFile returns the next file, or io.EOF after the last. content is valid until the next call.
// It skips the part that a browser sends for an empty file input.
func (f *FileReader) NextFile() (name string, content io.Reader, err error) {
	for {
		part, err := f.readNextPart()
		if err != nil {
			return "", nil, err
		}
		name, err := f.parseFileName(part.Header.Get(fiber.HeaderContentDisposition))
		if err != nil || name != "" {
			return name, fileContent{part}, err
		}
		if count, err := (fileContent{part}).Read(make([]byte, 1)); count > 0 {
			return "", nil, NewBadRequest(`a part named "files" has no filename; with curl, write -F files=@PATH`)
		} else if !errors.Is(err, io.EOF) {
			return "", nil, err
		}
	}
}

func (f *FileReader) readNextPart() (*multipart.Part, error) {
	if f.parts == nil {
		f.limiter.R = bufio.NewReaderSize(f.body, MaxSmallBodyBytes)
		// NextPart returns io.EOF also for a form that ends within a part's headers, so the source never does.
		// The line break completes a closing delimiter that has none.
		f.parts = multipart.NewReader(io.MultiReader(&f.limiter, strings.NewReader("\r\n"), truncatedForm{}), f.boundary)
	}
	f.limiter.N = maxReadAheadBytes
	part, err := f.parts.NextPart()
	if errors.Is(err, io.EOF) {
		_, _ = io.Copy(io.Discard, &f.limiter) // the form is complete; this only makes the connection reusable
		return nil, io.EOF
	}
	if f.limiter.N == 0 {
		return nil, errInvalidFilePart
	}
	f.limiter.N = math.MaxInt64
	return part, convertPartError(err)
}

// parseFileName returns the file name in a Content-Disposition, with its directories, which Part.FileName would remove.
func (f *FileReader) parseFileName(disposition string) (string, error) {
	_, parameters, err := mime.ParseMediaType(disposition)
	if err == nil && parameters["name"] != "files" {
		return "", ErrFieldAfterFile
	}
	if name, decodeErr := url.PathUnescape(parameters["filename"]); f.HasEncodedNames && err == nil && decodeErr == nil {
		return name, nil
	}
	isExtended := extendedFileName.MatchString(quotedString.ReplaceAllString(disposition, ""))
	if err != nil || (!isExtended && ambiguousEscape.MatchString(disposition)) {
		return "", NewBadRequest("cannot read the file name in %.200q, since clients escape quotes, backslashes and line breaks differently; "+
			"rename the file, or percent-encode its name as filename*=UTF-8''NAME", disposition)
	}
	return parameters["filename"], nil
}

// convertPartError keeps an error of the connection, and replaces one of mime/multipart, which may quote the form.
func convertPartError(err error) error {
	if _, isTransportErr := errors.AsType[*fiber.Error](err); err == nil || isTransportErr {
		return err
	}
	return errInvalidFilePart
}

// truncatedForm is a reader that always fails.
type truncatedForm struct{}

func (truncatedForm) Read([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }

// fileContent fills the caller's buffer, since a part returns at most 4 KiB for each read.
type fileContent struct{ part *multipart.Part }

func (c fileContent) Read(buffer []byte) (total int, err error) {
	for total < len(buffer) && err == nil {
		var count int
		count, err = c.part.Read(buffer[total:])
		total += count
	}
	if errors.Is(err, io.EOF) {
		return total, io.EOF
	}
	return total, convertPartError(err)
}
