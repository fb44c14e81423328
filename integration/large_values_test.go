package integration

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// repeatLine returns the output of `yes line | head -c size`.
func repeatLine(line string, size int) string {
	return strings.Repeat(line+"\n", size/(len(line)+1)+1)[:size]
}

// assertLargeText is assert.Equal without a diff of the values.
func assertLargeText(t *testing.T, expected, actual, description string) {
	t.Helper()
	if expected != actual {
		t.Errorf("%s: expected %d bytes (%.40q...), got %d (%.40q...)", description, len(expected), expected, len(actual), actual)
	}
}

func waitForEmptyStore(t *testing.T, store *harness.BlobStore) {
	t.Helper()
	harness.WaitForValue(t, "the blobs", "", func() string { return strings.Join(store.ListBlobs(), " ") })
}

func TestOutputsExceedMaxMemoryOfPrivateRedis(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Worklist: `{
		  "print": {"execFile": "sh", "args": ["-c", "yes \"$0\" | head -c 1000000"]},
		  "huge":  {"execFile": "./huge.sh", "outputLimit": 20000000, "responseTimeoutSeconds": 3}}`,
		Scripts: map[string]string{"huge.sh": `yes huge | head -c 20000000; ./hold.sh "$1" >/dev/null`},
		Config:  harness.Config{"redis.max_memory": "16mb", "worker.number": 2},
	})
	p.StartUp()

	t.Run("in total", func(t *testing.T) {
		p := p.WithTest(t)
		tickets := make([]string, 25)
		for i := range tickets {
			tickets[i] = p.Submit("print", fmt.Sprint("job ", i))
		}
		harness.WaitForValue(t, "the number of finished jobs", len(tickets), func() int { return p.GetTask("print").Counts["end"] })
		assert.Len(t, p.DefaultBlobStore().ListBlobs(), len(tickets))
		for i, ticket := range tickets {
			assertLargeText(t, repeatLine(fmt.Sprint("job ", i), 1_000_000), p.Get("/work/output?ticket="+ticket).Body, "stdout")
			p.PostAction("delete", ticket).RequireOK()
		}
	})
	t.Run("in one job that outlives a renewal", func(t *testing.T) {
		p := p.WithTest(t)
		job := p.StartBlockedJob("huge")
		harness.AssertHoldsFor(t, time.Second, "no truncation", func() bool { return !p.GetRecord(job.Ticket).Truncated })
		job.Release()
		p.WaitForStatus(job.Ticket, "end")
		assertLargeText(t, repeatLine("huge", 20_000_000), p.Get("/work/output?ticket="+job.Ticket).Body, "stdout")
		p.PostAction("delete", job.Ticket).RequireOK()
	})
	waitForEmptyStore(t, p.DefaultBlobStore())
}

func TestLargeValuesAreReadFromStore(t *testing.T) {
	t.Parallel()
	const size = 200_000
	redis, postgres, store := harness.StartRedis(t), harness.StartPostgres(t), harness.NewBlobDirectory(t)
	p := harness.New(t, harness.Setup{
		Redis:  redis,
		Config: store.Config(harness.Config{"history.postgres_url": postgres.URL()}),
		Worklist: `{
		  "cat":     {"execFile": "cat"},
		  "message": {"execFile": "./message.sh", "messageFile": true, "onEnd": "cat"},
		  "fail":    {"execFile": "./fail.sh", "retryCount": 2, "retryDelaySeconds": 0},
		  "remote":  {"remote": true}}`,
		Scripts: map[string]string{
			"message.sh": `tee "$WORKAHOLIC_MESSAGE_FILE"`,
			"fail.sh":    `yes "out $WORKAHOLIC_ATTEMPT" | head -c 120000; yes "err $WORKAHOLIC_ATTEMPT" | head -c 120000 >&2; exit 3`,
		},
	})
	up := p.StartUp()
	text := repeatLine("input", size)
	quotedText := `"` + strings.Repeat("m", size) + `"`

	t.Run("a retry has the input again", func(t *testing.T) {
		p := p.WithTest(t)
		ticket := p.SubmitJob(harness.Job{Task: "cat", Input: text})
		assertLargeText(t, text, p.WaitForSuccess(ticket).Stdout, "stdout")
		p.PostAction("retry", ticket).RequireOK()
		assertLargeText(t, text, p.WaitForSuccess(ticket).Stdout, "stdout after the retry")
	})
	t.Run("a successor gets the message of a deleted ticket", func(t *testing.T) {
		p := p.WithTest(t)
		p.PostTaskAction("pause", "cat").RequireOK()
		ticket := p.WaitForSuccess(p.SubmitJob(harness.Job{Task: "message", Input: quotedText})).Ticket
		p.PostAction("delete", ticket).RequireOK()
		successor := p.ListRecords("status=queue")[0].Ticket
		p.PostTaskAction("resume", "cat").RequireOK()
		var input harness.Record
		require.NoError(t, json.Unmarshal([]byte(p.WaitForSuccess(successor).Stdout), &input))
		assertLargeText(t, quotedText, string(input.Message), "message")
		assert.True(t, strings.HasSuffix(input.Stdout, quotedText[len(quotedText)-4096:]), "the end of stdout")
	})
	t.Run("a follower gets every attempt", func(t *testing.T) {
		p := p.WithTest(t)
		response := p.Post("/work/new?follow=1", harness.Request{Data: harness.Job{Task: "fail"}})
		record := p.WaitForFailure(harness.Decode[harness.SubmitResponse](response).Ticket, "exit")
		expected := repeatLine("out 1", 120_000) + "[workaholic: attempt 2 starts here]\n" + repeatLine("out 2", 120_000) +
			"[workaholic: attempt 3 starts here]\n" + repeatLine("out 3", 120_000)
		path := "/work/output?follow=1&attempt=1&ticket=" + record.Ticket
		assertLargeText(t, expected, p.Get(path).Body, "stdout")
		assertLargeText(t, expected[100_000:], p.Get(path+"&offset=100000").Body, "stdout from an offset")
		assertLargeText(t, repeatLine("err 3", 120_000), record.Stderr, "stderr")
		assert.Equal(t, repeatLine("err 2", 120_000)[120_000-2048:], record.Attempts[1].Stderr)
	})
	t.Run("a remote worker gets its input and reports its output", func(t *testing.T) {
		p := p.WithTest(t)
		value := map[string]string{"text": text}
		encoded, err := json.Marshal(value)
		require.NoError(t, err)
		ticket := p.SubmitJob(harness.Job{Task: "remote", Input: value})
		job := p.WaitForRemoteJob("remote")
		assert.Contains(t, string(job.InputData), string(encoded[1:len(encoded)-1]))
		p.ReportResult(job, "COMPLETED", `"outputData": `+string(encoded))
		assertLargeText(t, string(encoded), string(p.WaitForSuccess(ticket).Message), "message")
	})
	for _, key := range redis.ListKeys() {
		size, _ := redis.Do("MEMORY", "USAGE", key).(int64) // nil if the key has been deleted since
		assert.Less(t, size, int64(maxInlineBytes), "the size of %q", key)
	}
	for _, record := range p.ListRecords("") {
		p.PostAction("delete", record.Ticket).RequireOK()
	}

	t.Run("history has the output and the message after the ticket expires", func(t *testing.T) {
		p := p.WithTest(t)
		up.Stop()
		p.Configure(harness.Config{"redis.ticket_ttl": 0.1})
		p.StartUp()
		ticket := p.WaitForSuccess(p.SubmitJob(harness.Job{Task: "message", Input: quotedText})).Ticket
		harness.WaitForValue(t, "the tickets' keys", "", func() string { return strings.Join(listTicketKeys(redis), " ") })
		waitForEmptyStore(t, store)
		record := p.GetRecord(ticket)
		assertLargeText(t, quotedText, record.Stdout, "stdout")
		assertLargeText(t, quotedText, string(record.Message), "message")
	})
}
