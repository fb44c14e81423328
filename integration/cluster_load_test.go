package integration

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

// newRunLoggingHost returns a cluster host with the task "short", which appends its start and its
// end to the file named by its argument.
func newRunLoggingHost(t *testing.T, redis *harness.Redis, localMaximum, globalMaximum int, overrides harness.Config) *harness.Project {
	t.Helper()
	p := newClusterHost(t, redis, poolMaximums{"a": localMaximum}, poolMaximums{"a": globalMaximum}, rebalanceConfig, overrides)
	p.WriteFile("worklist.json", `{"hold": {"execFile": "./hold.sh"}, "short": {"execFile": "./short.sh"}}`)
	p.WriteScript("short.sh", `echo "+$WORKAHOLIC_TICKET" >>"$1"; sleep 0.1; echo - >>"$1"`)
	return p
}

// submitUntil maintains a backlog of "short" jobs until done returns true, then waits for all of
// them to succeed.
func submitUntil(t *testing.T, p *harness.Project, done func() bool) (tickets []string) {
	t.Helper()
	const backlog = 12
	countStarts := func() int { return strings.Count(p.ReadFile("runs"), "+") }
	initialStarts := countStarts()
	harness.WaitUntil(t, "the bosses, under load", func() bool {
		for range backlog + countStarts() - initialStarts - len(tickets) {
			tickets = append(tickets, p.Submit("short", p.Path("runs")))
		}
		return done()
	})
	for _, ticket := range tickets {
		p.WaitForSuccess(ticket)
	}
	return tickets
}

// readRunLog returns the tickets that started, and the peak number of concurrent runs.
func readRunLog(p *harness.Project) (started []string, peak int) {
	running := 0
	for _, line := range splitLines(p.ReadFile("runs")) {
		if ticket, isStart := strings.CutPrefix(line, "+"); isStart {
			started = append(started, ticket)
			running++
		} else {
			running--
		}
		peak = max(peak, running)
	}
	return started, peak
}

func TestConcurrentlyStartedBossesRespectGlobalMaximum(t *testing.T) {
	t.Parallel()
	const maximum = 4
	redis := harness.StartRedis(t)
	var hosts []*harness.Project
	for range 10 {
		hosts = append(hosts, newRunLoggingHost(t, redis, 3, maximum, nil))
	}
	p := hosts[0]
	p.StartFront()
	var bosses []*harness.Process
	submitUntil(t, p, func() bool {
		for _, host := range hosts[len(bosses):] {
			bosses = append(bosses, host.Start("boss"))
		}
		activeHostCount := 0
		for _, pool := range p.ListPools("").Items {
			activeHostCount += min(pool.Capacity, 1)
		}
		return p.ListPools("").Count == len(hosts) && activeHostCount == maximum
	})
	_, peak := readRunLog(p)
	assert.LessOrEqual(t, peak, maximum)

	for range maximum {
		p.StartBlockedJob("hold")
	}
	excess := p.SubmitBlockedJob("hold")
	harness.AssertHoldsFor(t, 1200*time.Millisecond, "the job above the maximum stays queued", func() bool { return len(excess.ListRuns()) == 0 })
}

func TestRollingRestartUnderLoadRunsEachJobOnce(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	var hosts []*harness.Project
	var oldBosses, newBosses []*harness.Process
	for _, onTerm := range []string{"graceful_wait", "graceful", "graceful_wait"} {
		host := newRunLoggingHost(t, redis, 2, 4, harness.Config{"boss.on_term": onTerm})
		hosts = append(hosts, host)
		oldBosses = append(oldBosses, host.JoinCluster())
	}
	p := hosts[0]
	p.StartFront()

	var tickets []string
	for i, host := range hosts {
		tickets = append(tickets, submitUntil(t, p, func() bool {
			if len(newBosses) == i {
				newBosses = append(newBosses, host.Start("boss", "--force"))
			}
			return !oldBosses[i].IsRunning() && len(newBosses[i].ListWorkerPIDs()) > 0
		})...)
	}
	started, _ := readRunLog(p)
	assert.ElementsMatch(t, tickets, started)
	harness.WaitForPoolSizes(t, "a=4", newBosses...)
}
