package testbed

import (
	"fmt"
	"net"
	"strconv"

	"workaholic/integration/redistest"
)

const (
	// redisClusterNodeCount is three primaries and their three replicas.
	redisClusterNodeCount = 6
	// clusterBusPortOffset is the difference between a node's cluster bus port and its client port.
	clusterBusPortOffset = 10_000
	maxPortAttempts      = 100
)

// UseRedisCluster starts an empty Redis Cluster without persistence, and configures Workaholic with the
// address of one node. Call it before Start, so that the nodes are stopped after the target. The methods
// that inspect Redis, such as GetStoreSize, still read the testbed's single server.
func (tb *Testbed) UseRedisCluster() error {
	addresses := make([]string, redisClusterNodeCount)
	for i := range addresses {
		port, err := tb.startRedisClusterNode("redis-node-" + strconv.Itoa(i))
		if err != nil {
			return err
		}
		addresses[i] = formatLoopbackAddress(port)
		if i == 0 {
			tb.Config.Redis = Address{Host: loopbackHost, Port: port}
		}
	}
	if err := redistest.FormCluster(addresses); err != nil {
		return fmt.Errorf("cannot form a Redis Cluster: %w", err)
	}
	return nil
}

// startRedisClusterNode starts a cluster-enabled server, waits until it listens, and returns its client port.
func (tb *Testbed) startRedisClusterNode(name string) (int, error) {
	port, err := tb.findFreeClusterPort()
	if err != nil {
		return 0, err
	}
	node, err := tb.startProcess(name, []string{
		tb.RedisPath, "--bind", loopbackHost, "--port", strconv.Itoa(port),
		"--dir", tb.dir, "--save", "", "--dbfilename", name + ".rdb", // a replica writes this file in its initial sync
		"--cluster-enabled", "yes", "--cluster-config-file", name + ".conf", "--repl-diskless-sync-delay", "0",
	})
	if err != nil {
		return 0, err
	}
	tb.processes = append(tb.processes, node)
	return port, tb.waitForListener(name, "tcp", formatLoopbackAddress(port))
}

// findFreeClusterPort returns a free client port whose cluster bus port is also free.
func (tb *Testbed) findFreeClusterPort() (int, error) {
	for range maxPortAttempts {
		ports, err := findFreePorts(1)
		if err != nil {
			return 0, err
		}
		port, busPort := ports[0], ports[0]+clusterBusPortOffset
		if port == tb.frontPort || busPort == tb.frontPort { // the front does not listen yet
			continue
		}
		if listener, err := net.Listen("tcp", formatLoopbackAddress(busPort)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("cannot find a free port whose cluster bus port is also free, in %d attempts", maxPortAttempts)
}
