package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// largeRSSBytes is far above a worker's own RSS, also under the race detector.
const largeRSSBytes = 200 << 20

// allocateCommand fills a buffer of largeRSSBytes.
const allocateCommand = "dd if=/dev/zero of=/dev/null bs=200M count=1 2>/dev/null"

func TestRecordHasPeakMemoryOfJob(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Worklist: `{"shell": {"execFile": "./shell.sh"}, "true": {"execFile": "true"},
		  "limited": {"execFile": "./shell.sh", "limits": {"memory": "48mb"}},
		  "resident": {"execFile": "./resident.sh", "resident": true}}`,
		Config:  harness.Config{"worker.number": 1},
		Scripts: map[string]string{"shell.sh": `eval "$1"`, "resident.sh": residentEvalScript},
	})
	p.StartUp()
	run := newSubtestRunner(t, p)

	run("a child counts, and does not affect the next job", func(t *testing.T, p *harness.Project) {
		assert.InDelta(t, 1.1*largeRSSBytes, p.RunJob("shell", allocateCommand+"; :").MaxRSSBytes, 0.1*largeRSSBytes)
		record := p.RunJob("true")
		t.Log("maxRssBytes of true:", record.MaxRSSBytes)
		assert.Positive(t, record.MaxRSSBytes)
		assert.Less(t, record.MaxRSSBytes, int64(4<<20))
	})
	run("a job that is smaller than its worker is sampled", func(t *testing.T, p *harness.Project) {
		const command = "dd if=/dev/zero bs=8M count=1 2>/dev/null | sleep 1"
		assert.InDelta(t, 11<<20, p.RunJob("shell", command).MaxRSSBytes, 3<<20)
		const lateCommand = "sleep 0.3; dd if=/dev/zero of=/dev/null bs=1900K count=1 2>/dev/null" // too small for a huge page
		assert.InDelta(t, 5<<20, p.RunJob("shell", lateCommand).MaxRSSBytes, 3<<20)
	})
	run("an orphan of a failed job counts", func(t *testing.T, p *harness.Project) {
		record := p.WaitForFailure(p.Submit("shell", "( ("+allocateCommand+"; :) & ) | cat; exit 3"), "exit")
		assert.GreaterOrEqual(t, record.MaxRSSBytes, int64(largeRSSBytes))
	})
	run("with limits it is at least the sampled total of the tree", func(t *testing.T, p *harness.Project) {
		// Each dd holds 20 MiB while it blocks on the pipe.
		const command = "for i in 1 2 3; do dd if=/dev/zero bs=20M count=1 | sleep 600 & done; wait"
		assert.Greater(t, p.WaitForFailure(p.Submit("limited", command), "limit").MaxRSSBytes, int64(48<<20))
	})
	run("a resident job has the peak of its program", func(t *testing.T, p *harness.Project) {
		const variableBytes = 16 << 20
		before := p.RunJob("resident", ":").MaxRSSBytes
		assert.Positive(t, before)
		assert.Less(t, before, int64(variableBytes))
		p.RunJob("resident", "text=$(yes | head -c 16M); unset text")
		harness.WaitUntil(t, "the next sample", func() bool { return p.RunJob("resident", ":").MaxRSSBytes >= variableBytes })
	})
}

func TestReportedPeakMemoryReachesRecordAndHistory(t *testing.T) {
	t.Parallel()
	p, worker, postgres, redis := startThinHistoryProject(t)

	expectedByTicket := map[string]string{}
	for index, expected := range []string{"140737488355328", "null"} {
		ticket, token := p.Submit("allowed"), fmt.Sprint("w/", index)
		claim := fmt.Sprintf(`{"token": %q, "worker": "w", "groups": [{"tasks": ["allowed"]}]}`, token)
		require.Contains(t, worker.Post("/api/worker/claim", claim).Body, ticket)
		postReport := func(maxRSSBytes string) harness.Response {
			return worker.Post("/api/worker/finish", fmt.Sprintf(`{"report": {"ticket": %q, "token": %q, "outputLimit": 10,
				"verdict": "succeeded", "exitCode": 0, "maxRssBytes": %s}}`, ticket, token, maxRSSBytes))
		}
		for _, invalidValue := range []string{"-1", "140737488355329"} {
			response := postReport(invalidValue)
			response.RequireError(http.StatusBadRequest, "bad_request")
			assert.Contains(t, response.Body, "invalid maxRssBytes "+invalidValue)
		}
		assert.Contains(t, p.Get("/work/result?ticket="+ticket).Body, `"maxRssBytes":null`)
		assert.JSONEq(t, `{"counted": true}`, postReport(strings.Replace(expected, "null", "0", 1)).Body)
		assert.Contains(t, p.Get("/work/result?ticket="+ticket).Body, `"maxRssBytes":`+expected)

		postgres.WaitForQuery(buildHistoryQuery(ticket, "coalesce(max_rss_bytes::text, 'null')"), expected)
		expectedByTicket[ticket] = expected
	}

	redis.Do("FLUSHALL")
	for ticket, expected := range expectedByTicket {
		assert.Contains(t, p.Get("/work/result?ticket="+ticket).Body, `"maxRssBytes":`+expected)
	}
}
