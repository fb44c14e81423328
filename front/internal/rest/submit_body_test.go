package rest

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/front/internal/httpapi"
	"workaholic/front/internal/service"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
)

func decodeBody(body string, kind bodyKind) (service.SubmitRequest, error) {
	return decodeSubmitRequest(httpapi.NewDecoder(nil, []byte(body)), kind)
}

func newJobBody(fields string) string { return `{"data": {"taskName": "t", ` + fields + `}}` }

func newArgumentsBody(count, size int) string {
	return newJobBody(`"argument": [` + strings.Repeat(`"`+strings.Repeat("a", size)+`",`, count-1) + `"` + strings.Repeat("a", size) + `"]`)
}

func newSubmission(arguments ...string) ticket.Submission {
	return ticket.Submission{Request: ticket.Request{Arguments: arguments}}
}

// validBodies maps a body to its job, whose task is always "t".
var validBodies = map[string]ticket.Submission{
	"\uFEFF\r\n" + `{"password": [{"data": 1}], "data": {"taskName": "t"}}`: {},
	newJobBody(`"argument": null, "input": null, "runAt": null`):            {},
	newJobBody(`"argument": ["", "\u00e9\ud83d\ude00", "a=b&c"]`):           newSubmission("", "é😀", "a=b&c"),
	newJobBody(`"argument": [1.50, 1e3, 12345678901234567890123, true]`):    newSubmission("1.50", "1e3", "12345678901234567890123", "true"),
	newJobBody(`"input": "a\n\u0000"`):                                      {Input: []byte("a\n\x00")},
	newJobBody(`"input": {"n": 1.0, "l": []}`):                              {Input: []byte(`{"n": 1.0, "l": []}`), Request: ticket.Request{InputIsJSON: true}},
	newJobBody(`"inputBase64": "/wA="`):                                     {Input: []byte{0xff, 0}},
	newJobBody(`"delaySeconds": 0.0001`):                                    {Delay: time.Millisecond},
	newJobBody(`"runAt": "1970-01-01T01:00:02+01:00"`):                      {RunAt: 2000},
	newJobBody(`"idempotencyKey": 7, "domain": "eu", "version": 0.10`):      {IdempotencyKey: "7", Domain: "eu", Request: ticket.Request{Version: "0.10"}},
	newJobBody(`"priority": 0, "partition": 17`):                            {Priority: new(0), Partition: "17"},
	newJobBody(`"priority": 100, "partition": null`):                        {Priority: new(100)},

	"data[taskName]=t&data[priority]=-100&data[partition]=a%2Fb":                        {Priority: new(-100), Partition: "a/b"},
	"data[taskName]=t&data[argument][]=a+b&data[argument][]=%ff%22":                     newSubmission("a b", "\xff\""),
	"data%5BtaskName%5D=t&data[argument][10]=c&data[argument][9]=b&data[argument][0]=a": newSubmission("a", "b", "c"),
	"data[taskName]=t&data[argument]=a&data[argument]=b&":                               newSubmission("a", "b"),
	"data[taskName]=t&data[argument]=a":                                                 newSubmission("a"),
	"data[taskName]=t&data[input][a][]=1":                                               {Input: []byte(`{"a":["1"]}`), Request: ticket.Request{InputIsJSON: true}},
}

func TestDecodeSubmitRequestAcceptsValidBodies(t *testing.T) {
	for body, expected := range validBodies {
		expected.Task = "t"
		actual, err := decodeBody(body, singleJob)
		require.NoError(t, err, body)
		assert.Equal(t, service.SubmitRequest{Jobs: []ticket.Submission{expected}}, actual, body)
	}
}

// invalidBodies maps a body to a fragment of its error message.
var invalidBodies = map[string]string{
	``:                                     "no data",
	`[]`:                                   "the body must be an object",
	`hello`:                                "as JSON",
	`{"data": []}`:                         "/work/batch",
	`{"data": {}}`:                         "no taskName",
	`{"ticketing": "maybe"}`:               "ticketing must be",
	newJobBody(`"input": 1`) + "{}":        "trailing data",
	newJobBody(`"taskName": "u"`):          "duplicate",
	newJobBody(`"arguments": []`):          `did you mean "argument"`,
	newJobBody(`"argument": "a"`):          "must be a list",
	newJobBody(`"argument": [null]`):       "each argument",
	newJobBody(`"argument": [["a"]]`):      "each argument",
	newJobBody(`"argument": ["\u0000"]`):   "NUL",
	newJobBody(`"argument": ["\ud800"]`):   "surrogate",
	newJobBody("\"argument\": [\"\xff\"]"): "UTF-8",
	newJobBody("\"input\": [\"\xff\"]"):    "UTF-8",
	newJobBody(`"inputBase64": "a b"`):     "inputBase64",
	newJobBody(`"delaySeconds": -1`):       "delaySeconds",
	newJobBody(`"delaySeconds": "NaN"`):    "delaySeconds",
	newJobBody(`"delaySeconds": 1e300`):    "delaySeconds",
	newJobBody(`"runAt": "2030-01-01"`):    "RFC 3339",
	newJobBody(`"priority": 101`):          `priority must be a whole number from -100 to 100, not "101"`,
	newJobBody(`"priority": -101`):         "priority must be",
	newJobBody(`"priority": 1.5`):          "priority must be",
	newJobBody(`"partition": "a\nb"`):      "partition must be",
	newJobBody(`"domain": "a\nb"`):         "control characters",
	"data[taskName]=t&data[domain]=%ff":    "must be text",
	"data[taskName]=t&data[input]=100%":    "%25",
	"data[taskName]=t&data[taskName]=u":    "taskName must be",
	"data[taskName]=t&data=u":              "both a value and nested fields",
	"data=u&data[taskName]=t":              "both a value and nested fields",
	"data[taskName=t":                      "must look like",
	"data[input][a][b][c][d][e][f][g]=1":   "8 deep",
	"data[taskName]=t&data[argument][x]=":  "must be a list",

	newJobBody(`"input": "", "inputBase64": ""`):                       "both input and",
	newJobBody(`"delaySeconds": 0, "runAt": "2030-01-01T00:00:00Z"`):   "both delaySeconds and",
	newJobBody(`"idempotencyKey": "` + strings.Repeat("k", 256) + `"`): "255 bytes",
}

func TestDecodeSubmitRequestRejectsInvalidBodies(t *testing.T) {
	for body, expected := range invalidBodies {
		_, err := decodeBody(body, singleJob)
		assert.ErrorContains(t, err, expected, body)
	}
}

func TestDecodeSubmitRequestRejectsEveryTruncation(t *testing.T) {
	body := newJobBody(`"argument": ["a", 12], "input": {"a": [true]}`)
	for length := range len(body) {
		_, err := decodeBody(body[:length], singleJob)
		assert.ErrorIs(t, err, apierror.BadRequest, body[:length])
	}
}

func TestDecodeSubmitRequestEnforcesLimits(t *testing.T) {
	newBatchBody := func(count int) string {
		return `{"data": [` + strings.Repeat(`{"taskName": "t"},`, count-1) + `{"taskName": "t"}]}`
	}
	newFormBody := func(count int) string { return "data[taskName]=t" + strings.Repeat("&data[argument][]=", count-1) }
	for name, limit := range map[string]struct {
		atLimit, overLimit string
		kind               bodyKind
	}{
		"128 KiB":       {atLimit: newArgumentsBody(1, 128<<10-1), overLimit: newArgumentsBody(1, 128<<10)},
		"1 MiB":         {atLimit: newArgumentsBody(16, 64<<10), overLimit: newArgumentsBody(16, 64<<10+1)},
		"10,000 jobs":   {atLimit: newBatchBody(10_000), overLimit: newBatchBody(10_001), kind: jobBatch},
		"50,000 fields": {atLimit: newFormBody(50_000), overLimit: newFormBody(50_001)},
	} {
		_, err := decodeBody(limit.atLimit, limit.kind)
		assert.NoError(t, err, name)
		_, err = decodeBody(limit.overLimit, limit.kind)
		assert.ErrorContains(t, err, name)
	}
}

func TestDecodeBatchReportsIndexOfInvalidJob(t *testing.T) {
	for _, body := range []string{`{"data": [{"taskName": "t"}, {}, {}]}`, "data[0][taskName]=t&data[1][input]=x"} {
		_, err := decodeBody(body, jobBatch)
		assert.EqualError(t, err, "data[1]: data has no taskName; name a task of the worklist")
		_, response := httpapi.ConvertError(err)
		assert.Equal(t, new(1), response.JobIndex)
	}
}

func TestDecodeSubmitRequestAcceptsOnlyCompleteMultipartForm(t *testing.T) {
	const part = "--b\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n"
	body := fmt.Appendf(nil, part+part+part+"--b--\r\n", "ticketing", "true", "data[taskName]", "t", "data[input]", "\xff\r\n")
	contentType := []byte("multipart/form-data; boundary=b")

	actual, err := decodeSubmitRequest(httpapi.NewDecoder(contentType, body), singleJob)
	require.NoError(t, err)
	assert.Equal(t, service.SubmitRequest{Ticketing: true, Jobs: []ticket.Submission{{Task: "t", Input: []byte("\xff\r\n")}}}, actual)

	for length := range len(body) - len("--\r\n") {
		_, err = decodeSubmitRequest(httpapi.NewDecoder(contentType, body[:length]), singleJob)
		assert.ErrorIs(t, err, apierror.BadRequest, "%q", body[:length])
	}
}

func TestDecodeSubmitRequestAcceptsClientEncoding(t *testing.T) {
	body, err := json.Marshal(api.BatchRequest{Ticketing: true, Data: []api.Job{
		{TaskName: "a", Input: jsontext.Value(`[1]`), DelaySeconds: 1.5, Domain: "eu", Version: "1"},
		{TaskName: "b", InputBase64: []byte{0xff}, RunAt: 1234, IdempotencyKey: "k"},
	}})
	require.NoError(t, err)
	actual, err := decodeBody(string(body), jobBatch)
	require.NoError(t, err)
	assert.Equal(t, service.SubmitRequest{Ticketing: true, Jobs: []ticket.Submission{
		{Task: "a", Input: []byte(`[1]`), Delay: 1500 * time.Millisecond, Domain: "eu", Request: ticket.Request{Version: "1", InputIsJSON: true}},
		{Task: "b", Input: []byte{0xff}, RunAt: 1234, IdempotencyKey: "k"},
	}}, actual)
}

func FuzzDecodeSubmitRequest(f *testing.F) {
	for body := range validBodies {
		f.Add([]byte(body), false)
	}
	for body := range invalidBodies {
		f.Add([]byte(body), false)
	}
	f.Add([]byte(`{"data": [{"taskName": "t"}]}`), true)
	f.Fuzz(func(t *testing.T, content []byte, isBatch bool) {
		kind := singleJob
		if isBatch {
			kind = jobBatch
		}
		d := httpapi.NewDecoder(nil, content)
		isForm := d.IsForm()
		actual, err := decodeSubmitRequest(d, kind)
		if err != nil {
			status, _ := httpapi.ConvertError(err)
			require.Equal(t, http.StatusBadRequest, status, err)
			return
		}
		require.True(t, isForm || jsontext.Value(bytes.TrimPrefix(content, []byte("\uFEFF"))).IsValid())
		require.True(t, isBatch || len(actual.Jobs) == 1)
		for _, job := range actual.Jobs {
			require.NotEmpty(t, job.Task)
			require.ElementsMatch(t, job.Request.Arguments, job.Request.Pack().Unpack().Arguments)
			require.True(t, !job.Request.InputIsJSON || jsontext.Value(job.Input).IsValid())
		}
	})
}

func FuzzDecodeSubmitRequestPreservesArgumentBytes(f *testing.F) {
	f.Add(`"$(a)" \ %41+&[]=`, "\xff\r\n")
	f.Add("é\u2028", "")
	f.Add("a\x00", "b")
	f.Fuzz(func(t *testing.T, first, second string) {
		arguments := []string{first, second}
		bodies := []string{url.Values{"data[taskName]": {"t"}, "data[argument][]": arguments}.Encode()}
		if utf8.ValidString(first) && utf8.ValidString(second) {
			body, err := json.Marshal(api.SubmitRequest{Data: api.Job{TaskName: "t", Argument: arguments}})
			require.NoError(t, err)
			bodies = append(bodies, string(body))
		}
		for _, body := range bodies {
			actual, err := decodeBody(body, singleJob)
			if strings.Contains(first+second, "\x00") || max(len(first), len(second)) > api.MaxArgumentBytes {
				require.ErrorIs(t, err, apierror.BadArguments)
			} else {
				require.NoError(t, err)
				require.Equal(t, arguments, actual.Jobs[0].Request.Arguments)
			}
		}
	})
}
