package configfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileMiB   = 8
	maxFileBytes = maxFileMiB << 20

	byteOrderMark = "\uFEFF"
)

// ReadText reads the file at path, which may be at most 8 MiB, and converts it with DecodeText.
func ReadText(path string) ([]byte, error) {
	raw, err := readFileWithLimit(path)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return DecodeText(path, raw)
}

// DecodeText converts raw to UTF-8 with LF line endings and no leading byte order mark. raw must be UTF-8,
// or UTF-16 with a byte order mark. path is used only in errors.
func DecodeText(path string, raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, fmt.Errorf("cannot read %s: it is not UTF-8 text; save it as UTF-8", path)
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), nil
}

// TrimByteOrderMark returns text without its leading UTF-8 byte order mark, if it has one. It does not copy text.
func TrimByteOrderMark(text []byte) []byte {
	return bytes.TrimPrefix(text, []byte(byteOrderMark))
}

func readFileWithLimit(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(raw) > maxFileBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", maxFileMiB)
	}
	return raw, err
}

// ResolvePath returns path if it is absolute, and otherwise joins it to directory.
func ResolvePath(directory, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(directory, path)
}
