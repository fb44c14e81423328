package fanout

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"workaholic/internal/api"
)

var errItemTooLong = errors.New("rejected: it is not under an argument's limit of 128 KiB; pass a file's name instead")

// readItems sends the items of input to items, as the window permits.
func (r *Run) readItems(ctx context.Context, input io.Reader, items chan<- *Item) error {
	keys := newKeyGenerator(&r.options)
	defer keys.close()
	reader := newItemReader(input, r.options.IsNULSeparated)
	for {
		item, err := reader.readItem()
		if errors.Is(err, io.EOF) {
			r.isInputComplete.Store(true)
			return nil
		}
		if err != nil {
			return fmt.Errorf("cannot read the input after %d items: %w", r.itemCount.Load(), err)
		}
		item.Number = r.itemCount.Add(1)
		if item.Err == nil {
			if item.key, err = keys.generateKey(item); err != nil {
				return fmt.Errorf("cannot count occurrences in a temporary file; check TMPDIR: %w", err)
			}
		}
		if err := r.window.Acquire(ctx, item.countSlots()); err != nil {
			return err
		}
		items <- item
	}
}

// itemReader splits a stream into items.
type itemReader struct {
	source    *bufio.Reader
	separator byte
	isAtEOF   bool // a terminal can be read again after EOF
}

func newItemReader(input io.Reader, isNULSeparated bool) *itemReader {
	reader := &itemReader{source: bufio.NewReaderSize(input, api.MaxArgumentBytes+len("\r\n")), separator: '\n'}
	if isNULSeparated {
		reader.separator = 0
	}
	return reader
}

// readItem returns the next item, or io.EOF. An item that is too long has only its first bytes, and Err.
func (r *itemReader) readItem() (*Item, error) {
	if r.isAtEOF {
		return nil, io.EOF
	}
	line, err := r.source.ReadSlice(r.separator)
	if err == nil {
		line = line[:len(line)-1]
		if r.separator == '\n' {
			line = bytes.TrimSuffix(line, []byte("\r"))
		}
	}
	item := &Item{Text: string(line)}
	if len(line) > api.MaxArgumentBytes {
		item.Err = errItemTooLong
	}
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = r.source.ReadSlice(r.separator)
	}
	r.isAtEOF = errors.Is(err, io.EOF)
	if r.isAtEOF && item.Text != "" {
		return item, nil
	}
	return item, err
}
