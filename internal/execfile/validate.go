package execfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	maxFirstLineBytes = 256
	utf8ByteOrderMark = "\xef\xbb\xbf"
)

// Validate returns an error if the command cannot start, as far as that is detectable without starting it.
func (c *Command) Validate() error {
	if info, err := os.Stat(c.Dir); err != nil || !info.IsDir() {
		return fmt.Errorf("cannot run %s: its working directory %s does not exist; create it, or change options.cwd", c.File, c.Dir)
	}
	path, lookupErr := c.findExecutable(c.File)
	info, err := os.Stat(path)
	relativeFile := strings.TrimPrefix(c.File, c.Dir+"/")
	switch {
	case errors.Is(err, fs.ErrNotExist) && strings.ContainsAny(relativeFile, " \t"):
		return fmt.Errorf("cannot run %q: no program has this name, which contains whitespace; "+
			"put only the program's path in execFile, and each argument in args", relativeFile)
	case lookupErr != nil:
		return lookupErr
	case errors.Is(err, fs.ErrNotExist) && filepath.IsAbs(relativeFile):
		return fmt.Errorf("cannot run %s: the file does not exist; check execFile", path)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot run %s: the file does not exist; check execFile, which is relative to %s", path, c.Dir)
	case err != nil:
		return fmt.Errorf("cannot run %s: %w", path, errors.Unwrap(err))
	case info.IsDir():
		return fmt.Errorf("cannot run %s: it is a directory; name a program in execFile", path)
	case !isExecutable(path):
		return fmt.Errorf("cannot run %s: it is not executable; give it permission with chmod +x", path)
	}
	return c.validateScript(path)
}

// validateScript checks the first line of the file at path for defects that the kernel reports as
// ENOENT or not at all. It accepts any binary.
func (c *Command) validateScript(path string) error {
	line := readFirstLine(path)
	shebang, hasShebang := bytes.CutPrefix(line, []byte("#!"))
	switch {
	case isBinary(line):
		return nil
	case bytes.HasPrefix(line, []byte(utf8ByteOrderMark)):
		return fmt.Errorf("cannot run %s: it begins with a byte order mark (BOM); save it as UTF-8 without one", path)
	case bytes.HasSuffix(line, []byte("\r")):
		return fmt.Errorf("cannot run %s: it has Windows (CRLF) line endings; convert them to LF, for example with dos2unix", path)
	case !hasShebang:
		return nil
	}

	interpreter := parseInterpreter(string(shebang))
	if interpreter == "" {
		return nil
	}
	if interpreterPath, err := c.findExecutable(interpreter); err != nil || !isExecutable(interpreterPath) {
		return fmt.Errorf("cannot run %s: its interpreter %s is missing; install it, or change the #! line", path, interpreter)
	}
	return nil
}

// parseInterpreter returns the program that the text after "#!" names, or "" if there is none.
// For "/usr/bin/env node" that is "node".
func parseInterpreter(shebang string) string {
	fields := strings.Fields(shebang)
	switch {
	case len(fields) == 0:
		return ""
	case len(fields) > 1 && filepath.Base(fields[0]) == "env" && !strings.HasPrefix(fields[1], "-"):
		return fields[1]
	default:
		return fields[0]
	}
}

// readFirstLine returns up to maxFirstLineBytes of the file's first line, or nil if it is unreadable.
func readFirstLine(path string) []byte {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	buffer := make([]byte, maxFirstLineBytes)
	n, _ := file.Read(buffer)
	line, _, _ := bytes.Cut(buffer[:n], []byte("\n"))
	return line
}

func isBinary(firstLine []byte) bool { return bytes.IndexByte(firstLine, 0) >= 0 }

// diagnoseExecError converts execErr, the errno from executing path, to an error that names the cause.
func (c *Command) diagnoseExecError(path string, execErr error) error {
	if err := c.Validate(); err != nil {
		return err
	}
	switch {
	case errors.Is(execErr, syscall.ENOENT):
		return fmt.Errorf("cannot run %s: the loader that it was linked with is missing; build it for this system", path)
	case errors.Is(execErr, syscall.ENOEXEC):
		return fmt.Errorf("cannot run %s: it is neither a script nor a program for this platform", path)
	case errors.Is(execErr, syscall.EPERM) && (c.UID != nil || c.GID != nil):
		return fmt.Errorf("cannot run %s as another user: options.uid and gid need a worker that runs as root", path)
	default:
		return fmt.Errorf("cannot run %s: %w", path, execErr)
	}
}
