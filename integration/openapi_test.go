package integration

import (
	"encoding/json/v2"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/front"
	"workaholic/integration/harness"
)

func TestOpenAPIListsEveryRouteWithItsScopes(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	p.StartUp()
	_, operations := loadOpenAPI(t, p.Get("/openapi.json").Body)
	described, served := map[string]string{}, map[string]string{}
	for route, operation := range operations {
		described[route] = strings.Trim(fmt.Sprint(operation.Extensions["x-scopes"]), "[]")
		if operation.Security != nil && len(*operation.Security) == 0 {
			described[route] = publicRoute
		}
	}
	dashboard := regexp.MustCompile(`^\w+ /(ui(/.*)?)?$`) // the description states that it omits these routes
	for _, route := range slices.DeleteFunc(front.Endpoints(), dashboard.MatchString) {
		served[regexp.MustCompile(`:(\w+)`).ReplaceAllString(route, "{$1}")] = routeScopes[route]
	}
	assert.Equal(t, served, described)
}

func TestRequestsAndResponsesMatchOpenAPI(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{
		"hold":  {"execFile": "./hold.sh", "responseTimeoutSeconds": 5},
		"echo":  {"execFile": "echo", "description": "Prints", "arguments": [{"name": "word", "pattern": "\\w+", "default": "hi"}]},
		"fail":  {"execFile": "./fail.sh", "messageFile": true, "retryCount": 1, "retryDelaySeconds": 0, "onError": "echo"},
		"copy":  {"execFile": "cp", "files": true, "args": ["{inputDir}/a", "{outputDir}"]},
		"deploy": {"remote": true, "hook": {"events": ["push"], "match": {"ref": "main"}, "argument": ["{after}"]}, "arguments": [{"name": "commit"}]},
		"flow":  {"steps": [{"name": "a", "taskName": "echo", "argument": ["x"]}, {"name": "b", "taskName": "echo", "dependsOn": ["a"], "runIf": "always"}]},
		"leap":  {"remote": true, "schedule": [{"cron": "0 0 29 2 *"}, {"cron": "0 1 29 2 *"}]},
		"external": {"remote": true},
		"skip":  {"remote": true, "priority": 5, "partition": {"limit": 1, "onConflict": "skip"}},
		"large": {"execFile": "seq", "args": ["600000"], "outputLimit": 5000000},
		"coalesce": {"remote": true, "arguments": [{"name": "branch"}], "partition": {"key": "{branch}", "onConflict": "coalesce"}},
		"zip":   {"execFile": "run", "bundle": {"name": "zip", "version": "1", "versions": "\\d"}, "schedule": {"cron": "0 0 29 2 *"}, "runtime": "none"}
	}`, Scripts: map[string]string{"fail.sh": `echo failure >&2; echo '{"a": 1}' >"$WORKAHOLIC_MESSAGE_FILE"; exit 3`}})
	p.Configure(harness.Config{"storage.directory": "store"})
	p.StartThinFront("*")
	description := harness.Decode[any](p.WithCredential("").Get("/openapi.json"))
	forbidAdditionalProperties(description)
	strictDescription, err := json.Marshal(description)
	require.NoError(t, err)
	api, operations := loadOpenAPI(t, string(strictDescription))
	assert.Equal(t, harness.Decode[map[string]string](p.Get("/info"))["version"], api.Info.Version)
	router, err := legacy.NewRouter(api)
	require.NoError(t, err)
	validator := &openAPIValidator{t: t, frontURL: p.URL, router: router, uncovered: maps.Clone(operations)}
	validator.options = openapi3filter.Options{IncludeResponseStatus: true, SkipSettingDefaults: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	proxy := httptest.NewServer(validator)
	t.Cleanup(proxy.Close)
	direct := p.Client
	p.URL = proxy.URL
	boss := p.StartThinBoss()
	defer boss.Crash()

	assert.Equal(t, http.StatusOK, p.PostTaskAction("trigger", "leap").Status)
	assert.Contains(t, p.Post("/hooks/deploy", `{"ref": "other"}`, "X-Gitlab-Token: "+p.Credential).Body, `"ignored"`)
	blocked := p.StartBlockedJob("hold")
	queued := p.SubmitBatch([]harness.Job{{Task: "fail", Input: "x"}, {Task: "echo", Domain: "eu", DelaySeconds: 3600}})
	for _, path := range []string{"/info", "/healthz", "/readyz", "/metrics", "/openapi.json", "/tasks", "/workers", "/api/worker/pools", "/work/list?limit=1"} {
		p.Get(path)
	}
	harness.WaitUntil(t, "a renewal", func() bool { return !strings.Contains(validator.formatUncovered(), "/renew") })
	harness.Kill(t, blocked.WaitForRun(1).Worker, syscall.SIGKILL)
	blocked.WaitForRun(2)
	blocked.Release()
	p.WaitForFailure(queued[0], "exit")
	p.Get("/work/output?stream=stderr&follow=true&ticket=" + queued[0])
	p.Get("/work/output?stream=stderr&passages=true&ticket=" + queued[0])
	p.Post("/work/new?wait=60", `{"data": {"taskName": "echo", "argument": [1]}}`)
	p.Post("/work/new", `{"data": {"taskName": "echo"}}`)
	p.Post("/hooks/echo", `{"ref": "main"}`, "X-Gitlab-Token: "+p.Credential)
	for range 2 {
		p.SubmitJob(harness.Job{Task: "skip", Priority: new(-1), Partition: "acme"})
		p.Submit("coalesce", "main")
	}
	p.Get("/tasks/partitions?taskName=skip")
	p.Submit("large")
	upload := postFormParts(p.Client, "/work/new?wait=60", formatFieldPart("data", `{"taskName": "copy"}`), formatFilePart("a", "content"))
	filePath := buildDownloadPath(harness.Decode[harness.SubmitResponse](upload).Ticket, "a")
	p.WaitForSuccess(submitJobWithDependencies(p, "echo", harness.Decode[harness.SubmitResponse](upload).Ticket))
	p.Get(filePath)
	p.Get(filePath, "Range: bytes=1-")
	p.Post("/work/new", map[string]any{"data": map[string]any{
		"taskName": "echo", "name": "last", "labels": map[string]string{"team": "a"}, "idempotencyKey": "key", "dependsOn": queued[1:], "runIf": "success",
	}})
	p.Get("/work/list")
	p.Get("/work/count?label=team%3Da&since=2020-01-01T00:00:00Z")
	for _, action := range []string{"cancel", "retry", "delete"} {
		p.Post("/work/"+action, `{"filter": {"label": "team=a"}, "dryRun": true}`)
		p.PostAction(action, queued[1]).RequireOK()
		p.GetStatus(queued[1])
		p.Get("/work/list")
	}
	p.PostTaskAction("pause", "echo")
	p.PostTaskAction("resume", "echo")
	p.Post("/pools/scale", `{"pool": "default", "number": 1}`)

	p.Post("/api/token", map[string]string{"keyId": "thin", "keySecret": harness.WorkToken})
	p.SubmitBatch(slices.Repeat([]harness.Job{{Task: "external", Input: map[string]int{"n": 1}}}, 3))
	p.Get("/api/tasks/poll/external?workerid=w")
	job := p.WaitForRemoteJob("external")
	p.Post("/api/tasks/"+job.TaskID+"/log", "a line", "Content-Type: text/plain")
	p.Post("/api/tasks/update-v2", job.FormatResult("COMPLETED"))
	p.Get("/api/tasks/" + job.TaskID)
	p.Post("/api/tasks", job.FormatResult("FAILED")) // ignored: the run has finished
	p.Submit("external")
	p.ReportResult(p.WaitForRemoteJob("external"), "FAILED")
	assert.Equal(t, http.StatusNoContent, p.Get("/api/tasks/poll/external").Status)
	p.Get("/workers")

	p.Post("/work/new", "[").RequireError(http.StatusBadRequest, "bad_request")
	p.WithCredential("").Get("/tasks").RequireError(http.StatusUnauthorized, "unauthorized")
	p.PostAction("retry", queued[1]).RequireError(http.StatusNotFound, "unknown_ticket")

	page := p.WithCredential("").Get("/docs").Body
	for route, operation := range operations {
		method, path, _ := strings.Cut(route, " ")
		assert.Contains(t, page, "<b>"+method+"</b> <code>"+path+"</code>")
		assert.Contains(t, page, `id="`+operation.OperationID+`"`)
	}
	for _, link := range regexp.MustCompile(`(?:href|src)="(.*?)"`).FindAllStringSubmatch(page, -1) {
		if anchor, inPage := strings.CutPrefix(link[1], "#"); inPage {
			assert.Contains(t, page, `id="`+anchor+`"`)
		} else {
			require.Regexp(t, `^/($|\w)`, link[1], "the page must not reference another host")
			assert.Equal(t, http.StatusOK, direct.ProbeStatus(link[1]), link[1])
		}
	}
	harness.WaitForValue(t, "the operations that never succeeded", "", validator.formatUncovered)
}
