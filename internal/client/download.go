package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/google/uuid"

	"workaholic/internal/ticket"
)

// fileDownload is the state of one call of DownloadFile.
type fileDownload struct {
	client        *Client
	requestURL    string
	size          int64
	destination   io.Writer
	receivedBytes int64
}

// downloadBody marks the errors of source as transient, which distinguishes them from those of the destination.
type downloadBody struct {
	client *Client
	source io.Reader
}

func (b downloadBody) Read(buffer []byte) (int, error) {
	byteCount, err := b.source.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.client.wrapUnreachable(err)
	}
	return byteCount, err
}

// DownloadFile writes file, an output file of the ticket id, to destination, and verifies its SHA-256.
// After a transient error it resumes at the first missing byte. After an error destination must be discarded.
func (c *Client) DownloadFile(ctx context.Context, id uuid.UUID, file ticket.File, destination io.Writer) error {
	hash := sha256.New()
	download := fileDownload{
		client:      c,
		requestURL:  c.baseURL + "/work/file?" + url.Values{"ticket": {id.String()}, "name": {file.Name}}.Encode(),
		size:        file.Size,
		destination: io.MultiWriter(destination, hash),
	}
	for download.receivedBytes < file.Size {
		err := c.Retry(ctx, func() error {
			startOffset := download.receivedBytes
			err := download.copyRemainder(ctx)
			if IsTransient(err) && download.receivedBytes > startOffset {
				return nil // progress restarts the retry timeout
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if actual := hex.EncodeToString(hash.Sum(nil)); actual != file.SHA256 {
		return fmt.Errorf("its sha256 is %s, but the record has %s; download it again, and if that fails too, retry the job", actual, file.SHA256)
	}
	return nil
}

// copyRemainder requests the bytes from d.receivedBytes on, and writes them to d.destination.
func (d *fileDownload) copyRemainder(ctx context.Context) error {
	ctx, idleTimer, stop := startIdleTimer(ctx)
	defer stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.requestURL, http.NoBody)
	if err != nil {
		return err
	}
	request.Header.Set("Accept-Encoding", "identity")
	if d.receivedBytes > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", d.receivedBytes))
	}
	response, err := d.client.doRequest(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body := downloadBody{client: d.client, source: transferBody{ReadCloser: response.Body, idleTimer: idleTimer}}
	if response.StatusCode == http.StatusOK { // a proxy may ignore Range
		if _, err := io.Copy(io.Discard, io.LimitReader(body, d.receivedBytes)); err != nil {
			return err
		}
	}
	copiedBytes, err := io.CopyBuffer(d.destination, io.LimitReader(body, d.size-d.receivedBytes), make([]byte, min(d.size, transferBufferBytes)))
	d.receivedBytes += copiedBytes
	if err == nil && d.receivedBytes < d.size {
		return fmt.Errorf("it has %d bytes, but the record has %d; download it again", d.receivedBytes, d.size)
	}
	return err
}
