package integration

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// TestThinWorker runs the worker tests again over the thin protocol. See harness.ThinSuite.
func TestThinWorker(t *testing.T) {
	t.Parallel()
	require.Equal(t, harness.ThinSuite, t.Name())
	for name, test := range map[string]func(*testing.T){
		"options":             TestWorkerAppliesNodeExecOptions,
		"arguments":           TestArgumentRulesValidateAndSubstitute,
		"process environment": TestJobRunsInIsolatedProcessEnvironment,
		"spawn failures":      TestSpawnFailureReportsRootCause,
		"streams":             TestJobStreamsCarryLargeAndBinaryData,
		"orphans":             TestWorkerKillsOrphansOfFinishedJob,
		"timeout":             TestTimeoutKillsWholeProcessTree,
		"lease renewal":       TestJobThatRunsForFiveLeasesRunsOnce,
		"lost lease":          TestWorkerKillsJobAfterLeaseExpiry,
		"killed worker":       TestJobOfKilledWorkerRerunsAfterItsProcessTreeExits,
		"job kills worker":    TestJobThatKillsItsWorkerFailsAsLost,
		"replaced workers":    TestBossReplacesKilledWorkerAndRunsJobsConcurrently,
		"resident replies":    TestResidentReplyIsSeparatedFromOutput,
		"resident failures":   TestResidentProgramFailureFailsAtMostOneJob,
		"resident readiness":  TestResidentProgramGetsJobsOnceReady,
		"resident idle stop":  TestIdleResidentProgramStaysStoppedUntilNextJob,
		"live message":        TestRecordMessageFollowsMessageFile,
	} {
		t.Run(name, test)
	}
}

func TestThinWorkerSurvivesFrontRestart(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Config: harness.Config{"worker.number": 2}})
	front := p.StartThinFront("*")
	boss := p.StartThinBoss()
	finishing, running := p.StartBlockedJob("hold"), p.StartBlockedJob("hold")

	front.Crash()
	finishing.Release()
	harness.WaitForExit(t, finishing.WaitForRun(1).PID)
	boss.WaitForOutput("cannot reach the queue")
	p.StartThinFront("*")
	assert.Empty(t, finishing.ReleaseAndRequireRuns(1).Attempts)

	assert.Contains(t, p.Get("/workers").Body, running.Ticket)
	require.Equal(t, http.StatusOK, p.Post("/work/cancel", map[string]string{"ticket": running.Ticket}).Status)
	assert.Empty(t, p.WaitForFailure(running.Ticket, "cancelled").Attempts)
	assert.False(t, harness.IsAlive(running.WaitForRun(1).Child))
	assert.NotContains(t, p.ReadLogs(), harness.WorkToken)
}

func TestThinWorkerRequeuesJobOnForcedStop(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	p.StartThinFront("*")
	boss := p.StartThinBoss()
	blocked := p.StartBlockedJob("hold")
	require.Zero(t, p.Run("stop", "--force").Code)
	assert.Zero(t, boss.Wait())
	assert.Equal(t, "queue", p.GetStatus(blocked.Ticket))
	p.StartThinBoss()
	blocked.WaitForRun(2)
	blocked.ReleaseAndRequireRuns(2)
}

func TestRevokedThinWorkerGetsNoJobAndStillStops(t *testing.T) {
	t.Parallel()
	admin := newTokenConfig("admin", "admin")
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis, Config: harness.Config{
		"worker.number": 2, "front.tokens": []harness.Config{admin, newTokenConfig("thin", "work")},
	}})
	p.Credential = "admin-secret"
	front := p.StartFront()
	boss := p.StartThin(p.URL, "thin-secret")
	blocked := p.StartBlockedJob("hold")
	redis.WaitForIdleWorkers(1)

	p.Configure(harness.Config{"front.tokens": []harness.Config{admin}})
	front.Signal(syscall.SIGHUP)
	harness.WaitForValue(t, "the HTTP status for the revoked token", http.StatusUnauthorized, func() int { return p.WithCredential("thin-secret").ProbeStatus("/tasks") })
	ticket := p.Submit("echo")
	boss.WaitForOutput("cannot reach the queue")
	blocked.Release()
	boss.Signal(syscall.SIGTERM)
	boss.Wait()
	assert.Zero(t, p.GetRecord(ticket).Number)
}

func TestThinWorkerSendsOutputLargerThanBodyLimit(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{"count": {"execFile": "seq", "args": ["1300000"], "outputLimit": 20000000}}`})
	p.StartThinFront("*")
	p.StartThinBoss()
	var expected strings.Builder
	for i := range 1300000 {
		fmt.Fprintln(&expected, i+1)
	}
	ticket := p.Submit("count")
	p.WaitForStatus(ticket, "end")
	isComplete := expected.String() == p.Get("/work/output?ticket="+ticket).Body
	assert.True(t, isComplete, "the output must be complete")
}

func TestThinWorkerPublishesOnlyTasksOfItsToken(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	p.StartThinFront("allowed*")
	for _, tc := range []struct{ worklist, token, expectedError string }{
		{`{"allowed": {"execFile": "true"}, "forbidden": {"execFile": "true"}}`, harness.WorkToken, `"forbidden"`},
		{`{"allowed": {"execFile": "true", "onEnd": "forbidden"}}`, harness.WorkToken, `"forbidden"`},
		{`{"allowed": {"execFile": "true", "onError": "forbidden"}}`, harness.WorkToken, `"forbidden"`},
		{`{"allowed": {"execFile": "true"}}`, "another-token", "set WORKAHOLIC_TOKEN"},
	} {
		p.WriteFile("worklist.json", tc.worklist)
		boss := p.StartThin(p.URL, tc.token)
		assert.Equal(t, 1, boss.Wait())
		assert.Contains(t, boss.Stderr(), tc.expectedError)
		p.PostJob(harness.Job{Task: "allowed"}).RequireError(http.StatusNotFound, "unknown_task")
	}
	clustered := p.StartThin(p.URL, harness.WorkToken, "--cluster", "c")
	assert.Equal(t, 1, clustered.Wait())
	assert.Contains(t, clustered.Stderr(), "a token for all tasks")
	misdirected := p.StartThin(p.URL+"/api", harness.WorkToken)
	assert.Equal(t, 1, misdirected.Wait())
	assert.Contains(t, misdirected.Stderr(), "without /api")
	p.StartThinBoss()
	p.RunJob("allowed")
}

func TestInvalidThinReportChangesNothing(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	p.StartThinFront("allowed")
	worker := p.WithCredential(harness.WorkToken)
	postOK := func(path, body string) string {
		response := worker.Post("/api/worker/"+path, body)
		require.Equal(t, http.StatusOK, response.Status, response.Body)
		return response.Body
	}
	postOK("publish", `{"source": "test-source", "tasks": {"allowed": {"responseTimeoutSeconds": 600}}}`)
	ticket := p.Submit("allowed")
	claim := `{"token": "w/1", "worker": "w", "groups": [{"tasks": ["allowed"]}]}`
	assert.Contains(t, postOK("claim", claim), ticket)
	assert.Contains(t, postOK("claim", claim), ticket, "a repeated claim gets the same job")
	formatReport := func(token, fields string) string {
		return fmt.Sprintf(`{"report": {"ticket": %q, "token": %q, "outputLimit": 10, %s}}`, ticket, token, fields)
	}
	const success = `"verdict": "succeeded", "exitCode": 0`
	running := p.GetRecord(ticket)

	for path, bodies := range map[string][]string{
		"finish": {
			`{"report": `, formatReport("w/1", `"verdict": "invalid"`), formatReport("w/1", `"verdict": "succeeded", "exitCode": 3`),
			formatReport("w/1", `"verdict": "failed"`), formatReport("w/1", `"verdict": "failed", "reason": "signal", "signal": "a\u0000b"`),
			formatReport("w/1", success+`, "output": [{"stream": 2, "offset": 0, "bytes": "aGk="}]`),
			formatReport("w/1", success+`, "output": [{"stream": 0, "offset": -5, "bytes": "aGk="}]`),
		},
		"claim":     {`{"token": "", "worker": "w"}`, `{"token": "w/2", "worker": "a\u0000b"}`},
		"publish":   {`{"source": "test-source", "tasks": {"allowed": {"retryCount": -1}}}`, `{"source": "test-source", "tasks": {"allowed": {"onEnd": "allowed"}}}`},
		"heartbeat": {`{"id": "b", "host": "h", "deadAfter": 1000, "pools": [{"name": "p", "max": 1000000000}]}`},
	} {
		for _, body := range bodies {
			worker.Post("/api/worker/"+path, body).RequireError(http.StatusBadRequest, "bad_request")
		}
	}
	worker.Post("/api/worker/claim", strings.Replace(claim, "allowed", "forbidden", 1)).RequireError(http.StatusForbidden, "forbidden")
	assert.JSONEq(t, `{"counted": false}`, postOK("finish", formatReport("w/0", success)), "a stale token")
	assert.JSONEq(t, `{"end": "lost"}`, postOK("renew", fmt.Sprintf(`{"ticket": %q, "token": "w/0"}`, ticket)))
	assert.JSONEq(t, `{"counted": false}`, p.Post("/api/worker/finish", formatReport("w/1", success)).Body, "another credential")
	assert.Equal(t, http.StatusOK, p.Post("/api/worker/recover", `{"holder": "w", "started": "*"}`).Status)
	assert.Equal(t, running, p.GetRecord(ticket))

	assert.JSONEq(t, `{"counted": true}`, postOK("finish", formatReport("w/1", success)))
	finished := p.WaitForSuccess(ticket)
	assert.JSONEq(t, `{"counted": false}`, postOK("finish", formatReport("w/1", `"verdict": "failed", "reason": "exit", "exitCode": 1`)), "a duplicate report")
	assert.Equal(t, finished, p.GetRecord(ticket))
}
