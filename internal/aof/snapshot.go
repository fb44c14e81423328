package aof

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc64"
	"io"
	"path/filepath"
)

const (
	rdbEndOpcode = 0xFF

	// rdbPolynomial is that of CRC-64/Jones, in the reversed form that hash/crc64 takes.
	rdbPolynomial = 0x95AC9329AC4BC9B5
)

// hasSnapshot reports whether the name or the signature of a file says that it starts with an RDB snapshot.
func hasSnapshot(content io.ReaderAt, path string) bool {
	signature := make([]byte, len("VALKEY"))
	_, _ = content.ReadAt(signature, 0) // a short file has no signature, and the next read reports an I/O error
	return filepath.Ext(path) == ".rdb" || bytes.HasPrefix(signature, []byte("REDIS")) || string(signature) == "VALKEY"
}

// measureSnapshot returns the size of the RDB snapshot at the start of source, or io.EOF if it is
// corrupt. A snapshot ends with rdbEndOpcode and the checksum of all bytes up to there, so its
// end is found without decoding the values, whose encodings differ between versions.
func measureSnapshot(source io.Reader) (int64, error) {
	reader := bufio.NewReaderSize(source, readBufferSize)
	table := crc64.MakeTable(rdbPolynomial)
	var size int64
	var checksum uint64
	for {
		chunk, err := reader.ReadSlice(rdbEndOpcode)
		size += int64(len(chunk))
		checksum = ^crc64.Update(^checksum, table, chunk) // hash/crc64 inverts its input and output; Redis does not
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil {
			return 0, err
		}
		trailer, err := reader.Peek(crc64.Size)
		if err != nil {
			return 0, err
		}
		if binary.LittleEndian.Uint64(trailer) == checksum {
			return size + crc64.Size, nil
		}
	}
}
