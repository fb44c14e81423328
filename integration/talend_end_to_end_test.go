package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestUploadedBundleRunsInContainerAndResultOutlivesTTL(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	redis := harness.StartRedis(t)
	h := newContainerHost(t, harness.Setup{
		Redis:  redis,
		Config: store.Config(harness.Config{"history.postgres_url": harness.StartPostgres(t).URL(), "redis.ticket_ttl": 1}),
		Worklist: `{"orders": {
		  "execFile": "Orders/Orders_run.sh",
		  "args": ["--context_param", "day={day}", "--context_param", "report={messageFile}"],
		  "arguments": [{"name": "day", "pattern": "\\d{4}-\\d\\d-\\d\\d"}],
		  "bundle": {"name": "Orders", "version": "0.1", "versions": "0\\.\\d+"},
		  "container": {IMAGE, "memory": "64m"},
		  "messageFile": true
		}}`,
	})
	h.WriteFile("Orders_0.2.zip", string(buildTalendExport(t, `echo "$2 in $PWD"; echo 1 row skipped >&2; echo '{"rows": 41}' >"${4#report=}"`)))
	mustRun(t, h.Project, "bundle", "push", "Orders_0.2.zip", "Orders", "0.2")
	h.StartUp()

	job := harness.Job{Task: "orders", Version: "0.2", Argument: []string{"2026-03-01"}}
	record := h.WaitForSuccess(h.SubmitJob(job))
	assert.Equal(t, "day=2026-03-01 in /workaholic/bundle/Orders\n", record.Stdout)
	assert.Equal(t, "1 row skipped\n", record.Stderr)
	assert.JSONEq(t, `{"rows": 41}`, string(record.Message))
	assert.Equal(t, "0.2", record.Version)
	h.WaitForSuccess(h.SubmitJob(job))
	assert.EqualValues(t, 1, store.Downloads.Load())
	h.assertCleanedUp()

	harness.WaitUntil(t, "the tickets to expire from Redis", func() bool { return !strings.Contains(strings.Join(redis.ListKeys(), " "), "}:@") })
	assert.Equal(t, record, h.GetRecord(record.Ticket))
	assert.Equal(t, record.Stderr, h.Get("/work/output?stream=stderr&ticket="+record.Ticket).Body)
}
