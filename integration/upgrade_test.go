package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
	"workaholic/integration/postgrestest"
)

const historyCommentQuery = "SELECT obj_description('workaholic_history'::regclass, 'pg_class')"

const upgradeWorklist = `{
  "echo":    {"execFile": "echo"},
  "cat":     {"execFile": "cat"},
  "hold":    {"execFile": "./hold.sh"},
  "first":   {"execFile": "echo", "onEnd": "cat"},
  "large":   {"execFile": "seq", "args": ["100000"], "outputLimit": 4096},
  "message": {"execFile": "sh", "args": ["-c", "echo '{\"rows\": 3}' >$WORKAHOLIC_MESSAGE_FILE"], "messageFile": true},
  "fail":    {"execFile": "sh", "args": ["-c", "echo failed >&2; exit 3"], "retryCount": 1, "retryDelaySeconds": 0}
}`

// addTruncationMarker adds the marker to a record of the release, which has it only in /work/output.
func addTruncationMarker(p *harness.Project, record harness.Record) harness.Record {
	if record.Truncated {
		record.Stdout = p.Get("/work/output?ticket=" + record.Ticket).Body
	}
	return record
}

// runFinishedJobs runs one job for each kind of stored result, and returns the records by ticket.
func runFinishedJobs(p *harness.Project) map[string]harness.Record {
	records := map[string]harness.Record{}
	for _, task := range []string{"echo", "large", "message", "fail"} {
		ticket := p.Submit(task)
		records[ticket] = addTruncationMarker(p, p.WaitForResult(ticket))
	}
	return records
}

// assertRecordsUnchanged compares the records that the release returned with those of the running binary.
func assertRecordsUnchanged(t *testing.T, p *harness.Project, expectedRecords map[string]harness.Record) {
	t.Helper()
	for ticket, expected := range expectedRecords {
		expected.Priority = new(0) // the release has no such field
		assert.Equal(t, expected, p.GetRecord(ticket))
	}
}

func TestUpgradeOpensRedisDataOfRelease(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: upgradeWorklist, Config: harness.Config{"cluster.presume_dead_after": 2}})
	p.UseReleasedBinary()
	p.StartUp()
	finished := runFinishedJobs(p)
	p.PostTaskAction("pause", "cat").RequireOK()
	keyedJob := harness.Job{Task: "cat", Input: "stored input", IdempotencyKey: "key"}
	paused := p.SubmitJob(keyedJob)
	p.RunJob("first", "predecessor")
	successor := p.ListRecords("task=cat")[0].Ticket
	delayed := p.SubmitJob(harness.Job{Task: "echo", DelaySeconds: 3600})
	running := p.StartBlockedJob("hold")
	queued := p.Submit("echo", "queued")
	p.KillAllProcesses()

	p.UseCurrentBinary()
	p.StartUp()
	assertRecordsUnchanged(t, p, finished)
	running.WaitForRun(2)
	running.ReleaseAndRequireRuns(2)
	assert.Equal(t, "queued\n", p.WaitForSuccess(queued).Stdout)
	p.WaitForBlockReason(delayed, "delay")
	p.WaitForBlockReason(paused, "paused")
	assert.Equal(t, paused, p.SubmitJob(keyedJob))
	p.PostTaskAction("resume", "cat").RequireOK()
	assert.Equal(t, "stored input", p.WaitForSuccess(paused).Stdout)
	assert.Contains(t, p.WaitForSuccess(successor).Stdout, `"stdout":"predecessor\n","stderr":"","stdoutBytes":12,`)
	assert.Contains(t, p.Get("/metrics").Body, `workaholic_finished_tickets_total{task="fail",status="error",reason="exit"} 1`)
}

func TestUpgradeOpensHistoryOfRelease(t *testing.T) {
	t.Parallel()
	postgres, redis := harness.StartPostgres(t), harness.StartRedis(t)
	config := harness.Config{"history.postgres_url": postgres.URL()}
	p := harness.New(t, harness.Setup{Redis: redis, Worklist: upgradeWorklist, Config: config})
	p.UseReleasedBinary()
	release := p.StartUp()
	finished := runFinishedJobs(p)
	unmeasured := p.SubmitJob(harness.Job{Task: "echo", DelaySeconds: 3600})
	p.PostAction("cancel", unmeasured).RequireOK()
	finished[unmeasured] = p.GetRecord(unmeasured)
	postgres.WaitForQuery("SELECT count(*) FROM workaholic_history", "5")
	release.Stop()
	redis.Do("FLUSHALL")

	p.UseCurrentBinary()
	p.StartUp()
	assertRecordsUnchanged(t, p, finished)
	assert.Contains(t, p.Get("/work/result?ticket="+unmeasured).Body, `"cpuSeconds":null`)
	assert.Equal(t, "Workaholic history, schema 2", postgres.Query(historyCommentQuery))
	p.RunJob("echo")
	postgres.WaitForQuery("SELECT count(*), sum(terminated_children) FROM workaholic_history", "6|0")
}

func TestHistoryMigrationRequiresOwnershipAndTableLock(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	p := harness.New(t, harness.Setup{Worklist: upgradeWorklist, Config: harness.Config{"history.postgres_url": postgres.URL()}})
	p.UseReleasedBinary()
	release := p.StartUp()
	postgres.WaitForQuery(historyCommentQuery, "Workaholic history, schema 1")
	release.Stop()
	p.UseCurrentBinary()

	postgres.Query("CREATE USER guest PASSWORD '" + postgrestest.Password + "'; GRANT ALL ON workaholic_history TO guest")
	p.Configure(harness.Config{"history.postgres_url": strings.Replace(postgres.URL(), "workaholic:", "guest:", 1)})
	result := p.Run("check")
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, "may not migrate the table workaholic_history; grant it the role that owns the table")
	p.Configure(harness.Config{"history.postgres_url": postgres.URL()})
	assert.Zero(t, p.Run("check").Code)

	releaseLock := postgres.BeginTransaction("SELECT count(*) FROM workaholic_history")
	up := p.StartUp()
	ticket := p.RunJob("echo").Ticket
	up.WaitForOutput("lock timeout")
	assert.Equal(t, "Workaholic history, schema 1", postgres.Query(historyCommentQuery))
	releaseLock()
	postgres.WaitForQuery(buildHistoryQuery(ticket, "status, terminated_children"), "end|0")
}
