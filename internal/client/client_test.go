package client

import (
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/api"
	"workaholic/internal/apierror"
)

// startRecordingServer starts a fake front that accepts every request and sends its header on the returned channel.
func startRecordingServer(t *testing.T) (serverURL string, headers chan http.Header) {
	t.Helper()
	headers = make(chan http.Header, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		headers <- r.Header
		_, _ = io.WriteString(w, `{"result":true}`)
	}))
	t.Cleanup(server.Close)
	return server.URL, headers
}

func TestClientSetsContentTypeOfEachBody(t *testing.T) {
	serverURL, headers := startRecordingServer(t)
	client, err := New(serverURL, "")
	require.NoError(t, err)
	receiveMediaType := func() string {
		mediaType, _, _ := strings.Cut((<-headers).Get("Content-Type"), ";")
		return mediaType
	}

	require.NoError(t, client.Post(t.Context(), "/tasks/pause", api.TaskRequest{TaskName: "echo"}, nil))
	assert.Equal(t, "application/json", receiveMediaType())

	_, err = client.SubmitBatch(t.Context(), "", [][]byte{[]byte("{}")}, nil, "")
	require.NoError(t, err)
	assert.Equal(t, "application/json", receiveMediaType())

	_, err = client.Submit(t.Context(), Job{Task: "echo"})
	require.NoError(t, err)
	assert.Equal(t, "multipart/form-data", receiveMediaType())

	require.NoError(t, client.Get(t.Context(), "/tasks", nil, nil))
	assert.Empty(t, receiveMediaType())
}

func TestNewRejectsTokenWithControlCharacter(t *testing.T) {
	serverURL, _ := startRecordingServer(t)
	_, err := New(serverURL, "two\nlines")
	require.ErrorContains(t, err, "control character")
	assert.NotContains(t, err.Error(), "lines")
}

func TestNewTrimsWhitespaceFromToken(t *testing.T) {
	serverURL, headers := startRecordingServer(t)
	client, err := New(serverURL, "secret\r\n")
	require.NoError(t, err)
	require.NoError(t, client.Get(t.Context(), "/tasks", nil, nil))
	assert.Equal(t, "Bearer secret", (<-headers).Get("Authorization"))
}

func TestSubmitBatchRejectsKeyWithControlCharacterPermanently(t *testing.T) {
	serverURL, _ := startRecordingServer(t)
	client, err := New(serverURL, "")
	require.NoError(t, err)
	_, err = client.SubmitBatch(t.Context(), "", nil, nil, "key\r")
	require.ErrorContains(t, err, "control character")
	assert.False(t, IsTransient(err))
}

func TestSubmitBatchReturnsJobErrorForResponseWithJobIndex(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusConflict)
		assert.NoError(t, json.MarshalWrite(w, api.ErrorResponse{Code: apierror.Conflict, Error: "data[0]: duplicate key", JobIndex: new(0)}))
	}))
	t.Cleanup(server.Close)
	client, err := New(server.URL, "")
	require.NoError(t, err)

	_, err = client.SubmitBatch(t.Context(), "", nil, nil, "")
	require.ErrorIs(t, err, apierror.Conflict)
	jobErr, ok := errors.AsType[*apierror.JobError](err)
	require.True(t, ok)
	assert.Zero(t, jobErr.Index)
	assert.EqualError(t, jobErr.Err, "duplicate key")
}
