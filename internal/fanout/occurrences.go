package fanout

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"
)

const (
	digestBytes       = 16
	entryBytes        = digestBytes + 8 // a digest and its count, which is 0 in a free entry
	initialEntryCount = 1 << 12
	growthFactor      = 4
)

type digest [digestBytes]byte

type entry [entryBytes]byte

func (e *entry) getDigest() digest { return digest(e[:digestBytes]) }
func (e *entry) getCount() uint64  { return binary.LittleEndian.Uint64(e[digestBytes:]) }

// occurrenceCounter counts uniformly distributed digests. It is a hash table with linear probing in an
// unlinked temporary file, so memory does not grow with the input. Its zero value is ready to use.
type occurrenceCounter struct {
	file      *os.File
	capacity  int64
	usedCount int64
}

// increment adds one to the count of key, and returns the new count.
func (c *occurrenceCounter) increment(key digest) (uint64, error) {
	if c.usedCount >= c.capacity/2 {
		if err := c.growTable(); err != nil {
			return 0, err
		}
	}
	return c.addCount(key, 1)
}

func (c *occurrenceCounter) addCount(key digest, delta uint64) (uint64, error) {
	var current entry
	for index := int64(binary.LittleEndian.Uint64(key[:]) % uint64(c.capacity)); ; index = (index + 1) % c.capacity {
		if _, err := c.file.ReadAt(current[:], index*entryBytes); err != nil {
			return 0, err
		}
		count := current.getCount()
		if count == 0 {
			c.usedCount++
		} else if current.getDigest() != key {
			continue
		}
		_, err := c.file.WriteAt(binary.LittleEndian.AppendUint64(key[:], count+delta), index*entryBytes)
		return count + delta, err
	}
}

// growTable moves the entries to a larger file.
func (c *occurrenceCounter) growTable() error {
	file, err := os.CreateTemp("", "workaholic-map-")
	if err != nil {
		return err
	}
	previous := *c
	defer previous.close()
	*c = occurrenceCounter{file: file, capacity: max(growthFactor*previous.capacity, initialEntryCount)}
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	if err := file.Truncate(c.capacity * entryBytes); err != nil {
		return err
	}
	reader := bufio.NewReader(previous.file)
	var current entry
	for range previous.capacity {
		if _, err := io.ReadFull(reader, current[:]); err != nil {
			return err
		}
		if current.getCount() > 0 {
			if _, err := c.addCount(current.getDigest(), current.getCount()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *occurrenceCounter) close() {
	if c.file != nil {
		_ = c.file.Close() // its content is no longer needed
	}
}
