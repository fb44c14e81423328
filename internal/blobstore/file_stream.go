package blobstore

import (
	"bufio"
	"errors"
	"io"
	"net/http/httputil"
	"net/url"

	"workaholic/internal/apierror"
)

// A file stream carries files of unknown size. Each is a line with its percent-encoded name, followed by its content
// in HTTP's chunked coding without a trailer. An empty line ends the stream, so a truncated stream is always detected.

// fileStreamWriter is the FileSink that writes a file stream.
type fileStreamWriter struct {
	stream io.Writer
	buffer []byte
}

// WriteFileStream writes the files that addFiles supplies to stream, for ReadFileStream.
func WriteFileStream(stream io.Writer, addFiles func(FileSink) error) error {
	if err := addFiles(fileStreamWriter{stream: stream, buffer: make([]byte, copyBufferBytes)}); err != nil {
		return err
	}
	_, err := io.WriteString(stream, "\n")
	return err
}

func (w fileStreamWriter) AddFile(name string, content io.Reader) error {
	if err := ValidateFileName(name); err != nil {
		return err
	}
	if _, err := io.WriteString(w.stream, url.PathEscape(name)+"\n"); err != nil {
		return err
	}
	chunks := httputil.NewChunkedWriter(w.stream)
	if _, err := io.CopyBuffer(chunks, content, w.buffer); err != nil {
		return err
	}
	return chunks.Close()
}

// ReadFileStream adds the files that WriteFileStream wrote to sink.
func ReadFileStream(stream io.Reader, sink FileSink) error {
	reader := bufio.NewReaderSize(stream, copyBufferBytes)
	for {
		line, err := reader.ReadSlice('\n')
		if err != nil {
			return newFileStreamError(err)
		}
		if len(line) == 1 {
			return nil
		}
		name, err := url.PathUnescape(string(line[:len(line)-1]))
		if err != nil {
			return apierror.New(apierror.BadRequest, "invalid file name %.200q: must be percent-encoded", line)
		}
		if err := sink.AddFile(name, chunkReader{httputil.NewChunkedReader(reader)}); err != nil {
			return err
		}
	}
}

// chunkReader converts the errors of a file's content.
type chunkReader struct{ io.Reader }

func (r chunkReader) Read(buffer []byte) (int, error) {
	count, err := r.Reader.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = newFileStreamError(err)
	}
	return count, err
}

func newFileStreamError(cause error) error {
	return apierror.New(apierror.BadRequest, "the stream of files is incomplete or malformed (%v); send it again", cause)
}
