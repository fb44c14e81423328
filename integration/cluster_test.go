package integration

import (
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

// poolMaximums holds the maximum number of workers by pool name.
type poolMaximums map[string]int

// The local maximums of two kinds of host, and the global maximums for three of the first kind.
var (
	threePoolMaximums  = poolMaximums{"a": 1, "b": 3, "c": 1}
	singlePoolMaximums = poolMaximums{"s": 6}
	threeHostMaximums  = poolMaximums{"a": 2, "b": 8, "c": 1}
	rebalanceConfig    = harness.Config{"cluster.rebalance_cluster": true}
)

// newClusterHost returns a project in the cluster "prod", with the given local and global maximums.
func newClusterHost(t *testing.T, redis *harness.Redis, local, global poolMaximums, overrides ...harness.Config) *harness.Project {
	t.Helper()
	config := harness.Config{"worker.number": nil, "cluster.name": "prod", "cluster.global_maximums": global}
	for pool, number := range local {
		config["pools."+pool+".number"] = number
	}
	for _, settings := range overrides {
		maps.Copy(config, settings)
	}
	return harness.New(t, harness.Setup{Redis: redis, Config: config})
}

// assertStablePoolSizes waits for the expected pool sizes, and asserts that they hold for longer
// than a heartbeat interval.
func assertStablePoolSizes(t *testing.T, expected string, bosses ...*harness.Process) {
	t.Helper()
	harness.WaitForPoolSizes(t, expected, bosses...)
	harness.AssertHoldsFor(t, 1200*time.Millisecond, "the sizes are "+expected, func() bool { return harness.FormatPoolSizes(bosses...) == expected })
}

func TestHostsShareTheGlobalMaximums(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	var bosses []*harness.Process
	for range 3 {
		bosses = append(bosses, newClusterHost(t, redis, threePoolMaximums, threeHostMaximums).JoinCluster())
	}
	assertStablePoolSizes(t, "a=2 b=8 c=1", bosses...)
	bosses[0].Stop()
	harness.WaitForPoolSizes(t, "a=2 b=6 c=1", bosses[1:]...)
	bosses[1].Stop()
	harness.WaitForPoolSizes(t, "a=1 b=3 c=1", bosses[2])
}

func TestRebalancingDistributesWorkersEvenly(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	var bosses []*harness.Process
	for range 3 {
		bosses = append(bosses, newClusterHost(t, redis, singlePoolMaximums, poolMaximums{"s": 12}, rebalanceConfig).JoinCluster())
	}
	waitForSizesOnEachBoss := func(expected string) {
		t.Helper()
		for _, boss := range bosses {
			harness.WaitForPoolSizes(t, expected, boss)
		}
	}
	waitForSizesOnEachBoss("s=4")
	assertStablePoolSizes(t, "s=12", bosses...)
	bosses[0].Stop()
	bosses = bosses[1:]
	waitForSizesOnEachBoss("s=6")

	small := newClusterHost(t, redis, poolMaximums{"s": 2}, poolMaximums{"s": 12}, rebalanceConfig).JoinCluster()
	harness.WaitForPoolSizes(t, "s=2", small)
	waitForSizesOnEachBoss("s=5")
}

func TestLastHostToJoinSetsTheMaximums(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	bosses := []*harness.Process{newClusterHost(t, redis, threePoolMaximums, threeHostMaximums).JoinCluster(), newClusterHost(t, redis, threePoolMaximums, threeHostMaximums).JoinCluster()}
	harness.WaitForPoolSizes(t, "a=2 b=6 c=1", bosses...)

	bosses = append(bosses, newClusterHost(t, redis, threePoolMaximums, poolMaximums{"a": 4, "b": 6, "c": 2}, rebalanceConfig).JoinCluster())
	for _, boss := range bosses {
		boss.WaitUntil("an even allocation", func() bool { return strings.HasPrefix(harness.FormatPoolSizes(boss), "a=1 b=2") })
	}
	assertStablePoolSizes(t, "a=3 b=6 c=2", bosses...)
}

func TestSuspendedHostsAllocationIsReassigned(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	suspended := newClusterHost(t, redis, threePoolMaximums, threeHostMaximums, harness.Config{"cluster.presume_dead_after": 1.5}).JoinCluster()
	live := []*harness.Process{newClusterHost(t, redis, threePoolMaximums, threeHostMaximums).JoinCluster(), newClusterHost(t, redis, threePoolMaximums, threeHostMaximums).JoinCluster()}
	all := append(slices.Clone(live), suspended)
	harness.WaitForPoolSizes(t, "a=2 b=8 c=1", all...)

	signalHost := func(signal syscall.Signal) {
		for _, pid := range append(suspended.ListWorkerPIDs(), suspended.PID) {
			harness.Kill(t, pid, signal)
		}
	}
	signalHost(syscall.SIGSTOP)
	harness.WaitForPoolSizes(t, "a=2 b=6 c=1", live...)
	signalHost(syscall.SIGCONT)
	harness.WaitForPoolSizes(t, "a=2 b=8 c=1", all...)
}

func TestWorkersOfUnresponsiveBossRespectGlobalMaximum(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	unresponsive := newClusterHost(t, redis, poolMaximums{"a": 1}, poolMaximums{"a": 1}, harness.Config{"cluster.presume_dead_after": 1}).JoinCluster()
	redis.WaitForIdleWorkers(1)
	unresponsive.Signal(syscall.SIGSTOP)
	p := newClusterHost(t, redis, poolMaximums{"a": 1}, poolMaximums{"a": 1})
	replacementWorker := p.StartUp().WaitForWorkers(1)[0]

	first := p.StartBlockedJob("hold")
	second := p.SubmitBlockedJob("hold")
	assert.Equal(t, replacementWorker, first.WaitForRun(1).Worker)
	harness.AssertHoldsFor(t, 1500*time.Millisecond, "the second job waits", func() bool { return len(second.ListRuns()) == 0 })
	first.ReleaseAndRequireRuns(1)
	second.ReleaseAndRequireRuns(1)
}

func TestHostsInDifferentClustersHaveIndependentMaximums(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	// If a pair formed one cluster, it would have only one worker in pool c.
	for _, pair := range [][2]harness.Config{
		{{"cluster.name": "east"}, {"cluster.name": "west"}},
		{{"environment": "staging"}, {"environment": "live"}},
		{{"cluster.name": nil}, {"cluster.name": nil}},
	} {
		first := newClusterHost(t, redis, threePoolMaximums, threeHostMaximums, pair[0]).JoinCluster()
		second := newClusterHost(t, redis, threePoolMaximums, threeHostMaximums, pair[1]).JoinCluster()
		harness.WaitForPoolSizes(t, "a=2 b=6 c=2", first, second)
		assert.Equal(t, "a=1 b=3 c=1", harness.FormatPoolSizes(first))
		first.Stop()
		second.Stop()
	}
}
