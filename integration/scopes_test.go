package integration

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/front"
	"workaholic/integration/harness"
)

// publicRoute marks a route in routeScopes that requires no credential.
const publicRoute = "public"

// routeScopes maps each route to the scopes that authorize it. The admin scope and the password authorize every
// route.
var routeScopes = map[string]string{
	"GET /info":    publicRoute,
	"GET /healthz": publicRoute,
	"GET /readyz":  publicRoute,

	"GET /openapi.json": publicRoute,
	"GET /docs":         publicRoute,

	"POST /work/new":      "submit",
	"POST /work/batch":    "submit",
	"POST /hooks/:task":   "submit",
	"POST /tasks/trigger": "submit",
	"POST /work/cancel":   "submit",
	"GET /work/status":    "submit read",
	"GET /work/result":    "submit read",
	"GET /work/output":    "submit read",
	"GET /work/file":      "submit read",

	"GET /work/list":        "read",
	"GET /work/count":       "read",
	"GET /tasks":            "read",
	"GET /tasks/partitions": "read",
	"GET /metrics":          "read",
	"GET /workers":          "read",
	"GET /api/worker/pools": "read",

	"POST /work/retry":   "admin",
	"POST /work/delete":  "admin",
	"POST /tasks/pause":  "admin",
	"POST /tasks/resume": "admin",
	"POST /pools/scale":  "admin",

	"POST /api/worker/claim":     "work",
	"POST /api/worker/renew":     "work",
	"POST /api/worker/finish":    "work",
	"GET /api/worker/input":      "work",
	"POST /api/worker/files":     "work",
	"POST /api/worker/result":    "work",
	"POST /api/worker/publish":   "work",
	"POST /api/worker/heartbeat": "work",
	"POST /api/worker/recover":   "work",

	"GET /api/worker/dependencies": "work",

	"POST /api/token":                 publicRoute, // the handler checks the name and secret in its body
	"GET /api/tasks/poll/:task":       "work",
	"GET /api/tasks/poll/batch/:task": "work",
	"GET /api/tasks/:id":              "work",
	"POST /api/tasks":                 "work",
	"POST /api/tasks/update-v2":       "work",
	"POST /api/tasks/:id/log":         "work",

	"GET /":             "submit read",
	"GET /ui/tickets":   "read",
	"GET /ui/schedules": "read",
	"POST /ui/trigger":  "submit",
	"GET /ui/workers":   "read",
	"GET /ui/ticket":    "submit read",
	"GET /ui/file":      "submit read",
	"GET /ui/output":    "submit read",
	"GET /ui/run":       "submit",
	"POST /ui/run":      "submit",
	"POST /ui/cancel":   "submit",
	"GET /ui/bulk":      "admin",
	"POST /ui/bulk":     "admin",
	"POST /ui/retry":    "admin",
	"POST /ui/pause":    "admin",
	"POST /ui/resume":   "admin",
	"POST /ui/scale":    "admin",
	"GET /ui/sign-in":   publicRoute,
	"POST /ui/sign-in":  publicRoute, // the handler checks the secret in its body
	"POST /ui/sign-out": publicRoute,
	"GET /ui/style.css": publicRoute,
	"GET /ui/live.js":   publicRoute,
	"GET /ui/run.js":    publicRoute,
	"GET /ui/icon.svg":  publicRoute,
}

// newTokenConfig returns an entry of front.tokens whose secret is name + "-secret".
func newTokenConfig(name, scopes string, tasks ...string) harness.Config {
	token := harness.Config{"name": name, "secret": name + "-secret", "scopes": strings.Fields(scopes)}
	if tasks != nil {
		token["tasks"] = tasks
	}
	return token
}

func TestScopeTableListsEveryRoute(t *testing.T) {
	t.Parallel()
	assert.ElementsMatch(t, front.Endpoints(), slices.Collect(maps.Keys(routeScopes)), "routeScopes must name every route")
}

func TestEveryRouteEnforcesItsScopes(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Config: harness.Config{
		"front.password": "password-secret",
		"front.tokens": []harness.Config{
			newTokenConfig("submit", "submit"), newTokenConfig("read", "read"), newTokenConfig("work", "work"), newTokenConfig("admin", "admin"),
			newTokenConfig("read+work", "read work"),
		},
	}})
	p.StartFront()
	session := harness.Decode[map[string]string](p.WithCredential("").Post("/api/token", `{"keyId": "admin", "keySecret": "admin-secret"}`))["token"]
	parameter := regexp.MustCompile(`[:*+]\w*`)
	for route, scopes := range routeScopes {
		t.Run(route, func(t *testing.T) {
			method, path, _ := strings.Cut(route, " ")
			path = parameter.ReplaceAllString(path, "absent")
			anonymous := p.WithTest(t).WithCredential("")
			for _, principal := range []string{"", "wrong", "submit", "read", "work", "read+work", "admin", "password"} {
				// The body is invalid for every route, so an authorized request changes nothing.
				responses := []harness.Response{anonymous.Send(method, path, "[")}
				if principal != "" {
					secret := principal + "-secret"
					responses = []harness.Response{
						anonymous.WithCredential(secret).Send(method, path, "["),
						anonymous.Send(method, path, "[", "X-Authorization: "+secret),
						anonymous.Send(method, path+"?password="+strings.ReplaceAll(secret, "+", "%2B"), "["),
					}
				}
				for _, response := range responses {
					assertAuthorization(t, response, principal, scopes)
				}
			}
			sessionPrincipal := "work" // a session has only the work scope, regardless of its token's scopes
			if strings.HasPrefix(path, "/hooks/") {
				sessionPrincipal = "wrong"
			}
			assertAuthorization(t, anonymous.Send(method, path, "[", "X-Authorization: "+session), sessionPrincipal, scopes)
			anonymous.WithCredential("password-secret").Send(method, path, "[", "Origin: https://other.example").RequireError(http.StatusForbidden, "forbidden")
		})
	}
	assert.NotContains(t, p.ReadLogs(), "-secret")
}

// assertAuthorization asserts that response is correct for a request by principal to a route that requires one of
// scopes.
func assertAuthorization(t *testing.T, response harness.Response, principal, scopes string) {
	t.Helper()
	assert.NotContains(t, response.Body, "-secret")
	hasScope := slices.ContainsFunc(strings.Fields(scopes), func(scope string) bool { return strings.Contains(principal, scope) })
	switch {
	case scopes == publicRoute || principal == "password" || principal == "admin" || hasScope:
		require.Contains(t, []int{http.StatusOK, http.StatusNoContent, http.StatusBadRequest, http.StatusNotFound}, response.Status, "%s: %s", principal, response.Body)
		assert.NotContains(t, response.Body, "no such endpoint")
	case principal == "" || principal == "wrong":
		response.RequireError(http.StatusUnauthorized, "unauthorized")
	default:
		response.RequireError(http.StatusForbidden, "forbidden")
	}
}
