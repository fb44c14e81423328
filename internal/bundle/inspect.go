package bundle

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/dustin/go-humanize"
)

const (
	maxEntries         = 200_000
	maxPathBytes       = 1024
	maxLinkTargetBytes = 4096
	// maxCompressionRatio detects zip bombs. Real programs and data have a ratio in the single digits.
	maxCompressionRatio = 200
	// ratioExemptBytes is the unpacked size up to which any compression ratio is accepted.
	ratioExemptBytes = 1 << 20
	// blockSize is the minimum disk usage of a file or directory, in bytes.
	blockSize = 4096
)

// inspectedArchive is a zip that is safe to unpack. Its entries' names are decoded.
type inspectedArchive struct {
	*zip.Reader
	diskBytes    int64    // the disk space that the contents need
	guessedNames []string // see decodeEntryName
}

// inspectArchive opens a zip of size bytes, and returns an error if it is unsupported or unsafe to unpack.
// The declared sizes can be trusted, because archive/zip enforces them.
func inspectArchive(file io.ReaderAt, size int64) (*inspectedArchive, error) {
	reader, err := zip.NewReader(file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, newCorruptZipError(err)
	}
	reader.RegisterDecompressor(bzip2Method, newBzip2Reader)
	archive := &inspectedArchive{Reader: reader}
	maxUnpackedBytes := uint64(max(size*maxCompressionRatio, ratioExemptBytes))
	var unpackedBytes uint64
	paths := map[string]bool{} // includes parent directories that have no entry of their own
	for _, entry := range archive.File {
		name, isGuessed := decodeEntryName(&entry.FileHeader)
		entry.Name = name
		if isGuessed {
			archive.guessedNames = append(archive.guessedNames, name)
		}
		if err := validateEntry(entry); err != nil {
			return nil, err
		}
		addPathAndParents(paths, entry.Name)
		if max(len(paths), len(archive.File)) > maxEntries {
			return nil, fmt.Errorf("the zip has more than %d files and directories", maxEntries)
		}
		unpackedBytes += min(entry.UncompressedSize64, maxUnpackedBytes+1) // min prevents an overflow
		if unpackedBytes > maxUnpackedBytes {
			return nil, fmt.Errorf("the zip would unpack to over %d times its size of %s, as a zip bomb does; if it is legitimate, store it uncompressed (zip -0)",
				maxCompressionRatio, humanize.IBytes(uint64(size)))
		}
	}
	archive.diskBytes = int64(unpackedBytes) + int64(len(paths))*blockSize
	return archive, nil
}

// addPathAndParents adds the relative path name and its parent directories, except ".", to paths.
func addPathAndParents(paths map[string]bool, name string) {
	name = path.Clean(name)
	for name != "." && !paths[name] {
		paths[name] = true
		name = path.Dir(name)
	}
}

func validateEntry(entry *zip.File) error {
	switch {
	case len(entry.Name) > maxPathBytes:
		return fmt.Errorf("the zip has the entry %.50q…, whose path is over %d bytes", entry.Name, maxPathBytes)
	case !filepath.IsLocal(entry.Name):
		return fmt.Errorf("the zip has the entry %q, which leads outside its directory", entry.Name)
	}
	if err := validateEncoding(entry); err != nil || entry.Mode().Type() != fs.ModeSymlink {
		return err
	}
	target, err := readLinkTarget(entry)
	if err != nil {
		return newCorruptZipError(err)
	}
	return validateLinkTarget(path.Clean(entry.Name), target)
}

func readLinkTarget(link *zip.File) (string, error) {
	content, err := link.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	target, err := io.ReadAll(io.LimitReader(content, maxLinkTargetBytes))
	return string(target), err
}

// validateLinkTarget checks lexically that target, relative to linkPath, is inside the bundle.
func validateLinkTarget(linkPath, target string) error {
	if filepath.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(linkPath), target)) {
		return newEscapingLinkError(linkPath)
	}
	return nil
}

func newEscapingLinkError(linkPath string) error {
	return fmt.Errorf("the zip has the link %q, which points outside its directory", linkPath)
}

func newCorruptZipError(cause error) error {
	return fmt.Errorf("the zip is corrupt (%w); upload it again", cause)
}
