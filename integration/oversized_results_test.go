package integration

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestResultLargerThanRedisReachesBlobStore(t *testing.T) {
	t.Parallel()
	const outputBytes = 9_000_000
	expected := repeatLine("large", outputBytes)
	for _, kind := range []string{"direct", "thin"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			store := harness.NewBlobDirectory(t)
			p := harness.New(t, harness.Setup{
				Redis: harness.StartRedis(t, "--maxmemory", "8mb"), Config: store.Config(nil),
				Worklist: `{"large": {"execFile": "./large.sh", "outputLimit": 9000000, "messageFile": true}}`,
				Scripts: map[string]string{"large.sh": `
				  yes large | head -c 9000000; printf error >&2; echo 7 >"$WORKAHOLIC_MESSAGE_FILE"
				  while [ -e gate ]; do sleep 0.02; done`},
			})
			if kind == "thin" {
				p.StartThinFront("*")
				p.StartThinBoss()
			} else {
				p.StartUp()
			}
			// Both are submitted first, since Redis's client buffers can fill it for some seconds. They run in turn.
			p.WriteFile("gate", "")
			tickets := p.SubmitBatch([]harness.Job{{Task: "large"}, {Task: "large"}})
			waitForHeldJob := func(ticket string) string {
				harness.WaitUntil(t, "the live message", func() bool { return string(p.GetRecord(ticket).Message) == "7" })
				return ticket
			}
			assertWholeResult := func(record harness.Record) {
				assertLargeText(t, expected, p.Get("/work/output?ticket="+record.Ticket).Body, "stdout")
				assert.Equal(t, "error", record.Stderr)
				assert.JSONEq(t, "7", string(record.Message))
			}

			cancelled := waitForHeldJob(tickets[0])
			p.PostAction("cancel", cancelled).RequireOK()
			assertWholeResult(p.WaitForFailure(cancelled, "cancelled"))

			delayed := waitForHeldJob(tickets[1])
			store.Stop()
			require.NoError(t, os.Remove(p.Path("gate")))
			harness.WaitUntil(t, "the held result", func() bool {
				return strings.Contains(p.ReadFile(".workaholic/logs/default-1.log"), "holding the result")
			})
			store.Start()
			assertWholeResult(p.WaitForSuccess(delayed))
		})
	}
}

func TestInvalidResultUploadChangesNothing(t *testing.T) {
	t.Parallel()
	store := harness.NewBlobDirectory(t)
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Config: store.Config(nil)})
	p.StartFront()
	ticket := p.Submit("echo")
	require.Contains(t, p.Post("/api/worker/claim", `{"token": "host/1", "worker": "host", "groups": [{"tasks": ["echo"]}]}`).Body, ticket)
	postResult := func(lease, layout string) harness.Response {
		return p.Post("/api/worker/result?ticket="+ticket+"&lease="+lease+"&layout="+layout, "outerr", "Content-Type: application/octet-stream")
	}

	for _, layout := range []string{"", "9:3", "9:-3:3:0", "999999999:3:3:0", "9:3:3:2000000", "9:3:4:0"} {
		assert.Contains(t, postResult("host/1", layout).RequireError(http.StatusBadRequest, "bad_request"), "layout", layout)
	}
	postResult("host/2", "9:3:3:0").RequireError(http.StatusNotFound, "not_found")
	waitForEmptyStore(t, store)
	assert.Zero(t, p.GetRecord(ticket).StdoutBytes)

	postResult("host/1", "9:3:3:0").RequireOK()
	record := p.GetRecord(ticket)
	assert.Equal(t, []string{"out", "err"}, []string{record.Stdout, record.Stderr})
}

func TestThinWorkerSendsLargeResultInPartsIfProxyRejectsUpload(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Redis: harness.StartRedis(t, "--maxmemory", "16mb"), Config: harness.NewBlobDirectory(t).Config(nil),
		Worklist: `{"large": {"execFile": "sh", "args": ["-c", "yes large | head -c 5000000"], "outputLimit": 5000000}}`,
	})
	p.StartThinFront("*")
	frontURL, err := url.Parse(p.URL)
	require.NoError(t, err)
	routes := http.NewServeMux()
	routes.Handle("/", httputil.NewSingleHostReverseProxy(frontURL))
	routes.HandleFunc("/api/worker/result", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusRequestEntityTooLarge) })
	proxy := httptest.NewServer(routes)
	t.Cleanup(proxy.Close)
	defer p.StartThin(proxy.URL, harness.WorkToken).Stop()
	harness.WaitUntil(t, "the task", func() bool { return strings.Contains(p.Get("/tasks").Body, "large") })

	record := p.RunJob("large")
	assert.Equal(t, 1, record.Number)
	assertLargeText(t, repeatLine("large", 5_000_000), p.Get("/work/output?ticket="+record.Ticket).Body, "stdout")
}
