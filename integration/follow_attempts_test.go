package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestFollowerGetsOutputOfEveryAttempt(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{
		Redis: redis,
		Worklist: `{
		  "fail":  {"execFile": "./fail.sh", "retryCount": 3, "retryDelaySeconds": 0},
		  "large": {"execFile": "sh", "args": ["-c", "head -c 6000000 /dev/zero; false"],
		            "outputLimit": 6000000, "retryCount": 3, "retryDelaySeconds": 0}}`,
		Scripts: map[string]string{"fail.sh": `echo "out $WORKAHOLIC_ATTEMPT"; echo "err $WORKAHOLIC_ATTEMPT" >&2; exit 3`},
	})
	p.StartUp()
	const markedOutput = "out 1\n[workaholic: attempt 2 starts here]\nout 2\n[workaholic: attempt 3 starts here]\nout 3\n" +
		"[workaholic: attempt 4 starts here]\nout 4\n"
	runFollowedJob := func(p *harness.Project, task string) string {
		response := p.Post("/work/new?follow=1", harness.Request{Data: harness.Job{Task: task}})
		return p.WaitForFailure(harness.Decode[harness.SubmitResponse](response).Ticket, "exit").Ticket
	}

	t.Run("a ticket that is only waited for retains nothing", func(t *testing.T) {
		p.WithTest(t).WaitForFailure(p.Submit("fail"), "exit")
		assert.NotContains(t, strings.Join(redis.ListKeys(), " "), ":follow:")
	})
	t.Run("run prints both streams of each attempt", func(t *testing.T) {
		result := p.WithTest(t).Run("run", "fail")
		assert.Equal(t, 3, result.Code)
		assert.Equal(t, "out 1\nout 2\nout 3\nout 4\n", result.Stdout)
		assert.Regexp(t, `^err 1\n.*attempt 2.*\nerr 2\n.*attempt 3.*\nerr 3\n.*attempt 4.*\nerr 4\n$`, result.Stderr)
	})
	t.Run("a follower that connects after the submit gets the later attempts", func(t *testing.T) {
		p := p.WithTest(t)
		p.PostTaskAction("pause", "fail").RequireOK()
		stream := p.FollowOutput(p.Submit("fail"))
		p.PostTaskAction("resume", "fail").RequireOK()
		requireRemainingOutput(t, stream, markedOutput)
	})
	t.Run("a follower resumes within an earlier attempt", func(t *testing.T) {
		p := p.WithTest(t)
		path := "/work/output?follow=1&ticket=" + runFollowedJob(p, "fail")
		for _, offset := range []int{0, 2, len("out 1\n")} {
			assert.Equal(t, markedOutput[offset:], p.Get(fmt.Sprintf("%s&attempt=1&offset=%d", path, offset)).Body)
		}
		assert.Equal(t, "out 4\n", p.Get(path).Body)
	})
	t.Run("an attempt beyond the retained size is marked as truncated", func(t *testing.T) {
		p := p.WithTest(t)
		body := p.Get("/work/output?follow=1&attempt=1&ticket=" + runFollowedJob(p, "large")).Body
		assert.Equal(t, 3*6_000_000, strings.Count(body, "\x00"))
		assert.Contains(t, body[:100], "6000000 bytes were cut here; only 16 MiB of earlier attempts is retained")
	})

	for _, record := range p.ListRecords("") {
		p.PostAction("delete", record.Ticket).RequireOK()
	}
	assert.Empty(t, harness.FilterTicketKeys(redis.ListKeys()))
}
