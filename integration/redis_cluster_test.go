package integration

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

// slowFailoverMillis keeps a loaded machine from causing a failover that the test did not request.
const slowFailoverMillis = 60_000

// submitLoad submits jobs in the background, and records the responses.
type submitLoad struct {
	mu       sync.Mutex
	tickets  []string // of the accepted jobs, in order
	failures []string // every response other than 200 and 503
	stop     func()
}

func startSubmitLoad(t *testing.T, p *harness.Project) *submitLoad {
	const maxRequests, interval = 5000, 20 * time.Millisecond
	stopped := make(chan struct{})
	var running sync.WaitGroup
	load := &submitLoad{stop: sync.OnceFunc(func() { close(stopped); running.Wait() })}
	t.Cleanup(load.stop)
	running.Go(func() {
		for range maxRequests {
			select {
			case <-stopped:
				return
			case <-time.After(interval):
				load.record(p.TrySend(http.MethodPost, "/work/new", `{"ticketing": true, "data": {"taskName": "echo"}}`))
			}
		}
	})
	return load
}

func (l *submitLoad) record(response harness.Response, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var accepted harness.SubmitResponse
	if err == nil && response.Status == http.StatusOK && json.Unmarshal([]byte(response.Body), &accepted) == nil {
		l.tickets = append(l.tickets, accepted.Ticket)
	} else if response.Status != http.StatusServiceUnavailable {
		l.failures = append(l.failures, fmt.Sprint(response.Status, " ", response.Body, " ", err))
	}
}

func (l *submitLoad) listTickets() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.tickets)
}

// waitForMoreTickets waits until 20 further jobs were accepted, and returns all tickets.
func (l *submitLoad) waitForMoreTickets(t *testing.T) []string {
	t.Helper()
	expectedCount := len(l.listTickets()) + 20
	harness.WaitUntil(t, "more accepted jobs", func() bool { return len(l.listTickets()) >= expectedCount })
	return l.listTickets()
}

func TestRedisClusterWorksFromAnyNode(t *testing.T) {
	t.Parallel()
	cluster := harness.StartRedisCluster(t, slowFailoverMillis)
	worker := harness.New(t, harness.Setup{Redis: cluster.Other})
	worker.StartBoss()
	for _, node := range []*harness.Redis{cluster.Owner, cluster.Replica, cluster.Other} {
		p := harness.New(t, harness.Setup{Redis: node})
		mustRun(t, p, "check")
		p.StartFront()
		assert.Equal(t, "hello\n", mustRun(t, p, "run", "echo", "hello"))
	}
	assert.Empty(t, cluster.Other.ListKeys())
}

func TestRedisClusterFailoverLosesNoReplicatedTicket(t *testing.T) {
	t.Parallel()
	cluster := harness.StartRedisCluster(t, 3000)
	// Only the node that crashes is configured, so the roles must have learned the others.
	p := harness.New(t, harness.Setup{Redis: cluster.Owner, Config: harness.Config{"worker.number": 2}})
	p.StartUp()
	blocked := p.StartBlockedJob("hold")
	load := startSubmitLoad(t, p)
	replicated := load.waitForMoreTickets(t)
	cluster.WaitForReplication()

	cluster.Owner.Crash()
	cluster.WaitForFailover()
	countAtFailover := len(load.listTickets())
	afterFailover := load.waitForMoreTickets(t)[countAtFailover:]
	load.stop()

	assert.Empty(t, load.failures)
	blocked.ReleaseAndRequireRuns(1)
	for _, ticket := range slices.Concat(replicated, afterFailover) {
		p.WaitForSuccess(ticket)
	}
}

func TestRedisClusterSlotMigrationLosesNothing(t *testing.T) {
	t.Parallel()
	cluster := harness.StartRedisCluster(t, slowFailoverMillis)
	p := harness.New(t, harness.Setup{Redis: cluster.Replica, Config: harness.Config{"worker.number": 2}})
	p.StartUp()
	blocked := p.StartBlockedJob("hold")
	load := startSubmitLoad(t, p)
	earlyTickets := load.waitForMoreTickets(t)

	cluster.MigrateSlot(func() {
		p.PostJob(harness.Job{Task: "echo"}).RequireError(http.StatusServiceUnavailable, "redis_unavailable")
		statusCodes := map[int]bool{}
		for _, ticket := range earlyTickets {
			response := p.Get("/work/status?ticket=" + ticket)
			assert.NotContains(t, response.Body, "null", "a moved ticket must not read as unknown")
			statusCodes[response.Status] = true
			if response.Status != http.StatusOK {
				break
			}
		}
		assert.Contains(t, statusCodes, http.StatusServiceUnavailable)
	})
	load.waitForMoreTickets(t)
	load.stop()

	assert.Empty(t, load.failures)
	blocked.ReleaseAndRequireRuns(1)
	for _, ticket := range load.listTickets() {
		assert.Equal(t, 1, p.WaitForSuccess(ticket).Number)
	}
	assert.Empty(t, cluster.Owner.ListKeys())
}

func TestRedisAddressesSkipUnreachableNode(t *testing.T) {
	t.Parallel()
	cluster := harness.StartRedisCluster(t, slowFailoverMillis)
	unreachable := harness.NewRedis(t).Address()
	p := harness.New(t, harness.Setup{Config: harness.Config{"redis.addresses": []string{unreachable, cluster.Other.Address()}}})
	p.StartUp()
	p.RunJob("echo")

	p.Configure(harness.Config{"redis.addresses": []string{unreachable, harness.StartRedis(t).Address()}})
	assertCommandFailed(t, p.Run("check"), "not in cluster mode")
}
