package client

import (
	"encoding/json/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/protocol"
)

const (
	basePath   = "/prefix"
	validToken = "secret"
)

// startFinishServer starts a fake front that applies each finish request that carries validToken.
// The returned channel receives one value per request.
func startFinishServer(t *testing.T) (*httptest.Server, chan struct{}) {
	t.Helper()
	requests := make(chan struct{}, 8)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- struct{}{}
		var request api.FinishRequest
		assert.NoError(t, json.UnmarshalRead(r.Body, &request))
		assert.Equal(t, basePath+api.PathFinish, r.URL.Path)
		if r.Header.Get("Authorization") != "Bearer "+validToken {
			w.WriteHeader(http.StatusUnauthorized)
			assert.NoError(t, json.MarshalWrite(w, api.ErrorResponse{Code: apierror.Unauthorized, Error: "invalid token"}))
			return
		}
		assert.NoError(t, json.MarshalWrite(w, protocol.FinishResponse{Applied: true}))
	}))
	t.Cleanup(server.Close)
	return server, requests
}

func newTestQueue(t *testing.T, serverURL, token string) Queue {
	t.Helper()
	client, err := New(serverURL+basePath, token)
	require.NoError(t, err)
	return Queue{Client: client}
}

func requireFinishApplied(t *testing.T, queue Queue) {
	t.Helper()
	response, err := queue.Finish(t.Context(), []protocol.Report{{}}, nil)
	require.NoError(t, err)
	require.True(t, response.Applied)
}

func TestFinishSendsOneRequest(t *testing.T) {
	server, requests := startFinishServer(t)
	requireFinishApplied(t, newTestQueue(t, server.URL, validToken))
	assert.Len(t, requests, 1)
}

func TestFinishRecoversFromClosedConnection(t *testing.T) {
	server, requests := startFinishServer(t)
	queue := newTestQueue(t, server.URL, validToken)
	requireFinishApplied(t, queue)

	server.CloseClientConnections()
	// The transport may not have detected the close yet. That error is transient, and workers retry it.
	require.NoError(t, queue.Retry(t.Context(), func() error {
		_, err := queue.Finish(t.Context(), []protocol.Report{{}}, nil)
		return err
	}))
	assert.Len(t, requests, 2)
}

func TestFinishReturnsAPIError(t *testing.T) {
	server, _ := startFinishServer(t)
	_, err := newTestQueue(t, server.URL, "revoked").Finish(t.Context(), []protocol.Report{{}}, nil)
	require.ErrorIs(t, err, apierror.Unauthorized)
}

func TestFinishUsesConfiguredProxy(t *testing.T) {
	server, directRequests := startFinishServer(t)
	proxy, _ := startFinishServer(t)
	proxyURL, err := url.Parse(proxy.URL)
	require.NoError(t, err)
	queue := newTestQueue(t, server.URL, validToken)
	queue.transport.Proxy = http.ProxyURL(proxyURL)
	requireFinishApplied(t, queue)
	assert.Empty(t, directRequests)
}
