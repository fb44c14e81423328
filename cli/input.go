package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

const (
	stdinPath = "-"
	mebibyte  = 1 << 20
)

// readInputFile reads the file at path, or stdin if path is "-". If the content exceeds
// maxBytes, it returns an error that ends with remedy.
func readInputFile(path string, maxBytes int64, remedy string) ([]byte, error) {
	content, err := readFilePrefix(path, maxBytes+1)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w", getInputName(path), pathErr.Err)
	}
	if int64(len(content)) > maxBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MiB; %s", getInputName(path), maxBytes/mebibyte, remedy)
	}
	return content, err
}

// readFilePrefix reads at most maxBytes from the file at path, or from stdin if path is "-".
func readFilePrefix(path string, maxBytes int64) ([]byte, error) {
	if path == stdinPath {
		return io.ReadAll(io.LimitReader(os.Stdin, maxBytes))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxBytes))
}

// getInputName returns the name of path for use in messages.
func getInputName(path string) string {
	if path == stdinPath {
		return "stdin"
	}
	return path
}
