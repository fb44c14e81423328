package testbed

import (
	"slices"
	"strconv"
)

// Node is one Workaholic boss in a cluster.
type Node struct {
	testbed *Testbed
	boss    *process
}

// clusterConfig is the content of the file that --global-config names.
type clusterConfig struct {
	Name           string         `json:"name"`
	GlobalMaximums map[string]int `json:"global_maximums"`
	Rebalance      bool           `json:"rebalance_cluster"`
}

// StartNode starts a boss in a rebalancing cluster whose default pool has at most globalMaximum workers.
func (tb *Testbed) StartNode(name string, globalMaximum int) (Node, error) {
	configPath := tb.Path(name + ".json")
	config := clusterConfig{Name: "bench", GlobalMaximums: map[string]int{"default": globalMaximum}, Rebalance: true}
	if err := writeJSON(configPath, config); err != nil {
		return Node{}, err
	}
	command := append(tb.buildCommand(Boss), "--pidfile", tb.Path(name+".pid"), "--global-config", configPath)
	boss, err := tb.startProcess(name, command)
	if err != nil {
		return Node{}, err
	}
	tb.processes = append(tb.processes, boss)
	return Node{testbed: tb, boss: boss}, nil
}

// Stop stops the boss, and waits for it to exit.
func (n Node) Stop() {
	n.boss.stop()
	n.testbed.processes = slices.DeleteFunc(n.testbed.processes, func(p *process) bool { return p == n.boss })
}

// CountWorkers returns the number of the boss's descendants, which are all workers while no job runs.
func (n Node) CountWorkers() int { return len(listProcessTree(strconv.Itoa(n.boss.Pid))) - 1 }
