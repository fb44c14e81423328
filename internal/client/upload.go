package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"os"
	"strings"
)

// MultipartOverheadBytes is an upper bound for what a batch with files adds to the size of its jobs, as the front counts it.
const MultipartOverheadBytes = 1 << 10

const transferBufferBytes = 256 << 10

// LocalFile is a regular file to upload. Each attempt of a request reads it again.
type LocalFile struct {
	Path string
	Name string // in the job's input directory
	Size int64
}

// formField is a part of a multipart form that is not a file.
type formField struct{ name, value string }

// multipartBody is a multipart form whose files stay on disk until it is written.
type multipartBody struct {
	contentType string
	files       []LocalFile
	framing     [][]byte // the bytes before each file, and those after the last
}

func newMultipartBody(fields []formField, files []LocalFile) multipartBody {
	var buffer bytes.Buffer // writes to it cannot fail
	form := multipart.NewWriter(&buffer)
	body := multipartBody{contentType: form.FormDataContentType(), files: files}
	for _, field := range fields {
		_ = form.WriteField(field.name, field.value)
	}
	for _, file := range files {
		// The extended notation of RFC 2231 carries any name; clients disagree on the escapes in a quoted one.
		disposition := `form-data; name="files"; filename*=UTF-8''` + strings.ReplaceAll(url.QueryEscape(file.Name), "+", "%20")
		_, _ = form.CreatePart(textproto.MIMEHeader{"Content-Disposition": {disposition}})
		body.framing = append(body.framing, buffer.Bytes())
		buffer = bytes.Buffer{}
	}
	_ = form.Close()
	body.framing = append(body.framing, buffer.Bytes())
	return body
}

func (b multipartBody) countBytes() (byteCount int64) {
	for _, framing := range b.framing {
		byteCount += int64(len(framing))
	}
	for _, file := range b.files {
		byteCount += file.Size
	}
	return byteCount
}

// writeBody writes the form to destination. After an error the form is incomplete, so the front enqueues nothing.
func (b multipartBody) writeBody(destination io.Writer) error {
	buffer := make([]byte, transferBufferBytes)
	for index, framing := range b.framing {
		if _, err := destination.Write(framing); err != nil {
			return err
		}
		if index < len(b.files) {
			if err := b.files[index].copyContent(destination, buffer); err != nil {
				return fmt.Errorf("cannot upload %s: %w", b.files[index].Path, err)
			}
		}
	}
	return nil
}

func (f LocalFile) copyContent(destination io.Writer, buffer []byte) error {
	file, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	copiedBytes, err := io.CopyBuffer(destination, io.LimitReader(file, f.Size), buffer)
	if err != nil {
		return err
	}
	if excessBytes, _ := file.Read(buffer[:1]); copiedBytes < f.Size || excessBytes > 0 {
		return fmt.Errorf("its size is no longer %d bytes; repeat the command once the file is complete", f.Size)
	}
	return nil
}

// postMultipart streams body to requestURI and decodes the JSON response into result.
func (c *Client) postMultipart(ctx context.Context, requestURI string, header http.Header, body multipartBody, result any) error {
	allHeaders := http.Header{"Content-Type": {body.contentType}}
	maps.Copy(allHeaders, header)
	if len(body.files) == 0 {
		return c.call(ctx, http.MethodPost, requestURI, allHeaders, body.framing[0], result)
	}
	ctx, idleTimer, stop := startIdleTimer(ctx)
	defer stop()
	reader, writer := io.Pipe()
	defer reader.Close()
	requestBody := transferBody{ReadCloser: reader, idleTimer: idleTimer, onClose: func() {}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.baseURL+requestURI, requestBody)
	if err != nil {
		return err
	}
	request.ContentLength = body.countBytes()
	request.Header = allHeaders

	writeResult := make(chan error, 1)
	go func() {
		writeErr := body.writeBody(writer)
		writeResult <- writeErr
		writer.CloseWithError(writeErr)
	}()
	response, err := c.doRequest(request)
	if err == nil {
		return c.decodeResponse(response, result)
	}
	_ = reader.Close()
	if writeErr := <-writeResult; writeErr != nil && !errors.Is(writeErr, io.ErrClosedPipe) {
		return writeErr // a local failure, which is not transient
	}
	return err
}
