package bundle

import (
	"archive/zip"
	"cmp"
	"compress/bzip2"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// Values from the zip specification, PKWARE's APPNOTE.TXT.
const (
	encryptedFlag      = 0x1
	bzip2Method        = 12
	unicodePathTag     = 0x7075
	unicodePathVersion = 1
)

// unsupportedMethodNames has the compression methods that common archivers offer.
var unsupportedMethodNames = map[uint16]string{9: "Deflate64", 14: "LZMA", 93: "Zstandard", 95: "XZ", 98: "PPMd"}

func newBzip2Reader(compressed io.Reader) io.ReadCloser {
	return io.NopCloser(bzip2.NewReader(compressed))
}

// validateEncoding returns an error if the content of entry is encrypted, or has an unsupported compression method.
func validateEncoding(entry *zip.File) error {
	switch {
	case entry.Mode().IsDir():
		return nil
	case entry.Flags&encryptedFlag != 0:
		return fmt.Errorf("the zip has the encrypted entry %q; create it without a password", entry.Name)
	case entry.Method == zip.Store || entry.Method == zip.Deflate || entry.Method == bzip2Method:
		return nil
	default:
		return fmt.Errorf("the zip has the entry %q with compression method %d (%s); create it with Deflate or bzip2",
			entry.Name, entry.Method, cmp.Or(unsupportedMethodNames[entry.Method], "unknown"))
	}
}

// decodeEntryName returns the name of header in UTF-8, with slashes as separators. A zip does not record its code
// page, so a name with no UTF-8 form is read as code page 437, the specification's default, and isGuessed is true.
func decodeEntryName(header *zip.FileHeader) (name string, isGuessed bool) {
	name = cmp.Or(findUnicodePath(header), header.Name)
	if isGuessed = !utf8.ValidString(name); isGuessed {
		name, _ = charmap.CodePage437.NewDecoder().String(header.Name) // every byte is valid
	}
	return strings.ReplaceAll(name, `\`, "/"), isGuessed // some Windows tools write backslashes
}

// findUnicodePath returns the name in the Info-ZIP Unicode Path extra field of header.
// It returns "" if the field is absent, or was written for another name.
func findUnicodePath(header *zip.FileHeader) string {
	const fieldHeaderBytes = 4 // the tag and the size
	expectedPrefix := binary.LittleEndian.AppendUint32([]byte{unicodePathVersion}, crc32.ChecksumIEEE([]byte(header.Name)))
	for extra := header.Extra; len(extra) >= fieldHeaderBytes; {
		end := fieldHeaderBytes + int(binary.LittleEndian.Uint16(extra[2:]))
		if end > len(extra) {
			break
		}
		if binary.LittleEndian.Uint16(extra) == unicodePathTag {
			if name, ok := strings.CutPrefix(string(extra[fieldHeaderBytes:end]), string(expectedPrefix)); ok {
				return name
			}
		}
		extra = extra[end:]
	}
	return ""
}
