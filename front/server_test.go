package front

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi/httpapitest"
	"workaholic/internal/apierror"
	"workaholic/internal/config"
)

// newTestServer returns a started server with no credentials, queue or socket.
func newTestServer(t *testing.T) *server {
	t.Helper()
	s, err := newServer(t.Context(), Options{Config: new(config.Config)}, "[::1]:0")
	require.NoError(t, err)
	s.health.markStarted()
	return s
}

func TestWrapRouteConvertsPanicToInternalError(t *testing.T) {
	handler := newTestServer(t).wrapRoute(route{scopes: auth.ScopeRead, handle: func(_ context.Context, r auth.Request) error {
		_ = r.WriteOK()
		panic("secret")
	}})
	assert.Equal(t, apierror.Internal, httpapitest.Request{}.Send(t, handler))
}

func TestSubmitRejectsCompressedBody(t *testing.T) {
	s := newTestServer(t)
	request := httpapitest.Request{Body: `{"data": {"taskName": "t", "input": 1}}`, Headers: []string{"Content-Encoding: gzip"}}
	assert.Equal(t, apierror.BadRequest, request.Send(t, s.wrapRoute(route{scopes: auth.ScopeSubmit, handle: s.rest.SubmitJob})))
}
