package blobstore

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
)

// MaxFileCount is the maximum number of files in a set.
const MaxFileCount = 1000

// ErrTooManyFiles rejects a set of more than MaxFileCount files.
var ErrTooManyFiles = apierror.New(apierror.TooLarge, "there are more than the limit of 1,000 files; put them in an archive")

const (
	maxFileNameBytes    = 1024
	maxNameElementBytes = 255
	copyBufferBytes     = 256 << 10
)

// FileSink receives the files of a set, one after the other.
type FileSink interface {
	// AddFile reads content to its end. After an error the set must be discarded.
	AddFile(name string, content io.Reader) error
}

// FileSetWriter is the FileSink that writes a ticket.FileSet to a blob.
type FileSetWriter struct {
	blobID      string
	blob        Writer
	maxBytes    int64
	totalBytes  int64
	files       []ticket.File
	isDirectory map[string]bool // by the name of each file and of its parent directories
	buffer      []byte
}

// NewFileSetWriter returns a writer to the empty blob blobID. The files may have maxBytes in all.
func NewFileSetWriter(blobID string, blob Writer, maxBytes int64) *FileSetWriter {
	return &FileSetWriter{blobID: blobID, blob: blob, maxBytes: maxBytes, isDirectory: map[string]bool{}, buffer: make([]byte, copyBufferBytes)}
}

// AddFile implements FileSink. It returns apierror.BadRequest for an unusable name, and apierror.TooLarge past a limit.
func (w *FileSetWriter) AddFile(name string, content io.Reader) error {
	if len(w.files) == MaxFileCount {
		return ErrTooManyFiles
	}
	if err := w.reserveName(name); err != nil {
		return err
	}
	hash := sha256.New()
	size, err := io.CopyBuffer(io.MultiWriter(w.blob, hash), io.LimitReader(content, w.maxBytes-w.totalBytes+1), w.buffer)
	if err != nil {
		return err
	}
	w.totalBytes += size
	if w.totalBytes > w.maxBytes {
		return NewMaxSizeError(w.maxBytes)
	}
	w.files = append(w.files, ticket.File{Name: name, Size: size, SHA256: hex.EncodeToString(hash.Sum(nil))})
	return nil
}

// NewMaxSizeError returns the error for files that exceed the task's files.maxSize, which is maxBytes.
func NewMaxSizeError(maxBytes int64) error {
	return apierror.New(apierror.TooLarge, "the files are over the task's files.maxSize of %d bytes; raise it, or use smaller files", maxBytes)
}

// reserveName rejects a name that cannot be created beside the earlier ones.
func (w *FileSetWriter) reserveName(name string) error {
	if err := ValidateFileName(name); err != nil {
		return err
	}
	_, hasConflict := w.isDirectory[name]
	w.isDirectory[name] = false
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		isDirectory, exists := w.isDirectory[parent]
		hasConflict = hasConflict || (exists && !isDirectory)
		w.isDirectory[parent] = true
	}
	if hasConflict {
		return apierror.New(apierror.BadRequest, "the file name %q conflicts with that of another file; rename one", name)
	}
	return nil
}

// ValidateFileName accepts a relative path in UTF-8 that stays inside its directory.
func ValidateFileName(name string) error {
	isTooLong := func(element string) bool { return len(element) > maxNameElementBytes }
	switch {
	case !fs.ValidPath(name) || name == "." || strings.Contains(name, "\x00"):
		return apierror.New(apierror.BadRequest,
			`invalid file name %.200q: must be a relative path in UTF-8, with no empty, "." or ".." element`, name)
	case len(name) > maxFileNameBytes || slices.ContainsFunc(strings.Split(name, "/"), isTooLong):
		return apierror.New(apierror.BadRequest, "invalid file name %.200q: must have at most 1,024 bytes, and 255 between slashes", name)
	}
	return nil
}

// Commit appends the manifest and commits the blob.
func (w *FileSetWriter) Commit() (ticket.FileSet, error) {
	manifest, err := json.Marshal(w.files)
	if err != nil {
		return ticket.FileSet{}, err
	}
	if _, err := w.blob.Write(manifest); err != nil {
		return ticket.FileSet{}, err
	}
	manifestRange := ticket.BlobRange{BlobID: w.blobID, Offset: w.totalBytes, Length: int64(len(manifest))}
	return ticket.FileSet{Manifest: manifestRange, Files: w.files}, w.blob.Commit()
}
