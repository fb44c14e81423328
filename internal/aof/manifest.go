package aof

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// The default names. Redis 6.2 has one file. Redis 7 and Valkey have a directory with a manifest.
const (
	singleFileName = "appendonly.aof"
	directoryName  = "appendonlydir"
	manifestName   = singleFileName + ".manifest"
)

// listFiles returns the paths of the append-only files in dataDirectory, in load order.
func listFiles(dataDirectory string) ([]string, error) {
	singleFilePath := filepath.Join(dataDirectory, singleFileName)
	directory := filepath.Join(dataDirectory, directoryName)
	manifestPath := filepath.Join(directory, manifestName)
	manifest, err := os.ReadFile(manifestPath)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		switch {
		case isExistingFile(singleFilePath):
			return []string{singleFilePath}, nil
		case hasWrittenData(directory):
			return nil, &CorruptionError{Path: manifestPath, Reason: "does not exist, but its directory has data"}
		default:
			return nil, nil
		}
	}
	if err != nil {
		return nil, err
	}
	names, err := parseManifest(string(manifest))
	if err != nil {
		return nil, &CorruptionError{Path: manifestPath, Reason: err.Error()}
	}
	var paths []string
	for _, name := range names {
		paths = append(paths, filepath.Join(directory, name))
	}
	// An upgrade from 6.2 writes the manifest before it moves the file, and resumes after a crash.
	if slices.Equal(names, []string{singleFileName}) && !isExistingFile(paths[0]) {
		return []string{singleFilePath}, nil
	}
	return paths, nil
}

func isExistingFile(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// hasWrittenData reports whether directory has more than what a server's first start creates
// before the manifest: the first base file, and an empty incremental file.
func hasWrittenData(directory string) bool {
	entries, _ := os.ReadDir(directory)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		suffix, isAppendOnlyFile := strings.CutPrefix(entry.Name(), singleFileName)
		info, err := entry.Info()
		return isAppendOnlyFile && !strings.HasPrefix(suffix, ".1.base.") && err == nil && info.Size() > 0
	})
}

// parseManifest returns the name of the base file, if any, and then those of the incremental files.
// A line has pairs of a key and a value, as in "file appendonly.aof.1.incr.aof seq 1 type i".
func parseManifest(manifest string) ([]string, error) {
	var baseNames, incrementalNames []string
	lineNumber, lastSequence := 0, 0
	for line := range strings.Lines(manifest) {
		lineNumber++
		if line[0] == '#' {
			continue
		}
		name, sequence, fileType := parseManifestLine(line)
		switch {
		case fileType == "b" && len(baseNames) == 0:
			baseNames = append(baseNames, name)
		case fileType == "i" && sequence > lastSequence:
			incrementalNames = append(incrementalNames, name)
			lastSequence = sequence
		case fileType != "h": // a history file is obsolete, and is not loaded
			return nil, fmt.Errorf("has an invalid entry on line %d", lineNumber)
		}
	}
	if len(baseNames)+len(incrementalNames) == 0 {
		return nil, errors.New("lists no file")
	}
	return slices.Concat(baseNames, incrementalNames), nil
}

// parseManifestLine returns zero values if line is invalid.
func parseManifestLine(line string) (name string, sequence int, fileType string) {
	fields := strings.Fields(line)
	if len(fields)%2 != 0 || !strings.HasSuffix(line, "\n") {
		return "", 0, ""
	}
	values := map[string]string{}
	for pair := range slices.Chunk(fields, 2) {
		values[pair[0]] = pair[1]
	}
	name = values["file"]
	sequence, err := strconv.Atoi(values["seq"])
	if err != nil || sequence < 1 || name != filepath.Base(name) || strings.ContainsRune(line, 0) {
		return "", 0, ""
	}
	return name, sequence, values["type"]
}
