package auth

import (
	"testing"

	"github.com/gofiber/fiber/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/front/internal/httpapi"
	"workaholic/front/internal/httpapi/httpapitest"
	"workaholic/internal/apierror"
	"workaholic/internal/config"
)

func newLoopbackAuthorizer(t *testing.T, password string) *Authorizer {
	t.Helper()
	authorizer, err := NewAuthorizer(config.Front{Password: password}, "[::1]:0")
	require.NoError(t, err)
	return authorizer
}

// authorizeRequest returns the error code that request gets from a route with the required scopes, or "".
func authorizeRequest(t *testing.T, authorizer *Authorizer, required Scope, request httpapitest.Request) apierror.Code {
	t.Helper()
	return request.Send(t, func(c *fiber.Ctx) error {
		r := httpapi.Request{Ctx: c}
		if _, err := authorizer.Authorize(r, required); err != nil {
			return err
		}
		return r.WriteOK()
	})
}

func TestAuthorizeChecksPasswordInHeaderQueryAndBody(t *testing.T) {
	authorizer := newLoopbackAuthorizer(t, "secret")
	for expected, requests := range map[apierror.Code][]httpapitest.Request{
		"": {
			{Headers: []string{"authorization: bearer secret"}},
			{Query: "password=secret", Headers: []string{"Host: jobs.example", "X-Forwarded-For: 192.0.2.1"}},
			{Body: `{"data": {"password": "x"}, "password": "secret"}`},
			{Body: "data[a]=%ff&password=secret"},
		},
		apierror.Unauthorized: {
			{},
			{Headers: []string{"Authorization: Bearer secret2"}},
			{Headers: []string{"Authorization: Bearer "}},
			{Query: "password=secre"},
			{Body: `{"data": {"password": "secret"}}`},
			{Body: `{"password": ["secret"]}`},
			{Body: `{"password": "secret`},
		},
		apierror.Forbidden: {{Query: "password=secret", Headers: []string{"Origin: https://other.example"}}},
	} {
		for _, request := range requests {
			assert.Equal(t, expected, authorizeRequest(t, authorizer, ScopeRead, request), "%+v", request)
		}
	}
	assert.Empty(t, authorizeRequest(t, authorizer, Public, httpapitest.Request{}))
}

func TestAuthorizeLeavesBodyReadable(t *testing.T) {
	authorizer := newLoopbackAuthorizer(t, "secret")
	request := httpapitest.Request{Body: `{"password": "secret", "pool": "a"}`}
	assert.Empty(t, request.Send(t, func(c *fiber.Ctx) error {
		r := httpapi.Request{Ctx: c}
		_, err := authorizer.Authorize(r, ScopeAdmin)
		require.NoError(t, err)
		fields, err := r.DecodeFields("pool")
		require.NoError(t, err)
		assert.Equal(t, []string{"a"}, fields)
		return r.WriteOK()
	}))
}

func TestAuthorizeWithoutCredentialsAcceptsOnlyLocalRequests(t *testing.T) {
	authorizer := newLoopbackAuthorizer(t, "")
	for expected, headers := range map[apierror.Code][]string{
		"": {"Host: 127.0.0.1", "Host: [::1]:8007", "Host: LOCALHOST", "Origin: http://localhost:8007", "Sec-Fetch-Site: none"},
		apierror.Forbidden: {
			"Host: other.example:8007", "Host: localhost.example", "Host: 127.0.0.1.example", "Host: 0.0.0.0:8007",
			"Origin: null", "origin: http://localhost:3000", "Sec-Fetch-Site: cross-site", "sec-fetch-site: same-site",
			"Forwarded: for=192.0.2.1", "x-forwarded-for: 192.0.2.1", "X-Real-IP: 192.0.2.1", "Via: 1.1 proxy",
		},
	} {
		for _, header := range headers {
			request := httpapitest.Request{Headers: []string{header}}
			for _, required := range []Scope{Public, ScopeSubmit} {
				assert.Equal(t, expected, authorizeRequest(t, authorizer, required, request), header)
			}
		}
	}
}

func TestAuthorizeRejectsRouteWithoutScopes(t *testing.T) {
	request := httpapitest.Request{Query: "password=secret"}
	for _, password := range []string{"", "secret"} {
		assert.Equal(t, apierror.Forbidden, authorizeRequest(t, newLoopbackAuthorizer(t, password), 0, request))
	}
}

func TestReloadKeepsLastCredentialOfPublicFront(t *testing.T) {
	authorizer, err := NewAuthorizer(config.Front{Password: "secret"}, "0.0.0.0:8007")
	require.NoError(t, err)
	require.ErrorContains(t, authorizer.Reload(config.Front{}), "front.password")
	assert.Equal(t, apierror.Unauthorized, authorizeRequest(t, authorizer, ScopeRead, httpapitest.Request{}))
	assert.Empty(t, authorizeRequest(t, authorizer, ScopeRead, httpapitest.Request{Query: "password=secret"}))
}
