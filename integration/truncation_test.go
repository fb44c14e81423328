package integration

import (
	"encoding/json/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// markedSequence is the output of `seq 100 199` under an outputLimit of 20.
const markedSequence = "100\n101\n10\n[workaholic: 380 bytes were cut here; see outputLimit]\n7\n198\n199\n"

func TestTruncationIsReportedToEveryReader(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{
	  "count":   {"execFile": "seq", "args": ["100", "199"], "outputLimit": 20},
	  "chained": {"execFile": "seq", "args": ["100", "199"], "outputLimit": 20, "onEnd": "next"},
	  "next":    {"execFile": "cat"},
	  "retried": {"execFile": "sh", "args": ["-c", "seq 100 199 >&2; false"], "outputLimit": 20, "retryCount": 1, "retryDelaySeconds": 0},
	  "message": {"execFile": "./message.sh", "messageFile": true}}`,
		Scripts: map[string]string{"message.sh": `head -c "$1" /dev/zero | tr '\0' 7 >"$WORKAHOLIC_MESSAGE_FILE"; exit "$2"`},
	})
	p.StartUp()
	run := newSubtestRunner(t, p)

	run("the record and the dashboard have the marker", func(t *testing.T, p *harness.Project) {
		record := p.RunJob("count")
		assert.Equal(t, markedSequence, record.Stdout)
		page := p.Get("/ui/ticket?ticket=" + record.Ticket).Body
		assert.Contains(t, page, markedSequence)
		assert.Contains(t, page, "outputLimit removed 380")
	})
	run("the input of a successor has the marker", func(t *testing.T, p *harness.Project) {
		p.RunJob("chained")
		var input harness.Record
		require.NoError(t, json.Unmarshal([]byte(p.WaitForSuccess(p.ListRecords("task=next")[0].Ticket).Stdout), &input))
		assert.Equal(t, markedSequence, input.Stdout)
	})
	run("an earlier attempt has only the contiguous end of its stderr", func(t *testing.T, p *harness.Project) {
		assert.Equal(t, "7\n198\n199\n", p.WaitForFailure(p.Submit("retried"), "exit").Attempts[0].Stderr)
	})
	run("logs fails after it prints the retained bytes", func(t *testing.T, p *harness.Project) {
		result := p.Run("logs", p.RunJob("count").Ticket)
		assertCommandFailed(t, result, "380 bytes", "outputLimit")
		assert.Equal(t, "100\n101\n107\n198\n199\n", result.Stdout)
		assertCommandFailed(t, p.Run("logs", "--stream", "stderr", p.WaitForResult(p.Submit("retried")).Ticket), "380 bytes")
	})
	run("a message file over the limit fails the job", func(t *testing.T, p *harness.Project) {
		assert.Len(t, []byte(p.RunJob("message", "1048576", "0").Message), mebibyte)
		for exitCode, reason := range map[string]string{"0": "failed", "3": "exit"} {
			record := p.WaitForFailure(p.Submit("message", "1048577", exitCode), reason)
			assert.Contains(t, record.Error, "messageFile has 1048577 bytes, over the limit of 1 MiB")
			assert.Zero(t, strings.Compare("null", string(record.Message)), "the message must be null")
		}
	})
}

func TestHistoryMarksTruncation(t *testing.T) {
	t.Parallel()
	redis, postgres := harness.StartRedis(t), harness.StartPostgres(t)
	p := harness.New(t, harness.Setup{
		Redis:    redis,
		Config:   harness.Config{"history.postgres_url": postgres.URL()},
		Worklist: `{"count": {"execFile": "seq", "args": ["100", "199"], "outputLimit": 20}}`,
	})
	p.StartUp()
	ticket := p.RunJob("count").Ticket
	postgres.WaitForQuery("SELECT count(*) FROM workaholic_history", "1")
	assert.Equal(t, markedSequence+"|10", postgres.Query("SELECT stdout, stdout_cut_at FROM workaholic_history"))
	redis.Do("FLUSHALL")
	assert.Equal(t, markedSequence, p.GetRecord(ticket).Stdout)
}
