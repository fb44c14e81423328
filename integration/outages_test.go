package integration

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestWorkResumesAfterRedisRestartsWhileIdle(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis})
	workers := p.StartUp().WaitForWorkers(1)
	before := p.RunJob("echo")

	redis.Crash()
	response := p.PostJob(harness.Job{Task: "echo"})
	response.RequireError(http.StatusServiceUnavailable, "redis_unavailable")
	assert.NotEmpty(t, response.Header.Get("Retry-After"))
	p.Get("/work/status?ticket="+before.Ticket).RequireError(http.StatusServiceUnavailable, "redis_unavailable")
	assert.Equal(t, http.StatusServiceUnavailable, p.ProbeStatus("/readyz"))
	assert.Equal(t, http.StatusOK, p.ProbeStatus("/healthz"))

	redis.Start()
	p.RunJob("echo")
	assert.Equal(t, before, p.GetRecord(before.Ticket))
	assert.True(t, harness.IsAlive(workers[0]))
}

func TestOutageLongerThanLeaseRerunsNoJob(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis, Worklist: shortLeaseWorklist, Config: harness.Config{"worker.number": 2}})
	p.StartUp()
	outlastsOutage := p.StartBlockedJob("hold")
	exitsDuringOutage := p.StartBlockedJob("hold")
	queued := p.Submit("echo")

	redis.Crash()
	exitsDuringOutage.Release()
	harness.AssertHoldsFor(t, 2*shortLeaseDuration, "the job keeps running", func() bool { return harness.IsAlive(outlastsOutage.WaitForRun(1).PID) })
	redis.Start()

	assert.Contains(t, exitsDuringOutage.ReleaseAndRequireRuns(1).Stdout, "released")
	p.WaitForSuccess(queued)
	assert.Empty(t, outlastsOutage.ReleaseAndRequireRuns(1).Attempts)
}

func TestRolesRepublishWorklistAfterRedisLosesData(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t, "--appendonly", "no")
	p := harness.New(t, harness.Setup{Redis: redis})
	p.StartUp()
	before := p.RunJob("echo")
	redis.Crash()
	redis.Start()
	p.WaitForSuccess(submitWhenRegistered(t, p, "echo"))
	assert.Empty(t, p.GetStatus(before.Ticket))
}

func TestRolesWaitForRedisAtStartup(t *testing.T) {
	t.Parallel()
	redis := harness.NewRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis})
	boss, front := p.Start("boss"), p.Start("front")
	boss.WaitForOutput("waiting for Redis")
	front.WaitForOutput("waiting for Redis")
	redis.Start()
	p.WaitForReady(front)
	p.RunJob("echo")
}

func TestRetryAfterLostRedisReplyIsIdempotent(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	frontProxy, bossProxy := harness.NewFaultProxy(t, redis), harness.NewFaultProxy(t, redis)
	setup := harness.Setup{
		Worklist: `{"note": {"execFile": "./note.sh", "responseTimeoutSeconds": 600, "lostRetryCount": 0}}`,
		Scripts:  map[string]string{"note.sh": recordArgumentScript + `; echo "output of $1"`},
	}
	setup.Redis = frontProxy
	front := harness.New(t, setup)
	setup.Redis = bossProxy
	boss := harness.New(t, setup)
	front.StartFront()
	boss.StartBoss()

	frontProxy.DropReply("lost-enqueue")
	front.RunJob("note", "lost-enqueue")
	frontProxy.DropReply("lost-unticketed")
	assert.JSONEq(t, `{"result": true}`, front.Post("/work/new", `{"data": {"taskName": "note", "argument": ["lost-unticketed"]}}`).Body)
	bossProxy.DropReply("lost-claim")
	assert.Equal(t, 1, front.RunJob("note", "lost-claim").Number)
	bossProxy.DropReply("output of lost-finish")
	assert.Equal(t, "output of lost-finish\n", front.RunJob("note", "lost-finish").Stdout)
	last := front.RunJob("note", "last").Ticket
	frontProxy.DropReply("$4\r\ndone")
	front.PostAction("retry", last).RequireOK()
	front.WaitForSuccess(last)
	frontProxy.DropReply("$4\r\ndone")
	front.PostAction("delete", last).RequireOK()

	assert.Equal(t, []int{4, 2}, []int{frontProxy.CountDroppedReplies(), bossProxy.CountDroppedReplies()})
	assert.Equal(t, []string{"lost-enqueue", "lost-unticketed", "lost-claim", "lost-finish", "last", "last"}, splitLines(boss.ReadFile("notes")))
}

func TestWorkerReplacesBlackholedRedisConnection(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	proxy := harness.NewFaultProxy(t, redis)
	front := harness.New(t, harness.Setup{Redis: redis})
	front.StartFront()
	harness.New(t, harness.Setup{Redis: proxy}).StartBoss()
	redis.WaitForIdleWorkers(1)

	proxy.Blackhole()
	assert.Equal(t, 1, front.RunJob("echo").Number)
}

func TestFullRedisRejectsNewJobsUntilBacklogDrains(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t, "--maxmemory", "10mb")
	p := harness.New(t, harness.Setup{Redis: redis, Worklist: `{"count": {"execFile": "sh", "args": ["-c", "wc -c | tee -a counts"]}}`})
	p.StartFront()
	// Only the first job uses ticketing, because a ticket retains its input until it expires.
	job := harness.Job{Task: "count", Input: strings.Repeat("x", 200_000)}
	ticket := p.SubmitJob(job)
	backlog := 1
	postJob := func() harness.Response { return p.Post("/work/new", harness.Request{Data: job}) }

	response := postJob()
	for response.Status == http.StatusOK && backlog < 100 {
		backlog++
		response = postJob()
	}
	assert.Contains(t, response.RequireError(http.StatusServiceUnavailable, "redis_full"), "maxmemory")
	assert.NotEmpty(t, response.Header.Get("Retry-After"))

	// The backlog must drain even when used_memory exceeds maxmemory and the boss starts in that state.
	redis.Do("CONFIG", "SET", "maxmemory", "6mb")
	require.Greater(t, redis.GetInfo("used_memory"), redis.GetInfo("maxmemory"))
	p.StartBoss()
	assert.Equal(t, "200000\n", p.WaitForSuccess(ticket).Stdout)
	harness.WaitForValue(t, "the number of finished jobs", backlog, func() int { return strings.Count(p.ReadFile("counts"), "200000\n") })
	harness.WaitForValue(t, "the HTTP status of a new submit", http.StatusOK, func() int { return postJob().Status })
}
