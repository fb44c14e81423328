package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/blobstore"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// errRequestEnded is the error of a write to the body of a request that has ended.
var errRequestEnded = errors.New("the request has ended")

func buildRunQuery(run protocol.Run, name, value string) string {
	return "?" + url.Values{"ticket": {run.Ticket.String()}, "lease": {run.Token}, name: {value}}.Encode()
}

// OpenInput returns a reader of a part of one of the run's input blobs, or apierror.NotFound.
func (q Queue) OpenInput(ctx context.Context, run protocol.Run, blobRange ticket.BlobRange) (io.ReadCloser, error) {
	ctx, idleTimer, stop := startIdleTimer(ctx)
	response, err := q.sendRequest(ctx, http.MethodGet, api.PathInput+buildRunQuery(run, "range", blobRange.String()), nil, nil) //nolint:bodyclose // the caller closes it
	if err != nil {
		stop()
		return nil, err
	}
	return transferBody{ReadCloser: response.Body, idleTimer: idleTimer, onClose: stop}, nil
}

// StoreFiles makes the files that addFiles supplies, of up to maxBytes in all, the output files of run.
func (q Queue) StoreFiles(ctx context.Context, run protocol.Run, maxBytes int64, addFiles func(blobstore.FileSink) error) error {
	ctx, idleTimer, stop := startIdleTimer(ctx)
	defer stop()
	reader, writer := io.Pipe()
	writeResult := make(chan error, 1)
	go func() {
		err := blobstore.WriteFileStream(writer, addFiles)
		writer.CloseWithError(err)
		writeResult <- err
	}()
	endBody := func() { reader.CloseWithError(errRequestEnded) }
	body := transferBody{ReadCloser: io.NopCloser(reader), idleTimer: idleTimer, onClose: endBody}
	err := q.postStream(ctx, api.PathFiles+buildRunQuery(run, "maxBytes", strconv.FormatInt(maxBytes, 10)), body)
	endBody()
	if writeErr := <-writeResult; writeErr != nil && !errors.Is(writeErr, errRequestEnded) {
		return writeErr
	}
	if errors.Is(err, unexpectedResponseError{statusCode: http.StatusRequestEntityTooLarge}) {
		return apierror.New(apierror.TooLarge, "a proxy before the front rejected them as too large; raise its limit for %s", api.PathFiles)
	}
	return err
}

// postStream sends a POST request with a body of unknown length, and discards the response.
func (q Queue) postStream(ctx context.Context, requestURI string, body io.Reader) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, q.baseURL+requestURI, body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/octet-stream")
	response, err := q.doRequest(request)
	if err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, maxErrorBodyBytes)) // lets the connection be reused
	return response.Body.Close()
}
