package integration

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const formContentTypeHeader = "Content-Type: application/x-www-form-urlencoded"

func TestSubmitAcceptsJSONAndFormBodies(t *testing.T) {
	t.Parallel()
	shared := harness.New(t, harness.Setup{
		Worklist: `{"show": {"execFile": "./show.sh"}, "hex": {"execFile": "./hex.sh"}}`,
		Scripts:  map[string]string{"show.sh": `for a; do printf '<%s>' "$a"; done; cat`, "hex.sh": `printf %s "$1" | od -An -tx1`},
	})
	shared.StartUp()
	formatBody := func(fields string) string { return `{"ticketing": true, "data": {"taskName": "show"` + fields + `}}` }
	const form = "ticketing=true&data[taskName]=show"

	for name, tc := range map[string]struct{ body, header, expected string }{
		"JSON":                           {body: formatBody(`, "argument": ["a", "b c", ""]`), expected: "<a><b c><>"},
		"JSON with a form type":          {body: formatBody(`, "argument": ["a+b&c=%41"]`), header: formContentTypeHeader, expected: "<a+b&c=%41>"},
		"JSON with a text type":          {body: "\n " + formatBody(`, "argument": ["a"]`), header: "Content-Type: text/plain", expected: "<a>"},
		"no argument":                    {body: formatBody(""), expected: ""},
		"null argument":                  {body: formatBody(`, "argument": null`), expected: ""},
		"numbers verbatim":               {body: formatBody(`, "argument": [1.50, 12345678901234567890, 1e3, true]`), expected: "<1.50><12345678901234567890><1e3><true>"},
		"Unicode and control characters": {body: formatBody(`, "argument": ["日本語 😀", "a\nb\t\\"]`), expected: "<日本語 😀><a\nb\t\\>"},
		"shell syntax":                   {body: formatBody(`, "argument": ["$HOME; echo * | $(echo x) > 'y'"]`), expected: "<$HOME; echo * | $(echo x) > 'y'>"},
		"text input":                     {body: formatBody(`, "input": "line \"1\"\n"`), expected: "line \"1\"\n"},
		"JSON input":                     {body: formatBody(`, "input": {"a":[12345678901234567890,[],{}]}`), expected: `{"a":[12345678901234567890,[],{}]}`},
		"base64 input":                   {body: formatBody(`, "inputBase64": "AGJ5dGVzAQ=="`), expected: "\x00bytes\x01"},
		"form with a list":               {body: form + "&data[argument][]=a&data[argument][]=b+c", header: formContentTypeHeader, expected: "<a><b c>"},
		"form with indexes":              {body: form + "&data[argument][1]=b&data[argument][0]=a", header: formContentTypeHeader, expected: "<a><b>"},
		"form, escaped":                  {body: "ticketing=true&data%5BtaskName%5D=show&data%5Bargument%5D%5B%5D=%26%3D", header: formContentTypeHeader, expected: "<&=>"},
		"form with any bytes":            {body: "ticketing=true&data[taskName]=hex&data[argument][]=%FF%01", header: formContentTypeHeader, expected: " ff 01\n"},
		"form with input":                {body: form + "&data[input]=some+text", header: formContentTypeHeader, expected: "some text"},
	} {
		t.Run(name, func(t *testing.T) {
			p := shared.WithTest(t)
			response := harness.Decode[harness.SubmitResponse](p.Post("/work/new", tc.body, cmp.Or(tc.header, "Content-Type: application/json")))
			assert.Equal(t, tc.expected, p.WaitForSuccess(response.Ticket).Stdout)
		})
	}
}

func TestInvalidSubmitIsRejectedAndRunsNothing(t *testing.T) {
	t.Parallel()
	shared := harness.New(t, newRecordingSetup(nil))
	shared.StartUp()
	formatBody := func(fields string) string { return `{"data": {"taskName": "note", ` + fields + `}}` }
	formatBodyWithArguments := func(count, size int) string {
		return formatBody(`"argument": [` + strings.Join(slices.Repeat([]string{`"` + strings.Repeat("x", size) + `"`}, count), ",") + `]`)
	}
	const badRequest = http.StatusBadRequest

	for name, tc := range map[string]struct {
		query, body         string
		status              int
		code, expectedError string
	}{
		"empty body":            {"", "", badRequest, "bad_request", ""},
		"truncated JSON":        {"", `{"data": {"taskName": "note", "argument": ["a"]}`, badRequest, "bad_request", ""},
		"text after the JSON":   {"", `{"data": {"taskName": "note"}} more`, badRequest, "bad_request", ""},
		"a list":                {"", `[{"data": {"taskName": "note"}}]`, badRequest, "bad_request", ""},
		"binary":                {"", "\x00\xff\x1b", badRequest, "bad_request", ""},
		"no data":               {"", `{"ticketing": true}`, badRequest, "bad_request", "data"},
		"no task":               {"", `{"data": {"argument": []}}`, badRequest, "bad_request", "taskName"},
		"task is not a string":  {"", `{"data": {"taskName": ["note"]}}`, badRequest, "bad_request", "taskName"},
		"unknown task":          {"", `{"data": {"taskName": "absent"}}`, http.StatusNotFound, "unknown_task", "absent"},
		"task in another case":  {"", `{"data": {"taskName": "Note"}}`, http.StatusNotFound, "unknown_task", "Note"},
		"a program as the task": {"", `{"data": {"taskName": "./note.sh"}}`, http.StatusNotFound, "unknown_task", "note.sh"},
		"execFile override":     {"", formatBody(`"execFile": "echo"`), badRequest, "bad_request", "execFile"},
		"options override":      {"", formatBody(`"options": {"uid": 0}`), badRequest, "bad_request", "options"},
		"env override":          {"", formatBody(`"env": {"A": "b"}`), badRequest, "bad_request", "env"},
		"unknown form field":    {"", "data[taskName]=note&data[execFile]=echo", badRequest, "bad_request", "execFile"},
		"nested argument":       {"", formatBody(`"argument": [{"a": 1}]`), badRequest, "bad_request", "argument"},
		"NUL in an argument":    {"", formatBody(`"argument": ["a\u0000b"]`), badRequest, "bad_arguments", "NUL"},
		"one long argument":     {"", formatBodyWithArguments(1, 128<<10), badRequest, "bad_arguments", "128 KiB"},
		"long arguments":        {"", formatBodyWithArguments(11, 100<<10), badRequest, "bad_arguments", "1 MiB"},
		"invalid base64":        {"", formatBody(`"inputBase64": "!!"`), badRequest, "bad_request", "inputBase64"},
		"two inputs":            {"", formatBody(`"input": "a", "inputBase64": "YQ=="`), badRequest, "bad_request", "inputBase64"},
		"long wait":             {"?wait=301", formatBody(`"argument": []`), badRequest, "bad_request", "300"},
		"negative wait":         {"?wait=-1", formatBody(`"argument": []`), badRequest, "bad_request", "wait"},
		"wait is not a number":  {"?wait=NaN", formatBody(`"argument": []`), badRequest, "bad_request", "wait"},
		"large body":            {"", formatBody(`"input": "` + strings.Repeat("x", 8<<20) + `"`), http.StatusRequestEntityTooLarge, "too_large", "8 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Contains(t, shared.WithTest(t).Post("/work/new"+tc.query, tc.body, formContentTypeHeader).RequireError(tc.status, tc.code), tc.expectedError)
		})
	}
	t.Run("a compressed body, which could inflate past the limit", func(t *testing.T) {
		var compressed bytes.Buffer
		gzipWriter := gzip.NewWriter(&compressed)
		_, err := fmt.Fprint(gzipWriter, formatBody(`"argument": ["packed"]`))
		require.NoError(t, err)
		require.NoError(t, gzipWriter.Close())
		response := shared.WithTest(t).Post("/work/new", compressed.String(), "Content-Encoding: gzip")
		assert.Contains(t, response.RequireError(badRequest, "bad_request"), "Content-Encoding")
	})

	// A single worker runs a task's tickets in order, so a job accepted above would be recorded before this one.
	longest := strings.Repeat("x", 128<<10-1)
	shared.RunJob("note", longest)
	assert.Equal(t, longest+"\n", shared.ReadFile("notes"))
}

func TestInfoHealthAndUnknownRoutesRespond(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	p.StartUp()

	info := harness.Decode[map[string]string](p.Get("/info"))
	assert.Equal(t, "workaholic", info["name"])
	assert.NotEmpty(t, info["description"])
	require.NotEmpty(t, info["version"])
	version := p.Run("--version")
	assert.Zero(t, version.Code)
	assert.Contains(t, version.Stdout, info["version"])

	assert.Equal(t, http.StatusOK, p.Get("/healthz").Status)
	assert.Contains(t, p.Get("/work/status").RequireError(http.StatusBadRequest, "bad_request"), "ticket")
	assert.Contains(t, p.Get("/work/result").RequireError(http.StatusBadRequest, "bad_request"), "ticket")
	p.Get("/no/such/page").RequireError(http.StatusNotFound, "not_found")
}
