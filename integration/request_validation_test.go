package integration

import (
	"io"
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestFrontValidatesFieldsAndQueryParameters(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{"echo": {"execFile": "echo"}}`, Config: harness.Config{"front.password": "password-secret"}})
	p.StartUp()
	const job = `"data": {"taskName": "echo"}`

	for _, test := range []struct{ method, path, body, expected string }{
		{"POST", "/work/new", `{"delaySeconds": 600, ` + job + `}`, "move it into data"},
		{"POST", "/work/new", `{"tickting": true, ` + job + `}`, "ticketing"},
		{"POST", "/work/new?wiat=1", `{` + job + `}`, "wait"},
		{"GET", "/work/list?taskName=x", "", `unknown parameter "taskName"`},
		{"GET", "/tasks?task=x", "", "takes none"},
	} {
		assert.Contains(t, p.Send(test.method, test.path, test.body).RequireError(http.StatusBadRequest, "bad_request"), test.expected)
	}
	ticket := p.Submit("echo")
	for _, path := range []string{"/info?_=1", "/work/status?_=1&ticket=" + ticket, "/api/tasks/poll/batch/echo?_=1&count=0"} {
		assert.NotContains(t, p.Get(path).Body, "unknown parameter", path)
	}
	anonymous := p.WithCredential("")
	assert.Equal(t, http.StatusOK, anonymous.Get("/work/list?password=password-secret").Status)
	assert.Equal(t, http.StatusOK, anonymous.Send("POST", "/work/new", `{"password": "password-secret", "ticketing": true, `+job+`}`).Status)
	assert.Contains(t, anonymous.Get("/docs").Header.Get("Content-Security-Policy"), "default-src 'none'")

	// The idempotency key gives the same ticket only for the same instant.
	expected := p.SubmitJob(harness.Job{Task: "echo", RunAt: "2030-03-01T09:00:00Z", IdempotencyKey: "key"})
	for _, runAt := range []string{"2030-03-01 09:00:00+00:00", "2030-03-01T09:00:00+0000", "2030-03-01 11:00:00.000+02", "2030-03-01 04:00:00 -0500", "2030-03-01t09:00:00z"} {
		assert.Equal(t, expected, p.SubmitJob(harness.Job{Task: "echo", RunAt: runAt, IdempotencyKey: "key"}), runAt)
	}
	p.PostJob(harness.Job{Task: "echo", RunAt: "2030-03-01 09:00:00"}).RequireError(http.StatusBadRequest, "bad_request")
	assert.Contains(t, p.Run("submit", "--run-at", "2030-03-01 09:00:00+0000", "--key", "key", "echo").Stdout, expected)
}

func TestReloadEndsWaitsOfRevokedToken(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{"hold": {"execFile": "./hold.sh"}}`, Config: harness.Config{
		"front.password": "password-secret",
		"front.tokens":   []harness.Config{newTokenConfig("revoked", "read"), newTokenConfig("kept", "read")},
	}})
	process := p.WaitForReady(p.Start("up"))
	job := p.StartBlockedJob("hold")
	waitStatus := make(chan int, 1)
	go func() {
		response, _ := p.WithCredential("revoked-secret").TrySend("GET", "/work/result?wait=300&ticket="+job.Ticket, "")
		waitStatus <- response.Status
	}()
	openFollow := func(secret string) io.Reader {
		response, err := p.HTTP.Get(p.URL + "/work/output?follow=1&ticket=" + job.Ticket + "&password=" + secret)
		require.NoError(t, err)
		t.Cleanup(func() { _ = response.Body.Close() })
		require.Equal(t, http.StatusOK, response.StatusCode)
		return response.Body
	}
	revoked, kept := openFollow("revoked-secret"), openFollow("kept-secret")

	p.Configure(harness.Config{"front.tokens": []harness.Config{newTokenConfig("kept", "admin")}})
	process.Signal(syscall.SIGHUP)
	_, err := io.ReadAll(revoked)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Equal(t, http.StatusUnauthorized, <-waitStatus)
	job.Release()
	_, err = io.ReadAll(kept)
	require.NoError(t, err)
}
