package integration

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// newPoolsConfig returns a config that has exactly the given pools, and no default pool.
func newPoolsConfig(pools harness.Config) harness.Config {
	return harness.Config{"worker.number": nil, "pools": pools}
}

func TestPoolServesEarlierEntryFirstAndRotatesWithinEntry(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Config: newPoolsConfig(harness.Config{"batch": harness.Config{"tasks": []string{"hold", "urgent", "report*"}}}),
		Worklist: `{
			"hold": {"execFile": "./hold.sh"}, "urgent": {"execFile": "./log-task.sh"}, "other": {"execFile": "./log-task.sh"},
			"report.a": {"execFile": "./log-task.sh"}, "report.b": {"execFile": "./log-task.sh"}
		}`,
		Scripts: map[string]string{"log-task.sh": `echo "$WORKAHOLIC_TASK" >>order`},
	})
	p.StartUp()
	blocked := p.StartBlockedJob("hold")
	unmatched := p.Submit("other")
	var tickets []string
	for task := range strings.FieldsSeq("report.a report.a report.a report.b report.b report.b urgent urgent") {
		tickets = append(tickets, p.Submit(task))
	}
	blocked.ReleaseAndRequireRuns(1)
	for _, ticket := range tickets {
		p.WaitForSuccess(ticket)
	}

	order := splitLines(p.ReadFile("order"))
	assert.Equal(t, []string{"urgent", "urgent"}, order[:2])
	assert.Len(t, slices.Compact(order[2:]), 6, "the two report tasks must alternate")
	p.WaitForBlockReason(unmatched, "no_worker")
}

func TestJobIsRoutedByRuntimeAndDomainAndGetsPoolEnv(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Config: newPoolsConfig(harness.Config{
			"plain":  harness.Config{},
			"GPU-01": harness.Config{"runtime": "gpu", "env_file": ".env.gpu"},
			"europe": harness.Config{"domain": "eu"},
		}),
		Worklist: `{
			"hold": {"execFile": "./hold.sh"}, "show": {"execFile": "./show.sh"},
			"train": {"execFile": "./show.sh", "runtime": "gpu"}, "tpu-only": {"execFile": "./show.sh", "runtime": "tpu"}
		}`,
		Scripts: map[string]string{"show.sh": `printf %s "$DEVICE"`},
	})
	p.WriteFile(".env.gpu", "DEVICE=card0\n")
	p.StartUp().WaitForJoin()

	gpuRecord, plainRecord := p.RunJob("train"), p.RunJob("show")
	assert.Equal(t, "gpu_01 card0", gpuRecord.Pool()+" "+gpuRecord.Stdout)
	assert.Equal(t, "plain ", plainRecord.Pool()+" "+plainRecord.Stdout)

	blocked := p.StartBlockedJob("hold")
	queued := p.Submit("show")
	euRecord := p.WaitForSuccess(p.SubmitJob(harness.Job{Task: "show", Domain: "eu"}))
	assert.Equal(t, "europe eu", euRecord.Pool()+" "+euRecord.Domain)
	p.WaitForBlockReason(queued, "worker")
	p.WaitForBlockReason(p.Submit("tpu-only"), "no_worker")
	p.WaitForBlockReason(p.SubmitJob(harness.Job{Task: "show", Domain: "us"}), "no_worker")
	blocked.ReleaseAndRequireRuns(1)
	assert.Equal(t, "plain", p.WaitForSuccess(queued).Pool())
}

func TestEachHostRunsItsOwnWorklist(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	newHost := func(name string) *harness.Project {
		return harness.New(t, harness.Setup{
			Redis: redis, Config: newPoolsConfig(harness.Config{name: harness.Config{}}),
			Worklist: `{"` + name + `": {"execFile": "true"}, "both": {"execFile": "echo", "args": ["` + name + `"]}}`,
		})
	}
	east := newHost("east")
	westBoss := newHost("west").JoinCluster()
	eastUp := east.StartUp().WaitForJoin()
	assert.Equal(t, "east", east.RunJob("east").Pool())
	assert.Equal(t, "west", east.RunJob("west").Pool())

	east.Post("/pools/scale", `{"pool": "east", "number": 0}`)
	eastUp.WaitForWorkers(0)
	assert.Equal(t, "west\n", east.RunJob("both").Stdout, "a worker uses the definition in its own worklist")
	westBoss.Stop()
	east.WaitForBlockReason(east.Submit("west"), "no_worker")
}

func TestWorkerAndPoolListsReportCurrentState(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Config: newPoolsConfig(harness.Config{
		"cpu": harness.Config{}, "gpu": harness.Config{"runtime": "gpu", "number": 2},
	})})
	p.StartFront()
	cpu, gpu := p.JoinCluster("--pool", "cpu"), p.JoinCluster("--pool", "gpu")
	host, err := os.Hostname()
	require.NoError(t, err)
	p.RunJob("echo")
	blocked := p.StartBlockedJob("hold")

	harness.WaitForValue(t, "jobsDone", 1, func() int { return p.ListWorkers()[0].JobsDone })
	workers := p.ListWorkers()
	require.Len(t, workers, 3)
	assert.WithinDuration(t, time.Now(), workers[0].Heartbeat, harness.DefaultTimeout)
	assert.Equal(t, harness.WorkerItem{
		ID: host + ":cpu:1", Host: host, Pool: "cpu", PID: blocked.WaitForRun(1).Worker,
		Status: "busy", Ticket: blocked.Ticket, JobsDone: 1, Heartbeat: workers[0].Heartbeat,
	}, workers[0])
	assert.ElementsMatch(t, gpu.WaitForWorkers(2), []int{workers[1].PID, workers[2].PID})
	assert.Equal(t, "idle", workers[1].Status+workers[1].Ticket)

	assert.Equal(t, 2, p.ListPools("").Count)
	gpus := p.ListPools("runtime=gpu&status=running").Items
	require.Len(t, gpus, 1)
	assert.WithinDuration(t, time.Now(), gpus[0].Heartbeat, harness.DefaultTimeout)
	assert.Equal(t, harness.PoolItem{Name: "gpu", Host: host, Runtime: "gpu", Status: "running", Capacity: 2, Heartbeat: gpus[0].Heartbeat}, gpus[0])
	assert.JSONEq(t, `{"items": [], "count": 0}`, p.Get("/api/worker/pools?runtime=tpu").Body)

	cpu.Signal(syscall.SIGTERM)
	harness.WaitForValue(t, "the number of stopping pools", 1, func() int { return p.ListPools("status=stopping").Count })
	assert.Equal(t, "stopping", p.ListWorkers()[0].Status)
	blocked.ReleaseAndRequireRuns(1)
	assert.Zero(t, cpu.Wait())
	assert.Len(t, p.ListWorkers(), 2, "a boss that has stopped is not listed")
}

func TestScaleKillsNoJobAndPersistsUntilReload(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Config: newPoolsConfig(harness.Config{"big_one": harness.Config{"number": 2}})})
	up := p.StartUp().WaitForJoin()
	host := p.ListPools("").Items[0].Host

	assert.Contains(t, p.Post("/pools/scale", `{"pool": "small", "number": 1}`).RequireError(http.StatusNotFound, "not_found"), "small")
	p.Post("/pools/scale", `{"pool": "big_one", "number": 1, "host": "unknown-host"}`).RequireError(http.StatusNotFound, "not_found")
	for _, number := range []string{"-1", "1025", "1.5", "null"} {
		message := p.Post("/pools/scale", `{"pool": "big_one", "number": `+number+`}`).RequireError(http.StatusBadRequest, "bad_request")
		assert.Contains(t, message, "number")
	}
	assertCommandFailed(t, p.Run("scale", "small", "1"), "small")

	assert.JSONEq(t, `{"result": true}`, p.Post("/pools/scale", `{"pool": "big-one", "number": 3, "host": "`+host+`"}`).Body)
	up.WaitForWorkers(3)
	blocked := p.StartBlockedJob("hold")
	require.Zero(t, p.Run("scale", "big_one", "1").Code)
	assert.Equal(t, []int{blocked.WaitForRun(1).Worker}, up.WaitForWorkers(1), "idle workers are stopped first")

	require.Zero(t, p.Run("scale", "big_one", "0").Code)
	harness.WaitForValue(t, "the worker's status", "stopping", func() string { return p.ListWorkers()[0].Status })
	blocked.ReleaseAndRequireRuns(1)
	up.WaitForWorkers(0)

	require.Zero(t, p.Run("reload").Code)
	up.WaitForWorkers(2)
}
