package integration

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const acceptHTMLHeader = "Accept: text/html"

// newAnonymousClient returns a copy of client that has no credential and follows no redirect.
func newAnonymousClient(client harness.Client) harness.Client {
	client.HTTP = new(*client.HTTP)
	client.HTTP.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return client.WithCredential("")
}

// signIn signs in with secret and returns the session cookie.
func signIn(t *testing.T, anonymous harness.Client, secret string, headers ...string) *http.Cookie {
	t.Helper()
	response := anonymous.Post("/ui/sign-in", "password="+secret, headers...)
	require.Equal(t, http.StatusSeeOther, response.Status, response.Body)
	cookie, err := http.ParseSetCookie(response.Header.Get("Set-Cookie"))
	require.NoError(t, err)
	return cookie
}

func formatCookieHeader(cookie *http.Cookie) string {
	return "Cookie: " + cookie.Name + "=" + cookie.Value
}

// getPage requests path as HTML, requires status 200, and returns the body.
func getPage(t *testing.T, client harness.Client, path string, headers ...string) string {
	t.Helper()
	response := client.Get(path, append(headers, acceptHTMLHeader)...)
	require.Equal(t, http.StatusOK, response.Status, response.Body)
	return response.Body
}

func TestDashboardSessionEnforcesScopesAndOrigin(t *testing.T) {
	t.Parallel()
	cert, key := harness.CreateCertificate(t)
	setup := harness.Setup{Redis: harness.StartRedis(t), Config: harness.Config{"front.password": "password-secret", "front.tokens": []harness.Config{
		newTokenConfig("read", "read"), newTokenConfig("submit", "submit"), newTokenConfig("work", "work"), newTokenConfig("cat", "admin", "cat"),
	}}}
	p, second := harness.New(t, setup), harness.New(t, setup)
	p.StartUp()
	anonymous := newAnonymousClient(p.Client)
	echoTicket := p.RunJob("echo", "private").Ticket
	cookie := signIn(t, anonymous, "password-secret")

	t.Run("the cookie is valid on every front, for dashboard pages only", func(t *testing.T) {
		assert.True(t, cookie.HttpOnly)
		assert.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
		assert.False(t, cookie.Secure)
		assert.NotContains(t, cookie.Value, "secret")
		anonymous.Get("/tasks", formatCookieHeader(cookie)).RequireError(http.StatusUnauthorized, "unauthorized")
		anonymous.WithCredential(cookie.Value).Get("/").RequireError(http.StatusUnauthorized, "unauthorized")
		assert.True(t, signIn(t, anonymous, "read-secret", "Origin: "+strings.Replace(p.URL, "http", "https", 1)).Secure, "behind a proxy's TLS")

		second.Configure(harness.Config{"front.tls.cert": cert, "front.tls.key": key})
		second.Client = newTLSClient(t, second.Client, second.Port, cert)
		second.StartFront()
		assert.Contains(t, getPage(t, newAnonymousClient(second.Client), "/", formatCookieHeader(cookie)), "Sign out")
		assert.True(t, signIn(t, newAnonymousClient(second.Client), "read-secret").Secure)
	})
	t.Run("sign-in redirects only to a dashboard page", func(t *testing.T) {
		assert.Equal(t, "/ui/sign-in?next=%2Fui%2Ftickets%3Ftask%3Da", anonymous.Get("/ui/tickets?task=a&password=wrong", acceptHTMLHeader).Header.Get("Location"))
		for next, expected := range map[string]string{"/ui/workers": "/ui/workers", "//other.example/ui/run": "/ui/run", `/\other.example`: "/", "/work/list": "/"} {
			assert.Equal(t, expected, anonymous.Post("/ui/sign-in", "password=read-secret&next="+url.QueryEscape(next)).Header.Get("Location"))
		}
		assert.Equal(t, "/ui/run", anonymous.Post("/ui/sign-in", "password=submit-secret").Header.Get("Location"))
		for secret, status := range map[string]int{"wrong-secret": http.StatusUnauthorized, "work-secret": http.StatusForbidden} {
			response := anonymous.Post("/ui/sign-in", "password="+secret)
			assert.Equal(t, status, response.Status)
			assert.Empty(t, response.Header.Get("Set-Cookie"))
			assert.NotContains(t, response.Body, secret)
		}
	})
	t.Run("a page shows what its credential can use", func(t *testing.T) {
		buttons := regexp.MustCompile(`/ui/(run|pause|retry|scale)`)
		for _, path := range []string{"/", "/ui/workers", "/ui/ticket?ticket=" + echoTicket} {
			assert.Regexp(t, `action="`+buttons.String(), getPage(t, anonymous, path, formatCookieHeader(cookie)))
			assert.NotRegexp(t, buttons, getPage(t, anonymous, path, formatCookieHeader(signIn(t, anonymous, "read-secret"))))
		}
		anonymous.Post("/ui/pause", "taskName=echo", formatCookieHeader(signIn(t, anonymous, "read-secret"))).RequireError(http.StatusForbidden, "forbidden")

		submitter := formatCookieHeader(signIn(t, anonymous, "submit-secret"))
		assert.NotContains(t, getPage(t, anonymous, "/ui/run", submitter), "echo")
		started := anonymous.Post("/ui/run", "task=echo&lines=hi", submitter, formContentTypeHeader)
		assert.Contains(t, getPage(t, anonymous, started.Header.Get("Location"), submitter), ">hi<")

		limited := formatCookieHeader(signIn(t, anonymous, "cat-secret"))
		for _, path := range []string{"/", "/ui/tickets", "/ui/workers", "/ui/run"} {
			assert.NotRegexp(t, `echo|private|/ui/scale`, getPage(t, anonymous, path, limited))
		}
		assert.Contains(t, getPage(t, anonymous, "/", limited), ">0 finished<")
		for _, path := range []string{"/ui/ticket?ticket=" + echoTicket, "/ui/output?ticket=" + echoTicket, "/ui/run?task=echo"} {
			assert.Equal(t, http.StatusNotFound, anonymous.Get(path, limited, acceptHTMLHeader).Status)
		}
		anonymous.Post("/ui/run", "task=echo", limited, formContentTypeHeader).RequireError(http.StatusNotFound, "unknown_task")
	})
	t.Run("another site may only link to a page", func(t *testing.T) {
		navigationHeaders := []string{formatCookieHeader(cookie), "Sec-Fetch-Site: cross-site", "Sec-Fetch-Mode: navigate", "Sec-Fetch-Dest: document"}
		response := anonymous.Get("/", navigationHeaders...)
		assert.Equal(t, http.StatusOK, response.Status)
		assert.Regexp(t, `^default-src 'none';.*frame-ancestors 'none'`, response.Header.Get("Content-Security-Policy"))
		anonymous.Get("/", append(navigationHeaders, "Sec-Fetch-Dest: iframe")...).RequireError(http.StatusForbidden, "forbidden")
		anonymous.Post("/ui/pause", "taskName=echo", navigationHeaders...).RequireError(http.StatusForbidden, "forbidden")
		assert.Equal(t, http.StatusOK, anonymous.Get("/docs", navigationHeaders...).Status)
		p.Get("/tasks", navigationHeaders...).RequireError(http.StatusForbidden, "forbidden")
	})
}

func TestDashboardPaginatesAndFiltersManyTasks(t *testing.T) {
	t.Parallel()
	tasks := []string{`"remote": {"remote": true}`}
	for i := range 499 {
		tasks = append(tasks, fmt.Sprintf(`"task-%03d": {"execFile": "true"}`, i))
	}
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis, Worklist: "{" + strings.Join(tasks, ",") + "}"})
	p.StartFront()
	countRows := func(page string) int { return strings.Count(page, "<tr data-key") }

	overview := getPage(t, p.Client, "/ui/sign-in", "Cookie: workaholic_session=of-another-front")
	assert.NotContains(t, overview, "Sign ", "there is no credential")
	assert.Contains(t, overview, "No worker is running")
	assert.Equal(t, 50, countRows(overview))
	assert.Contains(t, getPage(t, p.Client, "/?page=99"), "451 to 500 of 500")
	assert.Equal(t, 10, countRows(getPage(t, p.Client, "/?search=TASK-12")))
	assert.Contains(t, getPage(t, p.Client, "/ui/workers"), "No boss is running")

	for range 51 {
		p.Submit("task-321")
	}
	p.Submit("task-007")
	assert.Equal(t, 2, countRows(getPage(t, p.Client, "/?show=queue")))
	firstPage := getPage(t, p.Client, "/ui/tickets?task=task-321&status=queue")
	assert.Equal(t, 50, countRows(firstPage))
	nextPageLink := regexp.MustCompile(`rel="next" href="(.*?)"`).FindStringSubmatch(firstPage)
	require.NotNil(t, nextPageLink)
	assert.Equal(t, 1, countRows(getPage(t, p.Client, html.UnescapeString(nextPageLink[1]))))

	p.Post("/ui/run", "task=remote&json=on&input={", formContentTypeHeader).RequireError(http.StatusBadRequest, "bad_request")
	p.Post("/ui/run", "task=remote&lines=%00", formContentTypeHeader).RequireError(http.StatusBadRequest, "bad_arguments")
	assert.Contains(t, p.Post("/ui/run", `task=remote&delay=500&domain=eu`, formContentTypeHeader).Body, "It is delayed until")
	assert.Equal(t, http.StatusOK, p.Post("/ui/run", `task=remote&json=on&input={"size":7}`, formContentTypeHeader).Status)
	assert.Contains(t, p.Get("/api/tasks/poll/remote?workerid=poller").Body, `"size":7`)
	harness.WaitUntil(t, "the remote worker to be listed", func() bool { return strings.Contains(getPage(t, p.Client, "/ui/workers"), "poller") })

	harness.New(t, harness.Setup{Redis: redis, Worklist: `{"task-400": {"execFile": "true", "retryCount": 1}}`}).StartFront()
	assert.Regexp(t, `(?s)Worklists disagree.*task-400`, getPage(t, p.Client, "/"))
}
