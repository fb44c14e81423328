package scenario

import (
	"fmt"
	"slices"
	"time"

	"workaholic/integration/bench/testbed"
)

const (
	clusterMaxWorkers = 12
	clusterNodeCount  = 3
)

func init() {
	register(Scenario{
		Name: "cluster", Description: "time for worker counts to converge after a third host joins, and after it leaves", Order: 7, MaxRounds: 3,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "worker counts converge after a host joins (s)", LowerIsBetter: true, GoalValue: 3},
			{Name: "worker counts converge after a host leaves (s)", LowerIsBetter: true, GoalValue: 3},
		},
		Measure: measureRebalancing,
	})
}

func measureRebalancing(tb *testbed.Testbed) ([]float64, error) {
	tb.Config.Worker.Number = clusterMaxWorkers / 2
	if err := tb.Start(); err != nil { // writes the configuration, and starts no role
		return nil, err
	}
	var nodes []testbed.Node
	var joinDuration time.Duration // of the last node
	for i := range clusterNodeCount {
		start := time.Now()
		node, err := tb.StartNode(fmt.Sprint("host", i), clusterMaxWorkers)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
		if err := waitForBalance(tb, nodes); err != nil {
			return nil, err
		}
		joinDuration = time.Since(start)
	}

	start := time.Now()
	nodes[clusterNodeCount-1].Stop()
	err := waitForBalance(tb, nodes[:clusterNodeCount-1])
	return []float64{joinDuration.Seconds(), time.Since(start).Seconds()}, err
}

// waitForBalance waits until all nodes have the same number of workers, and every worker is idle.
func waitForBalance(tb *testbed.Testbed, nodes []testbed.Node) error {
	workersPerNode := min(tb.Config.Worker.Number, clusterMaxWorkers/len(nodes))
	isUnbalanced := func(node testbed.Node) bool { return node.CountWorkers() != workersPerNode }
	return tb.WaitUntil("equal worker counts", 10*time.Millisecond, func() (bool, error) {
		idleCount, err := tb.CountIdleWorkers()
		return idleCount == workersPerNode*len(nodes) && !slices.ContainsFunc(nodes, isUnbalanced), err
	})
}
