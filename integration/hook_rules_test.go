package integration

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

type hookResponse struct {
	Result  bool   `json:"result"`
	Ticket  string `json:"ticket"`
	Ignored string `json:"ignored"`
}

func TestHookNamesTheUnmetRule(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{"t": {"execFile": "true", "hook": {
		"events": ["push"], "match": {"ref": ["refs/heads/main", "refs/tags/*"], "deleted": false, "commits.1.size": 10}}}}`})
	p.StartUp()
	const payload = `{"message": "\ud83d", "ref": "refs/tags/a/b", "deleted": false, "commits": [{}, {"size": 10}]}`
	deliver := func(event, body string) hookResponse {
		return harness.Decode[hookResponse](p.Post("/hooks/t", body, "X-GitHub-Event: "+event))
	}
	assert.Equal(t, hookResponse{Result: true, Ignored: `hook.events: the event "issues" is not one of ["push"]`}, deliver("issues", payload))
	for _, testCase := range []struct{ original, replacement, expected string }{
		{"tags", "heads", `hook.match.ref: "refs/heads/a/b" does not match ["refs/heads/main" "refs/tags/*"]`},
		{"false", "true", `hook.match.deleted: "true" does not match ["false"]`},
		{"false", "null", "hook.match.deleted: the payload's deleted is null"},
		{"{}, ", "", "hook.match.commits.1.size: the payload has no commits.1.size"},
	} {
		response := deliver("push", strings.Replace(payload, testCase.original, testCase.replacement, 1))
		assert.Equal(t, hookResponse{Result: true, Ignored: testCase.expected}, response)
	}
	assert.Empty(t, p.ListRecords(""))
	p.WaitForSuccess(deliver("push", payload).Ticket)
}

func TestPayloadValuesStayWithinTheirArguments(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{"t": {
		"execFile": "printf", "args": ["<%s>", "{text}"],
		"arguments": [{"name": "text", "pattern": "(?s).*"}, {"name": "size", "pattern": "--size=\\d+"}],
		"hook": {"argument": ["{a}{b}", "--size={c.0}"]}}}`})
	p.StartUp()
	for payload, expected := range map[string]string{
		`{"a": "-f", "b": "", "c": [1]}`:       "could be taken for a flag",
		`{"a": "", "b": "--force", "c": [1]}`:  "could be taken for a flag",
		`{"a": "\u002df", "b": "", "c": [1]}`:  "could be taken for a flag",
		`{"a": "", "b": "", "c": ["1 -f"]}`:    "argument 2 (size) must match the pattern",
		`{"a": "", "b": "", "c": ["1\n"]}`:     "argument 2 (size) must match the pattern",
		`{"a": "x\u0000", "b": "", "c": [1]}`:  "contains a NUL",
		`{"a": ["x", "y"], "b": "", "c": [1]}`: "the payload's a is not a string",
		`{"a": null, "b": "", "c": [1]}`:       "the payload's a is null",
		`{"a": "", "c": [1]}`:                  "hook.argument[0]: the payload has no b",
		`{"a": "", "b": "", "c": []}`:          "hook.argument[1]: the payload has no c.0",
		`text`:                                 "cannot read a: the body is neither JSON nor a form",

		`{"a": "` + strings.Repeat("x", 128<<10) + `", "b": "", "c": [1]}`: "128 KiB",
	} {
		assert.Contains(t, p.Post("/hooks/t", payload).RequireError(http.StatusBadRequest, "bad_arguments"), expected)
	}
	assert.Empty(t, p.ListRecords(""))

	response := p.Post("/hooks/t", `{"a": "{b} {size} {messageFile}", "b": " -f $(id)\n'", "c": [12345678901234567890]}`)
	record := p.WaitForSuccess(harness.Decode[hookResponse](response).Ticket)
	assert.Equal(t, "<{b} {size} {messageFile} -f $(id)\n'><--size=12345678901234567890>", record.Stdout)
}

func TestPingFailsIfNoDeliveryCouldStartTheTask(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{
		"without-hook": {"execFile": "true", "arguments": [{"name": "commit"}]},
		"with-hook":    {"execFile": "true", "arguments": [{"name": "commit"}], "hook": {"events": ["push"], "argument": ["{after}"]}}}`})
	p.StartUp()
	for _, header := range []string{"X-GitHub-Event: ping", "X-Event-Key: diagnostics:ping"} {
		assert.JSONEq(t, `{"result": true}`, p.Post("/hooks/with-hook", "{}", header).Body)
		message := p.Post("/hooks/without-hook", "{}", header).RequireError(http.StatusBadRequest, "bad_arguments")
		assert.Contains(t, message, "argument 1 (commit) is missing; add hook.argument")
	}
	assert.Empty(t, p.ListRecords(""))
}

func TestRequestIDOfAProxyIsNoDeliveryID(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{"t": {"execFile": "true"}}`})
	p.StartUp()
	deliver := func() string {
		return harness.Decode[hookResponse](p.Post("/hooks/t", "{}", "X-Request-Id: trace")).Ticket
	}
	firstTicket := deliver()
	assert.NotEqual(t, firstTicket, deliver())
}

func TestHookStartsAWorkflow(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Scripts: map[string]string{"build.sh": `echo "$1 $WORKAHOLIC_EVENT $(cat)" >>built.log`},
		Worklist: `{
			"build": {"execFile": "./build.sh", "arguments": [{"name": "commit", "pattern": "[0-9a-f]+"}]},
			"flow":  {"arguments": [{"name": "commit"}], "hook": {"match": {"ref": "main"}, "argument": ["{after}"]},
			          "steps": [{"name": "build", "taskName": "build", "argument": ["{commit}"]}]}}`,
	})
	p.StartUp()
	assert.Contains(t, harness.Decode[hookResponse](p.Post("/hooks/flow", `{"ref": "other"}`)).Ignored, "hook.match.ref")
	p.Post("/hooks/flow", `{"ref": "main", "after": "xyz"}`).RequireError(http.StatusBadRequest, "bad_arguments")
	assert.Empty(t, p.ListRecords(""))

	const payload = `{"ref": "main", "after": "abc"}`
	deliver := func() string {
		return harness.Decode[hookResponse](p.Post("/hooks/flow", payload, "X-GitHub-Event: push", "X-GitHub-Delivery: 1")).Ticket
	}
	ticket := p.WaitForSuccess(deliver()).Ticket
	assert.Equal(t, ticket, deliver())
	assert.Equal(t, "abc push "+payload+"\n", p.ReadFile("built.log"))
}
