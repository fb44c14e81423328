package integration

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// rejectedSubmitBody is the body of the requests that must not start a job.
const rejectedSubmitBody = `{"data": {"taskName": "note", "argument": ["rejected"]}}`

func TestFrontWithoutCredentialAcceptsOnlyLocalPrograms(t *testing.T) {
	t.Parallel()
	setup := newRecordingSetup(nil)
	setup.Config = harness.Config{"front.host": nil}
	shared := harness.New(t, setup)
	shared.StartUp()
	ticket := shared.RunJob("note", "first").Ticket

	addresses := harness.ListListenAddresses(t, shared.Port)
	require.NotEmpty(t, addresses)
	for _, address := range addresses {
		assert.True(t, address.IsLoopback(), "the front listens on %v", address)
	}

	for _, header := range []string{
		"Origin: https://other.example",
		"Origin: null",
		fmt.Sprintf("Origin: http://127.0.0.1:%d", shared.Port+1),
		fmt.Sprintf("Host: other.example:%d", shared.Port),
		"Host: localhost.other.example",
		"X-Forwarded-For: 192.0.2.1",
		"Forwarded: for=192.0.2.1",
	} {
		t.Run(header, func(t *testing.T) {
			p := shared.WithTest(t)
			p.Post("/work/new", rejectedSubmitBody, header).RequireError(http.StatusForbidden, "forbidden")
			p.Get("/work/result?ticket="+ticket, header).RequireError(http.StatusForbidden, "forbidden")
		})
	}
	for _, header := range []string{"Origin: " + shared.URL, fmt.Sprintf("Host: localhost:%d", shared.Port)} {
		assert.Equal(t, http.StatusOK, shared.Get("/work/result?ticket="+ticket, header).Status, header)
	}
	shared.RunJob("note", "last")
	assert.Equal(t, "first\nlast\n", shared.ReadFile("notes"))
}

func TestFrontRejectsPublicAddressWithoutCredential(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Config: harness.Config{"front.host": "0.0.0.0"}})
	assertCommandFailed(t, p.Run("up"), "front.host", "password")
	assert.Empty(t, p.ListProcesses())
}

func TestFrontRequiresConfiguredPassword(t *testing.T) {
	t.Parallel()
	const password = "correct horse&battery"
	setup := newRecordingSetup(nil)
	setup.Config = harness.Config{"front.password": password, "front.host": nil}
	p := harness.New(t, setup)
	p.StartUp()
	ticket := p.RunJob("note", "bearer").Ticket
	anonymous := p.WithCredential("")

	addresses := harness.ListListenAddresses(t, p.Port)
	assert.True(t, len(addresses) > 0 && (addresses[0] == netip.IPv4Unspecified() || addresses[0] == netip.IPv6Unspecified()),
		"with a password the front must listen on all interfaces, not only on %v", addresses)

	for _, path := range []string{"/info", "/healthz", "/readyz"} {
		assert.Equal(t, http.StatusOK, anonymous.Get(path).Status, path)
	}
	for _, client := range []harness.Client{anonymous, p.WithCredential("wrong"), p.WithCredential(password[:5]), p.WithCredential(password + "x")} {
		client.Post("/work/new", rejectedSubmitBody).RequireError(http.StatusUnauthorized, "unauthorized")
		client.PostJob(harness.Job{Task: "unknown"}).RequireError(http.StatusUnauthorized, "unauthorized")
		client.Get("/work/status?ticket="+ticket).RequireError(http.StatusUnauthorized, "unauthorized")
		client.Get("/work/result?ticket="+ticket).RequireError(http.StatusUnauthorized, "unauthorized")
	}
	p.Post("/work/new", rejectedSubmitBody, "Origin: https://other.example").RequireError(http.StatusForbidden, "forbidden")

	parameter := "password=" + url.QueryEscape(password)
	for _, response := range []harness.Response{
		anonymous.Post("/work/new", `{"password": "`+password+`", "data": {"taskName": "note", "argument": ["json"]}}`),
		anonymous.Post("/work/new", parameter+"&data[taskName]=note&data[argument][]=form", formContentTypeHeader),
		anonymous.Post("/work/new?"+parameter, `{"data": {"taskName": "note", "argument": ["query"]}}`),
		anonymous.Get("/work/status?" + parameter + "&ticket=" + ticket),
		p.Get("/work/status?ticket="+ticket, "Host: jobs.example", "X-Forwarded-For: 192.0.2.1"),
	} {
		assert.Equal(t, http.StatusOK, response.Status, response.Body)
	}
	p.RunJob("note", "last")
	assert.Equal(t, []string{"bearer", "json", "form", "query", "last"}, splitLines(p.ReadFile("notes")))
}

func TestSecretsAreAbsentFromJobsResponsesAndLogs(t *testing.T) {
	t.Parallel()
	const secret = "s3cr3t" // a substring of every password below
	redis := harness.StartRedis(t, "--requirepass", "redis-"+secret)
	p := harness.New(t, harness.Setup{
		Redis:    redis,
		Worklist: `{"env": {"execFile": "./env.sh"}}`,
		Scripts:  map[string]string{"env.sh": "env"},
		Config:   harness.Config{"log.level": "debug"},
		Env:      []string{"WORKAHOLIC_REDIS_PASSWORD=redis-" + secret, "WORKAHOLIC_FRONT_PASSWORD=front-" + secret},
	})
	p.Credential = "front-" + secret
	up := p.StartUp()

	record := p.RunJob("env")
	assert.Contains(t, record.Stdout, "WORKAHOLIC_TASK=env")
	assert.NotContains(t, record.Stdout, secret)
	for _, response := range []harness.Response{
		p.WithCredential("").Get("/work/status?ticket=x&password=wrong-" + secret),
		p.WithCredential("").Get("/unknown?password=front-" + secret),
		p.WithCredential("wrong-" + secret).Get("/work/status?ticket=x"),
		p.WithCredential("").Post("/work/new", `{"password": "front-`+secret+`", "data": {"taskName": `),
		p.WithCredential("").Post("/work/new", `{"password": front-`+secret+`}`),
		p.WithCredential("").Post("/work/new", "password=front-"+secret+"%zz&data[taskName]=env", formContentTypeHeader),
	} {
		assert.GreaterOrEqual(t, response.Status, http.StatusBadRequest)
		assert.NotContains(t, response.Body, secret)
	}
	for _, pid := range append(harness.ListDescendants(up.PID), up.PID) {
		assert.NotContains(t, harness.GetCommandLine(pid), secret)
	}
	up.Stop()
	assert.NotContains(t, p.ReadLogs(), secret)
}

func TestInvalidRedisURLErrorOmitsPassword(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t, "--requirepass", "correct password")
	for name, format := range map[string]string{
		"scheme":         "redsi://:s3cr3t@%s",
		"no scheme":      ":s3cr3t@%s",
		"port":           "redis://:s3cr3t@%sx",
		"database":       "redis://:s3cr3t@%s/one",
		"escape":         "redis://:s3cr3t%%zz@%s",
		"slash":          "redis://me:s3cr3t/x@%s",
		"wrong password": "redis://:s3cr3t@%s",
	} {
		t.Run(name, func(t *testing.T) {
			p := harness.New(t, harness.Setup{Config: harness.Config{"redis.url": fmt.Sprintf(format, redis.Address())}})
			assertCommandFailed(t, p.Run("up"), "redis.url")
			assert.NotContains(t, p.ReadLogs(), "s3cr3t")
		})
	}
}

func TestPrivateRedisIsDurableAndAccessibleOnlyToOwner(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	p.StartUp()
	state, err := os.Stat(p.Path(".workaholic"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), state.Mode().Perm())
	for setting, expected := range map[string]string{"port": "0", "appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"} {
		assert.Equal(t, expected, p.GetPrivateRedisSetting(setting), setting)
	}
	assert.NotEqual(t, "0", p.GetPrivateRedisSetting("maxmemory"))
}
