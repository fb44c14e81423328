// Package aof validates the append-only files of a Redis data directory, and trims the NUL bytes
// that a power failure can leave at their end.
package aof

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

const readBufferSize = 64 << 10

// NULTail is a run of NUL bytes between the data of a file and its end.
type NULTail struct {
	Path      string
	Offset    int64 // of the first NUL byte
	ByteCount int64
}

// Trim truncates the file at t.Offset. No server may be running on the data directory.
func (t NULTail) Trim() error {
	file, err := os.OpenFile(t.Path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(t.Offset), file.Sync(), file.Close())
}

// CorruptionError reports a file that Redis cannot load completely.
type CorruptionError struct {
	Path   string
	Reason string

	// IsTruncatable reports that truncating the file to ValidSize bytes leaves the data of an
	// earlier point in time.
	IsTruncatable bool
	ValidSize     int64
}

// Error implements the error interface.
func (e *CorruptionError) Error() string { return e.Path + " " + e.Reason }

// Validate reads the append-only files in dataDirectory, and returns their NUL tails. It returns
// a *CorruptionError for any other defect, except an incomplete command at the end of the last
// file, which Redis discards. It writes nothing, and accepts a directory without data.
func Validate(dataDirectory string) ([]NULTail, error) {
	paths, err := listFiles(dataDirectory)
	if err != nil {
		return nil, err
	}
	var tails []NULTail
	for index, path := range paths {
		tail, err := validateFile(path, index == len(paths)-1)
		if err != nil {
			return nil, err
		}
		if tail.ByteCount > 0 {
			tails = append(tails, tail)
		}
	}
	return tails, nil
}

// validateFile ignores what a server appends after the file is opened.
func validateFile(path string, isLast bool) (NULTail, error) {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return NULTail{}, &CorruptionError{Path: path, Reason: "is in the manifest, but does not exist"}
	}
	if err != nil {
		return NULTail{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return NULTail{}, err
	}
	dataSize, err := validateContent(io.NewSectionReader(file, 0, info.Size()), path, isLast)
	return NULTail{Path: path, Offset: dataSize, ByteCount: info.Size() - dataSize}, err
}

// validateContent checks an optional RDB snapshot and the commands after it. It returns the size
// of content without its NUL tail.
func validateContent(content *io.SectionReader, path string, isLast bool) (int64, error) {
	var snapshotSize int64
	if hasSnapshot(content, path) {
		var err error
		snapshotSize, err = measureSnapshot(io.NewSectionReader(content, 0, content.Size()))
		if errors.Is(err, io.EOF) {
			return 0, &CorruptionError{Path: path, Reason: "has an RDB snapshot without a valid checksum"}
		}
		if err != nil {
			return 0, err
		}
	}
	// The snapshot is excluded because its checksum can end with NUL bytes.
	dataSize, err := findNULTail(content, snapshotSize)
	if err != nil {
		return 0, err
	}
	commandsSize, err := measureCommands(io.NewSectionReader(content, snapshotSize, dataSize-snapshotSize))
	isIncomplete := errors.Is(err, io.ErrUnexpectedEOF)
	// If the first command after a snapshot is incomplete, Redis 6.2 truncates the file at offset 0.
	isSnapshotAtRisk := snapshotSize > 0 && commandsSize == 0
	switch {
	case isIncomplete && isLast && !isSnapshotAtRisk:
		return dataSize, nil
	case isIncomplete, errors.Is(err, errInvalidCommand):
		validSize := snapshotSize + commandsSize
		reason := fmt.Sprintf("has an invalid command or transaction at offset %d", validSize)
		return 0, &CorruptionError{Path: path, Reason: reason, IsTruncatable: isLast, ValidSize: validSize}
	default:
		return dataSize, err
	}
}

// findNULTail returns the lowest offset, at least minOffset, from which content has only NUL bytes.
func findNULTail(content *io.SectionReader, minOffset int64) (int64, error) {
	buffer := make([]byte, readBufferSize)
	for end := content.Size(); end > minOffset; {
		start := max(minOffset, end-readBufferSize)
		chunk := buffer[:end-start]
		if _, err := content.ReadAt(chunk, start); err != nil {
			return 0, err
		}
		if data := bytes.TrimRight(chunk, "\x00"); len(data) > 0 {
			return start + int64(len(data)), nil
		}
		end = start
	}
	return minOffset, nil
}
