package aof

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
)

const (
	lineTerminator   = "\r\n"
	annotationPrefix = "#TS:"

	// maxLength is the default proto-max-bulk-len. It also bounds the argument count.
	maxLength = 512 << 20
)

var errInvalidCommand = errors.New("invalid command")

// commandReader reads commands, which are RESP arrays of bulk strings.
type commandReader struct {
	reader *bufio.Reader
	offset int64
}

// measureCommands returns the size of the complete commands and transactions at the start of
// source. If more follows, the error is io.ErrUnexpectedEOF or errInvalidCommand.
func measureCommands(source io.Reader) (validSize int64, err error) {
	r := commandReader{reader: bufio.NewReaderSize(source, readBufferSize)}
	isInTransaction := false
	for {
		if _, err := r.reader.Peek(1); errors.Is(err, io.EOF) && !isInTransaction {
			return validSize, nil
		}
		name, err := r.readCommand()
		if errors.Is(err, io.EOF) {
			return validSize, io.ErrUnexpectedEOF
		}
		if err != nil {
			return validSize, err
		}
		isInTransaction = name == "MULTI" || (isInTransaction && name != "EXEC")
		if !isInTransaction {
			validSize = r.offset
		}
	}
}

// readCommand consumes one command and returns its name in upper case. A timestamp annotation
// has no name.
func (r *commandReader) readCommand() (name string, err error) {
	if prefix, _ := r.reader.Peek(len(annotationPrefix)); len(prefix) > 0 && bytes.HasPrefix([]byte(annotationPrefix), prefix) {
		_, err := r.readLine()
		return "", err
	}
	argumentCount, err := r.readLength('*')
	if err != nil {
		return "", err
	}
	if argumentCount == 0 {
		return "", errInvalidCommand
	}
	for index := range argumentCount {
		length, err := r.readLength('$')
		if err != nil {
			return "", err
		}
		if index == 0 {
			if name, err = r.peekName(length); err != nil {
				return "", err
			}
		}
		if err := r.skipString(length); err != nil {
			return "", err
		}
	}
	return name, nil
}

func (r *commandReader) readLine() ([]byte, error) {
	line, err := r.reader.ReadSlice('\n')
	r.offset += int64(len(line))
	if errors.Is(err, bufio.ErrBufferFull) {
		return nil, errInvalidCommand
	}
	return line, err
}

// readLength consumes a line of typePrefix and a decimal number. It returns io.EOF only if source
// ends within a valid line.
func (r *commandReader) readLength(typePrefix byte) (int, error) {
	line, err := r.readLine()
	if len(line) == 0 {
		return 0, err
	}
	terminator := bytes.TrimLeft(line[1:], "0123456789")
	if line[0] != typePrefix || !bytes.HasPrefix([]byte(lineTerminator), terminator) {
		return 0, errInvalidCommand
	}
	digits := line[1 : len(line)-len(terminator)]
	if err != nil && len(digits) == 0 {
		return 0, err
	}
	length, parseErr := strconv.Atoi(string(digits))
	if parseErr != nil || length > maxLength {
		return 0, errInvalidCommand
	}
	return length, err
}

// peekName returns the next length bytes in upper case. They must be printable ASCII.
func (r *commandReader) peekName(length int) (string, error) {
	name, err := r.reader.Peek(length)
	isUnprintable := func(character rune) bool { return character <= ' ' || character > '~' }
	if length == 0 || errors.Is(err, bufio.ErrBufferFull) || bytes.ContainsFunc(name, isUnprintable) {
		return "", errInvalidCommand
	}
	return string(bytes.ToUpper(name)), err
}

// skipString consumes length bytes and the line terminator after them.
func (r *commandReader) skipString(length int) error {
	discardedCount, err := r.reader.Discard(length)
	r.offset += int64(discardedCount)
	if err != nil {
		return err
	}
	terminator, err := r.readLine()
	if !bytes.HasPrefix([]byte(lineTerminator), terminator) {
		return errInvalidCommand
	}
	return err
}
