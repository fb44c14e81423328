package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const echoJobLine = `{"taskName": "echo"}` + "\n"

func TestSubmitBatchParsesFileAndReportsInvalidLines(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{"echo": {"execFile": "echo"}, "false": {"execFile": "false"}}`})
	p.StartUp()

	p.WriteFile("jobs.jsonl", "\uFEFF"+`{"taskName": "echo", "argument": ["é", 1.50]}`+"\r\n\r\n  \r\n"+` {"taskName": "echo", "argument": ["last"]}`)
	result := p.Run("submit", "--batch", "jobs.jsonl", "--wait")
	tickets := strings.Fields(result.Stdout)
	require.Len(t, tickets, 2, result.Stderr)
	assert.Zero(t, result.Code)
	assert.Regexp(t, `^workaholic: the batch has the label batch=\w+\n$`, result.Stderr)
	assert.Equal(t, "é 1.50\n", p.GetRecord(tickets[0]).Stdout)
	assert.Equal(t, "last\n", p.GetRecord(tickets[1]).Stdout)

	for line, expectedError := range map[string]string{
		`{"taskName": "echo"},`:                 "one object per line",
		`["echo"]`:                              "not a JSON object",
		`{"taskName": "echo", "arguments": []}`: `did you mean "argument"`,
		`{"taskName": "no-such-task"}`:          `"no-such-task"`,
	} {
		assertCommandFailed(t, runWithStdin(p, echoJobLine+"\n"+line, "submit", "--batch", "-"), "stdin:3: ", expectedError)
	}
	assertCommandFailed(t, runWithStdin(p, "\n"+`{"taskName": "no-such-task"}`, "submit", "--batch", "-"), "stdin:2: ")
	assert.Len(t, p.ListRecords(""), 2)

	failed := runWithStdin(p, echoJobLine+`{"taskName": "false"}`, "submit", "--wait", "--batch", "-")
	assertCommandFailed(t, failed, "1 of 2 jobs failed")
	assert.Contains(t, failed.Stderr, "stdin:2: "+strings.Fields(failed.Stdout)[1])

	cmd := p.NewCommand("submit", "--batch", "jobs.jsonl", "--wait")
	readTerminal := startOnTerminal(t, cmd)
	require.NoError(t, cmd.Wait())
	harness.WaitUntil(t, "the progress bar to complete", func() bool { return strings.Contains(readTerminal(), "done!") })
}

func TestSubmitBatchValidatesWholeFileAndSendsItInChunks(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t)})
	p.StartFront()
	countQueued := func() int { return p.GetTask("echo").Counts["queue"] }
	fullChunk := strings.Repeat(echoJobLine, 10_000)

	assertCommandFailed(t, runWithStdin(p, fullChunk+echoJobLine+`{"taskName": "no-such-task"}`, "submit", "--batch", "-"), "stdin:10002: ", "no-such-task")
	assert.Zero(t, countQueued())

	proxy, address := startFrontProxy(t, p)
	proxy.DropReply("from job 10000") // the idempotency key of the second chunk, first sent to validate it
	first := runWithStdin(p, fullChunk+echoJobLine, "submit", "--url", address, "--key", "import", "--batch", "-")
	assert.Len(t, strings.Fields(first.Stdout), 10_001, first.Stderr)
	assert.Equal(t, 1, proxy.CountDroppedReplies())
	assert.Equal(t, first, runWithStdin(p, fullChunk+echoJobLine, "submit", "--key", "import", "--batch", "-"))
	assert.Equal(t, 10_001, countQueued())

	// Validation cannot detect a reused idempotency key; only the enqueue does.
	p.SubmitJob(harness.Job{Task: "cat", IdempotencyKey: "reused"})
	largeLine := `{"taskName": "echo", "input": "` + strings.Repeat("x", 4<<20) + `"}` + "\n"
	partialResult := runWithStdin(p, largeLine+largeLine+`{"taskName": "cat", "input": "other", "idempotencyKey": "reused"}`, "submit", "--batch", "-")
	assertCommandFailed(t, partialResult, "first 1 jobs", "none from line 2 on")
	assert.Len(t, strings.Fields(partialResult.Stdout), 1)
	assert.Equal(t, 10_002, countQueued())

	proxy.DropReply("/work/batch")
	assertCommandFailed(t, runWithStdin(p, echoJobLine, "submit", "--url", address, "--batch", "-"), "may have been")
	assert.Equal(t, 10_003, countQueued())
}
