package integration

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// partitionInterfaceSetup has remote tasks, whose tickets stay queued until a test polls them.
var partitionInterfaceSetup = harness.Setup{
	Config: harness.Config{
		"worker.number": 4,
		"front.tokens": []harness.Config{
			newTokenConfig("admin", "admin"), newTokenConfig("submit", "submit"), newTokenConfig("read", "read", "coalesce"),
		},
	},
	Worklist: `{
	  "echo":      {"execFile": "echo", "priority": 7},
	  "keyed":     {"execFile": "echo", "arguments": [{"name": "repository"}], "partition": {"key": "git/{repository}"}},
	  "backlog":   {"remote": true},
	  "skip":      {"remote": true, "partition": {"onConflict": "skip"}},
	  "coalesce":  {"remote": true, "partition": {"onConflict": "coalesce"}},
	  "singleton": {"execFile": "./script.sh", "retryCount": 1, "retryDelaySeconds": 0, "partition": {"onConflict": "skip"}}
	}`,
	Scripts: runCommandSetup.Scripts,
}

func startPartitionInterfaceProject(t *testing.T) *harness.Project {
	t.Helper()
	p := harness.New(t, partitionInterfaceSetup)
	p.Credential = "admin-secret"
	p.StartUp()
	return p
}

func TestHTTPAPIExposesPriorityAndPartitions(t *testing.T) {
	t.Parallel()
	runSubtest := newSubtestRunner(t, startPartitionInterfaceProject(t))

	runSubtest("JSON and forms set both fields", func(t *testing.T, p *harness.Project) {
		longestPartition := strings.Repeat("é", 127) + "x"
		for _, test := range []struct {
			body, expectedPartition string
			expectedPriority        int
		}{
			{`{"data": {"taskName": "echo", "priority": null}}`, "", 7},
			{`{"data": {"taskName": "echo", "priority": 0, "partition": 17}}`, "17", 0},
			{`{"data": {"taskName": "echo", "priority": 100, "partition": "` + longestPartition + `"}}`, longestPartition, 100},
			{`{"data": {"taskName": "keyed", "argument": ["api"]}}`, "git/api", 0},
			{"data[taskName]=echo&data[priority]=-100&data[partition]=a+b", "a b", -100},
		} {
			record := harness.Decode[harness.SubmitResponse](p.Post("/work/new?wait=60", test.body)).Work
			assert.Equal(t, "end", record.Status, test.body)
			assert.Equal(t, &test.expectedPriority, record.Priority, test.body)
			assert.Equal(t, test.expectedPartition, record.Partition, test.body)
		}
	})
	runSubtest("invalid values are rejected", func(t *testing.T, p *harness.Project) {
		for fields, expected := range map[string]string{
			`"taskName": "echo", "priority": 101`:                                 `from -100 to 100, not "101"`,
			`"taskName": "echo", "priority": -101`:                                `not "-101"`,
			`"taskName": "echo", "priority": 1.5`:                                 `not "1.5"`,
			`"taskName": "echo", "priority": "high"`:                              `not "high"`,
			`"taskName": "echo", "partition": ["a"]`:                              "partition must be a string",
			`"taskName": "echo", "partition": "a\nb"`:                             "control characters",
			`"taskName": "echo", "partition": "` + strings.Repeat("é", 128) + `"`: "255 bytes",
			`"taskName": "keyed", "argument": ["a"], "partition": "b"`:            "partition.key",
		} {
			assert.Contains(t, p.Post("/work/new", `{"data": {`+fields+`}}`).RequireError(http.StatusBadRequest, "bad_request"), expected)
			response := p.Post("/work/batch?check=1", `{"data": [{"taskName": "echo"}, {`+fields+`}]}`)
			assert.Contains(t, response.RequireError(http.StatusBadRequest, "bad_request"), expected)
			assert.Contains(t, response.Body, `"jobIndex":1`)
		}
	})
	runSubtest("a skipped request gets the ticket without ticketing", func(t *testing.T, p *harness.Project) {
		const job = `{"taskName": "skip", "partition": "unticketed"}`
		first := p.Post("/work/new", `{"ticketing": true, "data": `+job+`}`)
		assert.NotContains(t, first.Body, "skipped")
		ticket := harness.Decode[harness.SubmitResponse](first).Ticket
		assert.JSONEq(t, `{"result": true, "ticket": "`+ticket+`", "skipped": true}`, p.Post("/work/new", `{"data": `+job+`}`).Body)
		assert.JSONEq(t, `{"result": true, "tickets": ["`+ticket+`"]}`, p.Post("/work/batch", `{"data": [`+job+`]}`).Body)
	})
	runSubtest("a batch skips against its own jobs", func(t *testing.T, p *harness.Project) {
		tickets := p.SubmitBatch([]harness.Job{{Task: "skip", Partition: "a"}, {Task: "skip", Partition: "b"}, {Task: "skip", Partition: "a"}})
		assert.NotEqual(t, tickets[0], tickets[1])
		assert.Equal(t, tickets[0], tickets[2])
	})
	runSubtest("a repeated hook gets its first response", func(t *testing.T, p *harness.Project) {
		deliver := func(deliveryID string) harness.SubmitResponse {
			return harness.Decode[harness.SubmitResponse](p.Post("/hooks/skip", hookPayload, buildGitHubHeaders("submit-secret", hookPayload, "push", deliveryID)...))
		}
		first := deliver("first")
		assert.False(t, first.Skipped)
		expected := harness.SubmitResponse{Result: true, Ticket: first.Ticket, Skipped: true}
		assert.Equal(t, expected, deliver("second"))
		assert.Equal(t, expected, deliver("second"))
		assert.Equal(t, first, deliver("first"))
	})
	runSubtest("a skipped request waits for the existing ticket and follows its attempts", func(t *testing.T, p *harness.Project) {
		p.PostTaskAction("pause", "singleton").RequireOK()
		const script = `echo attempt $WORKAHOLIC_ATTEMPT; [ $WORKAHOLIC_ATTEMPT = 2 ]`
		p.Post("/work/new", harness.Request{Data: harness.Job{Task: "singleton", Argument: []string{script}}}).RequireOK()
		const body = `{"data": {"taskName": "singleton"}}`
		response := harness.Decode[harness.SubmitResponse](p.Post("/work/new?wait=0.01&follow=1", body))
		assert.True(t, response.Skipped)
		assert.Equal(t, response.Ticket, response.Work.Ticket)
		assert.Equal(t, []string{script}, response.Work.Argument)
		p.PostTaskAction("resume", "singleton").RequireOK()
		p.WaitForSuccess(response.Ticket)
		assert.Regexp(t, `(?s)^attempt 1\n.*attempt 2\n$`, p.Get("/work/output?follow=1&attempt=1&ticket="+response.Ticket).Body)
	})
	runSubtest("supersededBy needs the read scope", func(t *testing.T, p *harness.Project) {
		submitter, reader := p.WithCredential("submit-secret"), p.WithCredential("read-secret")
		job := harness.Job{Task: "coalesce", IdempotencyKey: "older"}
		older, newer := submitter.SubmitJob(job), p.Submit("coalesce")
		for _, path := range []string{"/work/result?ticket=", "/work/result?wait=60&ticket=", "/ui/ticket?ticket="} {
			body := submitter.Get(path + older).Body
			assert.Contains(t, body, "superseded", path)
			assert.NotContains(t, body, newer, path)
		}
		repeated := harness.Decode[harness.SubmitResponse](submitter.Post("/work/new?wait=60", harness.Request{Data: job}))
		assert.Equal(t, "superseded", repeated.Work.Reason)
		assert.Empty(t, repeated.Work.SupersededBy)
		assert.Equal(t, newer, reader.GetRecord(older).SupersededBy)
		assert.Equal(t, newer, reader.WaitForResult(older).SupersededBy)
		listed := reader.ListRecords("status=error")
		require.Len(t, listed, 1)
		assert.Equal(t, newer, listed[0].SupersededBy)
		assert.Equal(t, 1.0, scrapeMetrics(t, reader)[`finished_tickets_total{task="coalesce",status="error",reason="superseded"}`])
	})
	runSubtest("the largest backlogs are listed", func(t *testing.T, p *harness.Project) {
		const path = "/tasks/partitions?taskName=backlog"
		assert.JSONEq(t, `{"items": []}`, p.Get(path).Body)
		p.SubmitJob(harness.Job{Task: "backlog", Partition: "25"})
		p.WaitForRemoteJob("backlog")
		var jobs []harness.Job
		var expectedItems []string
		for size := 25; size > 0; size-- {
			partition, assignedCount := strconv.Itoa(size), "0"
			switch size {
			case 25:
				assignedCount = "1"
			case 24:
				partition = ""
			}
			for range size {
				jobs = append(jobs, harness.Job{Task: "backlog", Partition: partition})
			}
			expectedItems = append(expectedItems, `{"partition": "`+partition+`", "queue": `+strconv.Itoa(size)+`, "assigned": `+assignedCount+`}`)
		}
		p.SubmitBatch(jobs)
		assert.JSONEq(t, `{"items": [`+strings.Join(expectedItems[:20], ",")+`]}`, p.Get(path).Body)

		p.WithCredential("read-secret").Get(path).RequireError(http.StatusNotFound, "unknown_task")
		p.Get("/tasks/partitions?taskName="+url.QueryEscape("no such task")).RequireError(http.StatusNotFound, "unknown_task")
		assert.Contains(t, p.Get("/tasks/partitions").RequireError(http.StatusBadRequest, "bad_request"), "taskName")
		assert.Contains(t, p.Get("/tasks/partitions?task=backlog").RequireError(http.StatusBadRequest, "bad_request"), "taskName")
	})
}
