package integration

import (
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// flakyScript exits with code $2 before attempt $1, and with code 0 from that attempt on.
const flakyScript = `echo "out $WORKAHOLIC_ATTEMPT"; echo "err $WORKAHOLIC_ATTEMPT" >&2
[ "$WORKAHOLIC_ATTEMPT" -ge "$1" ] || exit "$2"`

func TestRetryAndTimeoutPoliciesApply(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Config: harness.Config{"worker.number": 3}, Scripts: map[string]string{"flaky.sh": flakyScript}, Worklist: `{
	  "FIXED":       {"execFile": "./flaky.sh", "retryCount": 3, "retryDelaySeconds": 0.1, "terminalExitCodes": [9]},
	  "LINEAR":      {"execFile": "./flaky.sh", "retryCount": 3, "retryDelaySeconds": 0.1, "retryLogic": "LINEAR_BACKOFF"},
	  "EXPONENTIAL": {"execFile": "./flaky.sh", "retryCount": 3, "retryDelaySeconds": 0.1, "retryLogic": "EXPONENTIAL_BACKOFF"},
	  "capped":      {"execFile": "./flaky.sh", "retryCount": 3, "retryDelaySeconds": 600, "maxRetryDelaySeconds": 0.1},
	  "long delay":     {"execFile": "./flaky.sh", "retryCount": 1, "retryDelaySeconds": 600},
	  "deadline":    {"execFile": "./flaky.sh", "retryCount": 1, "retryDelaySeconds": 600, "timeoutSeconds": 2},
	  "sleep":       {"execFile": "sleep", "retryCount": 5, "timeoutSeconds": 0.3},
	  "slow":        {"execFile": "sleep", "retryCount": 1, "retryDelaySeconds": 0, "options": {"timeout": 100}},
	  "no worker":    {"execFile": "true", "runtime": "gpu", "pollTimeoutSeconds": 0.3}
	}`})
	p.StartUp()
	run := newSubtestRunner(t, p)

	for task, minDelaysMillis := range map[string][]int64{
		"FIXED": {100, 100, 100}, "LINEAR": {100, 200, 300}, "EXPONENTIAL": {100, 200, 400}, "capped": {100, 100, 100},
	} {
		run("delays of "+task, func(t *testing.T, p *harness.Project) {
			record := p.RunJob(task, "4", "3")
			assert.Equal(t, []any{4, "out 4\n", ""}, []any{record.Number, record.Stdout, record.Reason})
			require.Len(t, record.Attempts, 3)
			attempts := append(slices.Clone(record.Attempts), record.Attempt)
			for i, failed := range attempts[:3] {
				assert.Equal(t, []any{i + 1, "exit", new(3)}, []any{failed.Number, failed.Reason, failed.ExitCode})
				assert.Equal(t, fmt.Sprintf("err %d\n", i+1), failed.Stderr)
				assert.NotEmpty(t, failed.Worker)
				assert.GreaterOrEqual(t, attempts[i+1].StartedAt.Sub(failed.FinishedAt).Milliseconds(), minDelaysMillis[i])
			}
		})
	}
	run("the ticket fails when retryCount is exhausted", func(t *testing.T, p *harness.Project) {
		assert.Equal(t, 4, p.WaitForFailure(p.Submit("FIXED", "9", "3"), "exit").Number)
	})
	run("a terminal code is not retried", func(t *testing.T, p *harness.Project) {
		assert.Equal(t, 1, p.WaitForFailure(p.Submit("FIXED", "2", "9"), "exit").Number)
	})
	run("a ticket between attempts waits for retry, and can be cancelled", func(t *testing.T, p *harness.Project) {
		ticket := p.Submit("long delay", "2", "3")
		p.WaitForBlockReason(ticket, "retry")
		p.PostAction("cancel", ticket).RequireOK()
		assert.Len(t, p.WaitForFailure(ticket, "cancelled").Attempts, 1)
	})
	run("the timeout of an attempt is retried", func(t *testing.T, p *harness.Project) {
		assert.Equal(t, 2, p.WaitForFailure(p.Submit("slow", "600"), "timeout").Number)
	})
	run("timeoutSeconds counts from the first start, and is not retried", func(t *testing.T, p *harness.Project) {
		record := p.WaitForFailure(p.SubmitJob(harness.Job{Task: "sleep", Argument: []string{"600"}, DelaySeconds: 0.5}), "timeout")
		assert.Equal(t, 1, record.Number)
		assert.GreaterOrEqual(t, record.FinishedAt.Sub(record.StartedAt), 300*time.Millisecond)
	})
	run("timeoutSeconds ends a ticket between attempts", func(t *testing.T, p *harness.Project) {
		assert.Equal(t, 1, p.WaitForFailure(p.Submit("deadline", "2", "3"), "timeout").Number)
	})
	run("pollTimeoutSeconds counts from the due time", func(t *testing.T, p *harness.Project) {
		record := p.WaitForFailure(p.SubmitJob(harness.Job{Task: "no worker", DelaySeconds: 0.4}), "expired")
		assert.Zero(t, record.Number)
		assert.GreaterOrEqual(t, record.FinishedAt.Sub(record.CreatedAt), 700*time.Millisecond)
	})
}

func TestMessageFileBecomesRecordMessage(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Worklist: `{"message": {"execFile": "./write-message.sh", "args": ["{messageFile}"], "messageFile": true}}`,
		Scripts:  map[string]string{"write-message.sh": `[ "$1" = "$WORKAHOLIC_MESSAGE_FILE" ] && printf %s "$1" && cat >"$1"`},
	})
	p.StartUp()
	large := strings.Repeat("x", 1<<20)
	for written, expected := range map[string]string{
		`{"id":12345678901234567890,"tags":[]}`: `{"id":12345678901234567890,"tags":[]}`,
		`{"half":`:                              `"{\"half\":"`,
		"":                                      "null",
		large:                                   `"` + large + `"`,
	} {
		record := p.WaitForSuccess(p.SubmitJob(harness.Job{Task: "message", InputBase64: []byte(written)}))
		assert.Equal(t, expected, string(record.Message))
		assert.NoFileExists(t, record.Stdout)
	}
}

func TestSuccessorIsQueuedOnceWithRecordAsInput(t *testing.T) {
	t.Parallel()
	const outputTailBytes = 4096 // how much of each stream a successor receives
	first, second := startTwoHosts(t, harness.Setup{
		Scripts: map[string]string{"flaky.sh": "head -c 5000 /dev/zero | tr '\\0' x\n" + flakyScript},
		Worklist: `{
		  "step":  {"execFile": "./flaky.sh", "retryCount": 1, "retryDelaySeconds": 0, "onEnd": "next", "onError": "alert"},
		  "next":  {"execFile": "cat"},
		  "alert": {"execFile": "cat"}
		}`,
	})
	expected := map[string][]string{}
	for range 5 {
		expected["next"] = append(expected["next"], first.Submit("step", "2", "3"))
		expected["alert"] = append(expected["alert"], second.Submit("step", "9", "3"))
	}
	cancelled := first.SubmitJob(harness.Job{Task: "step", DelaySeconds: 600})
	first.PostAction("cancel", cancelled).RequireOK()
	second.PostAction("cancel", cancelled).RequireOK()
	expected["alert"] = append(expected["alert"], cancelled)

	for task, tickets := range expected {
		for _, ticket := range tickets {
			first.WaitForResult(ticket)
		}
		var actual []string
		for _, successor := range second.ListRecords("task=" + task) {
			var input harness.Record
			require.NoError(t, json.Unmarshal([]byte(first.WaitForSuccess(successor.Ticket).Stdout), &input))
			record := first.GetRecord(input.Ticket)
			if record.Ticket != cancelled {
				record.Stdout = record.Stdout[len(record.Stdout)-outputTailBytes:]
				record.Truncated = true
			}
			assert.Equal(t, record, input)
			actual = append(actual, input.Ticket)
		}
		assert.ElementsMatch(t, tickets, actual, task)
	}
}
