package harness

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

// WorkerItem is an item of /workers.
type WorkerItem struct {
	ID        string    `json:"id"`
	Host      string    `json:"host"`
	Pool      string    `json:"pool"`
	PID       int       `json:"pid"`
	Status    string    `json:"status"`
	Ticket    string    `json:"ticket"`
	JobsDone  int       `json:"jobsDone"`
	Heartbeat time.Time `json:"heartbeat"`
}

// PoolItem is an item of /api/worker/pools.
type PoolItem struct {
	Name      string    `json:"name"`
	Host      string    `json:"host"`
	Runtime   string    `json:"runtime"`
	Status    string    `json:"status"`
	Capacity  int       `json:"capacity"`
	Heartbeat time.Time `json:"heartbeat"`
}

// PoolList is the response of /api/worker/pools.
type PoolList struct {
	Items []PoolItem `json:"items"`
	Count int        `json:"count"`
}

// ListWorkers returns the items of /workers.
func (c Client) ListWorkers() []WorkerItem {
	c.t.Helper()
	return Decode[struct {
		Items []WorkerItem `json:"items"`
	}](c.Get("/workers")).Items
}

// ListPools returns the response of /api/worker/pools for a query string.
func (c Client) ListPools(query string) PoolList {
	c.t.Helper()
	return Decode[PoolList](c.Get("/api/worker/pools?" + query))
}

// Pool returns the pool name of the worker that ran the attempt.
func (a Attempt) Pool() string { return parsePoolName(a.Worker) }

// parsePoolName extracts the pool name from text that contains a worker ID (host:pool:n).
func parsePoolName(worker string) string {
	_, rest, _ := strings.Cut(worker, ":")
	pool, _, _ := strings.Cut(rest, ":")
	return pool
}

// JoinCluster starts `boss` and waits until it is ready. In a cluster, a ready boss may have no workers.
func (p *Project) JoinCluster(flags ...string) *Process {
	p.t.Helper()
	return p.Start(append([]string{"boss"}, flags...)...).WaitForJoin()
}

// WaitForJoin waits until the boss has logged that it is ready, and returns it.
func (p *Process) WaitForJoin() *Process {
	p.t.Helper()
	p.WaitForOutput("msg=ready")
	return p
}

// FormatPoolSizes returns the number of worker processes per pool, summed over bosses, as in "a=1 b=3".
func FormatPoolSizes(bosses ...*Process) string {
	counts := map[string]int{}
	for _, boss := range bosses {
		for _, pid := range boss.ListWorkerPIDs() {
			counts[parsePoolName(GetCommandLine(pid))]++
		}
	}
	var sizes []string
	for _, pool := range slices.Sorted(maps.Keys(counts)) {
		sizes = append(sizes, fmt.Sprintf("%s=%d", pool, counts[pool]))
	}
	return strings.Join(sizes, " ")
}

// WaitForPoolSizes waits until FormatPoolSizes returns expected.
func WaitForPoolSizes(t testing.TB, expected string, bosses ...*Process) {
	t.Helper()
	WaitForValue(t, "the pool sizes", expected, func() string { return FormatPoolSizes(bosses...) })
}
