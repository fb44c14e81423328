package integration

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestRestrictedTokenCannotObserveOtherTasks(t *testing.T) {
	t.Parallel()
	const worklist = `{
	  "visible":        {"execFile": "echo", "onEnd": "restricted-next", "onError": "visible-alert"},
	  "visible-alert":  {"execFile": "true"},
	  "restricted":      {"execFile": "./hold.sh", "description": "restricted description"},
	  "restricted-next": {"execFile": "true"},
	  "restricted-gpu":  {"execFile": "true", "runtime": "gpu"}
	}`
	p := harness.New(t, harness.Setup{Worklist: worklist, Config: harness.Config{
		"front.password": "password-secret",
		"front.tokens":   []harness.Config{newTokenConfig("team", "admin", "visible*")},
		"pools":          harness.Config{"restricted_pool": harness.Config{"runtime": "gpu"}},
	}})
	p.StartUp()
	team := p.WithCredential("team-secret")
	visibleTicket := team.RunJob("visible", "hello").Ticket
	blocked := p.StartBlockedJob("restricted")
	p.SubmitJob(harness.Job{Task: "restricted-next", IdempotencyKey: "shared"})
	p.ReplaceFile("worklist.json", strings.Replace(worklist, `"runtime"`, `"runtim"`, 1))
	harness.WaitUntil(t, "the restricted data to be visible with the password", func() bool {
		workers := p.Get("/workers").Body
		return strings.Contains(workers, blocked.Ticket) && strings.Contains(workers, "restricted_pool") && strings.Contains(p.Get("/tasks").Body, "unknown key")
	})

	t.Run("listings", func(t *testing.T) {
		assert.Contains(t, p.WithTest(t).Get("/tasks").Body, `"onEnd":"restricted-next"`)
		for path, expected := range map[string]string{
			"/tasks": `"onError":"visible-alert"`, "/work/list": visibleTicket, "/work/list?status=assigned": `"items":[]`, "/work/list?task=restricted": `"items":[]`,
			"/workers": `"pool":"default"`, "/api/worker/pools": `"count":1`, "/work/result?ticket=" + visibleTicket: "hello",
		} {
			body := p.WithTest(t).WithCredential("team-secret").Get(path).Body
			assert.Contains(t, body, expected, path)
			assert.NotContains(t, body, "restricted", path)
			assert.NotContains(t, body, blocked.Ticket, path)
		}
	})
	t.Run("a hidden resource is indistinguishable from a missing one", func(t *testing.T) {
		team := p.WithTest(t).WithCredential("team-secret")
		// Each request is "METHOD PATH [BODY]", with @ in place of the ticket or task name.
		assertIndistinguishable := func(hidden, absent string, requests ...string) {
			for _, request := range requests {
				send := func(client harness.Client, name string) harness.Response {
					parts := append(strings.SplitN(strings.ReplaceAll(request, "@", name), " ", 3), "")
					return client.Send(parts[0], parts[1], parts[2])
				}
				actual := send(team, hidden)
				expected := send(p.WithTest(t).Client, absent)
				assert.Equal(t, expected.Status, actual.Status, request)
				assert.Equal(t, expected.Body, strings.ReplaceAll(actual.Body, hidden, absent), request)
			}
		}
		assertIndistinguishable(blocked.Ticket, "0b0e7c1e-5d2f-4c58-9a57-0d7c3a4f6e11",
			"GET /work/status?ticket=@", "GET /work/result?ticket=@", "GET /work/result?wait=30&ticket=@", "GET /work/output?follow=1&ticket=@",
			"POST /work/cancel ticket=@", "POST /work/retry ticket=@", "POST /work/delete ticket=@")
		assertIndistinguishable("restricted-next", "absent",
			`POST /work/new {"data": {"taskName": "@"}}`,
			`POST /work/new {"data": {"taskName": "@", "idempotencyKey": "shared", "input": "other"}}`,
			`POST /work/batch {"data": [{"taskName": "visible"}, {"taskName": "@"}]}`,
			"POST /hooks/@ {}", "POST /tasks/pause taskName=@", "POST /tasks/resume taskName=@", "POST /tasks/trigger taskName=@",
			"GET /tasks/partitions?taskName=@", "GET /api/tasks/poll/@", "GET /api/tasks/poll/batch/@")
		team.Post("/pools/scale", `{"pool": "default", "number": 0}`).RequireError(http.StatusForbidden, "forbidden")
	})
	t.Run("another task's idempotency key does not conflict", func(t *testing.T) {
		team := p.WithTest(t).WithCredential("team-secret")
		assert.Equal(t, "visible", team.GetRecord(team.SubmitJob(harness.Job{Task: "visible", IdempotencyKey: "shared"})).TaskName)
	})
	blocked.ReleaseAndRequireRuns(1)
}

func TestSIGHUPReloadsTokensAndAllowList(t *testing.T) {
	t.Parallel()
	for _, role := range []string{"up", "front"} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Config: harness.Config{"front.tokens": []harness.Config{newTokenConfig("old", "read")}}})
			process := p.WaitForReady(p.Start(role))
			reload := func(changes harness.Config) {
				p.Configure(changes)
				process.Signal(syscall.SIGHUP)
			}
			waitForStatus := func(secret string, status int) {
				harness.WaitForValue(t, "the HTTP status for "+secret, status, func() int { return p.WithCredential(secret).ProbeStatus("/tasks") })
			}
			require.Equal(t, http.StatusOK, p.WithCredential("old-secret").ProbeStatus("/tasks"))

			reload(harness.Config{"front.tokens": []harness.Config{newTokenConfig("new", "read")}})
			waitForStatus("new-secret", http.StatusOK)
			assert.Equal(t, http.StatusUnauthorized, p.WithCredential("old-secret").ProbeStatus("/tasks"))

			reload(harness.Config{"front.tokens": []harness.Config{newTokenConfig("new", "raed")}})
			process.WaitForOutput("unknown scope")
			assert.Equal(t, http.StatusOK, p.WithCredential("new-secret").ProbeStatus("/tasks"))

			reload(harness.Config{"front.tokens": []harness.Config{newTokenConfig("new", "read")}, "front.allow": []string{"192.0.2.0/24"}})
			waitForStatus("new-secret", http.StatusForbidden)
			assert.NotContains(t, p.ReadLogs(), "-secret")
		})
	}
}

func TestReloadRejectsRemovingLastCredentialOfPublicFront(t *testing.T) {
	t.Parallel()
	for _, role := range []string{"up", "front"} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			config := harness.Config{"front.host": "", "front.tokens": []harness.Config{newTokenConfig("old", "read")}}
			p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Config: config})
			p.WaitForReady(p.Start(role))

			p.Configure(harness.Config{"front.tokens": []harness.Config{}})
			assertCommandFailed(t, p.Run("reload"), "beyond loopback")
			assert.Equal(t, http.StatusOK, p.WithCredential("old-secret").ProbeStatus("/tasks"))
			assert.Equal(t, http.StatusUnauthorized, p.WithCredential("").ProbeStatus("/tasks"))
		})
	}
}
