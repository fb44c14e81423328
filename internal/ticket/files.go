package ticket

import (
	"fmt"
	"strings"
)

// MaxInlineBytes is the size up to which an input, a message or an output stream stays in Redis if there is a blob store.
const MaxInlineBytes = 64 << 10

// BlobRange is a contiguous part of a blob.
type BlobRange struct {
	BlobID string
	Offset int64
	Length int64
}

// String returns r as Redis stores it: BLOB_ID:OFFSET:LENGTH, or "" for the zero value.
func (r BlobRange) String() string {
	if r.BlobID == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d:%d", r.BlobID, r.Offset, r.Length)
}

// MarshalText returns the result of String.
func (r BlobRange) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText parses the result of String. It accepts only a BlobID that is safe as a file name.
func (r *BlobRange) UnmarshalText(text []byte) error {
	const base32Alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	blobID, numbers, _ := strings.Cut(string(text), ":")
	*r = BlobRange{BlobID: blobID}
	_, _ = fmt.Sscanf(numbers, "%d:%d", &r.Offset, &r.Length) // the comparison below detects a failure
	if r.String() != string(text) || strings.Trim(blobID, base32Alphabet) != "" || r.Offset < 0 || r.Length < 0 {
		return fmt.Errorf("invalid blob range %.100q: must be BLOB_ID:OFFSET:LENGTH", text)
	}
	return nil
}

// File describes one input or output file of a job.
type File struct {
	Name   string `json:"name"` // a relative path with forward slashes
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"` // in hexadecimal
}

// FileSet is a set of files in one blob: their contents in order, followed by the manifest, a JSON array of File.
type FileSet struct {
	Manifest BlobRange
	Files    []File
}

// FindFile returns the file with that name, and the range of its content.
func (s FileSet) FindFile(name string) (file File, content BlobRange, found bool) {
	content.BlobID = s.Manifest.BlobID
	for _, file := range s.Files {
		if file.Name == name {
			content.Length = file.Size
			return file, content, true
		}
		content.Offset += file.Size
	}
	return File{}, BlobRange{}, false
}
