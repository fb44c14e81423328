package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

const mebibyte = 1 << 20

func TestJobStreamsCarryLargeAndBinaryData(t *testing.T) {
	t.Parallel()
	shared := harness.New(t, harness.Setup{
		Worklist: `{
		  "never reads":  {"execFile": "true"},
		  "writes first": {"execFile": "sh", "args": ["-c", "yes | head -c 1048576 >&2; wc -c"]},
		  "cat":          {"execFile": "cat"},
		  "limited":      {"execFile": "sh", "args": ["-c", "tee /dev/stderr"], "outputLimit": 10}
		}`,
	})
	shared.StartUp()
	large := strings.Repeat("0123456789abcdef", mebibyte/16)
	runWithInput := func(t *testing.T, task, input string) harness.Record {
		t.Helper()
		p := shared.WithTest(t)
		return p.WaitForSuccess(p.SubmitJob(harness.Job{Task: task, InputBase64: []byte(input)}))
	}

	t.Run("a job may leave its input unread", func(t *testing.T) { runWithInput(t, "never reads", large) })
	t.Run("a job may write before it reads", func(t *testing.T) {
		record := runWithInput(t, "writes first", large)
		assert.Equal(t, "1048576\n", record.Stdout)
		assert.Equal(t, mebibyte, record.StderrBytes)
	})
	t.Run("output up to the limit is not truncated", func(t *testing.T) {
		record := runWithInput(t, "cat", large)
		assert.False(t, record.Truncated)
		assert.Zero(t, strings.Compare(large, record.Stdout), "stdout differs from the input")
	})
	t.Run("past the limit each stream keeps its first and last half", func(t *testing.T) {
		record := runWithInput(t, "limited", "first"+large+"last.")
		assert.True(t, record.Truncated)
		const expected = "first\n[workaholic: 1048576 bytes were cut here; see outputLimit]\nlast."
		assert.Equal(t, []string{expected, expected}, []string{record.Stdout, record.Stderr})
		assert.Equal(t, []int{mebibyte + 10, mebibyte + 10}, []int{record.StdoutBytes, record.StderrBytes})
	})
	t.Run("invalid UTF-8 still yields valid JSON", func(t *testing.T) {
		record := runWithInput(t, "cat", "a\xff\x00b")
		assert.Equal(t, "a\ufffd\x00b", record.Stdout)
		assert.Equal(t, 4, record.StdoutBytes)
	})
}

func TestGigabyteOfOutputUsesBoundedMemory(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis, Worklist: `{"zeros": {"execFile": "head", "args": ["/dev/zero", "-c"]}}`})
	worker := p.StartUp().WaitForWorkers(1)[0]
	p.RunJob("zeros", "1")
	before := harness.GetPeakMemory(t, worker)

	record := p.RunJob("zeros", "1073741824")
	assert.True(t, record.Truncated)
	assert.Equal(t, 1<<30, record.StdoutBytes)
	assert.Len(t, []byte(record.Stdout), mebibyte+len("\n[workaholic: 1072693248 bytes were cut here; see outputLimit]\n"))
	// The race detector multiplies the worker's memory use.
	assert.Less(t, harness.GetPeakMemory(t, worker)-before, 128*mebibyte)
	assert.Less(t, redis.GetInfo("used_memory_peak"), 32*mebibyte)
}
