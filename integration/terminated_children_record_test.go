package integration

import (
	"fmt"
	"math"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// startThinHistoryProject starts a front with history, and publishes the task "allowed" as a thin worker does.
func startThinHistoryProject(t *testing.T) (*harness.Project, harness.Client, *harness.Postgres, *harness.Redis) {
	t.Helper()
	postgres, redis := harness.StartPostgres(t), harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis, Config: harness.Config{"history.postgres_url": postgres.URL()}})
	p.StartThinFront("allowed")
	worker := p.WithCredential(harness.WorkToken)
	published := worker.Post("/api/worker/publish", `{"source": "test-source", "tasks": {"allowed": {"responseTimeoutSeconds": 600}}}`)
	require.Equal(t, http.StatusOK, published.Status, published.Body)
	return p, worker, postgres, redis
}

func TestReportedTerminatedChildrenReachRecordAndHistory(t *testing.T) {
	t.Parallel()
	p, worker, postgres, redis := startThinHistoryProject(t)
	ticket := p.Submit("allowed")
	require.Contains(t, worker.Post("/api/worker/claim", `{"token": "w/1", "worker": "w", "groups": [{"tasks": ["allowed"]}]}`).Body, ticket)
	postReport := func(terminatedChildren int) harness.Response {
		return worker.Post("/api/worker/finish", fmt.Sprintf(`{"report": {"ticket": %q, "token": "w/1", "outputLimit": 10,
			"verdict": "succeeded", "exitCode": 0, "terminatedChildren": %d}}`, ticket, terminatedChildren))
	}

	for _, invalidCount := range []int{-1, math.MaxInt32 + 1} {
		response := postReport(invalidCount)
		response.RequireError(http.StatusBadRequest, "bad_request")
		assert.Contains(t, response.Body, fmt.Sprint("invalid terminatedChildren ", invalidCount))
	}
	assert.NotContains(t, getPage(t, p.Client, "/ui/ticket?ticket="+ticket), "Terminated children")
	assert.JSONEq(t, `{"counted": true}`, postReport(math.MaxInt32).Body)

	record := p.WaitForSuccess(ticket)
	assert.Equal(t, math.MaxInt32, record.TerminatedChildren)
	assert.Contains(t, getPage(t, p.Client, "/ui/ticket?ticket="+ticket), "<dt>Terminated children</dt><dd>2147483647</dd>")

	postgres.WaitForQuery(buildHistoryQuery(ticket, "terminated_children, cpu_seconds IS NULL"), "2147483647|t")
	redis.Do("FLUSHALL")
	assert.Equal(t, record, p.GetRecord(ticket))
}
