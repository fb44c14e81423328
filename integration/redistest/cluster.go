// Package redistest forms a Redis Cluster from running servers, for tests and the benchmark.
package redistest

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"
)

const (
	slotCount    = 16384
	pollInterval = 20 * time.Millisecond
	timeout      = 90 * time.Second
)

// RunCommand sends one command to the server at address, on a new connection.
func RunCommand(address, name string, args ...any) (any, error) {
	conn, err := redis.Dial("tcp", address, redis.DialReadTimeout(timeout))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Do(name, args...)
}

// FormCluster joins empty, cluster-enabled servers into one cluster, and waits until it is healthy. The
// first half of addresses become primaries with equal slot ranges, and the second half their replicas, in order.
func FormCluster(addresses []string) error {
	primaryCount := len(addresses) / 2
	primaries, replicas := addresses[:primaryCount], addresses[primaryCount:]
	for i, address := range addresses {
		// Distinct epochs spare the nodes a collision resolution, which can override a slot assignment.
		if _, err := RunCommand(address, "CLUSTER", "SET-CONFIG-EPOCH", i+1); err != nil {
			return err
		}
	}
	for i, primary := range primaries {
		args := redis.Args{"ADDSLOTS"}
		for slot := i * slotCount / primaryCount; slot < (i+1)*slotCount/primaryCount; slot++ {
			args = args.Add(slot)
		}
		if _, err := RunCommand(primary, "CLUSTER", args...); err != nil {
			return err
		}
	}
	if err := introduceNodes(addresses); err != nil {
		return err
	}
	for i, replica := range replicas {
		if err := attachReplica(replica, primaries[i]); err != nil {
			return err
		}
	}
	for _, address := range addresses {
		if err := waitForText(address, "cluster_state:ok", 1, "CLUSTER", "INFO"); err != nil {
			return err
		}
		if err := waitForText(address, "slave", len(replicas), "CLUSTER", "NODES"); err != nil {
			return err
		}
	}
	return nil
}

// introduceNodes connects every pair of nodes, which is faster than waiting for gossip.
func introduceNodes(addresses []string) error {
	for i, address := range addresses {
		host, port, _ := net.SplitHostPort(address)
		busPort, err := redis.StringMap(RunCommand(address, "CONFIG", "GET", "cluster-port"))
		if err != nil {
			return err
		}
		args := redis.Args{"MEET", host, port}
		if value := busPort["cluster-port"]; value != "" && value != "0" { // by default it is port + 10000
			args = args.Add(value)
		}
		for _, other := range addresses[:i] {
			if _, err := RunCommand(other, "CLUSTER", args...); err != nil {
				return err
			}
		}
	}
	return nil
}

func attachReplica(replica, primary string) error {
	primaryID, err := redis.String(RunCommand(primary, "CLUSTER", "MYID"))
	if err != nil {
		return err
	}
	if err := waitForText(replica, primaryID, 1, "CLUSTER", "NODES"); err != nil {
		return err
	}
	if _, err := RunCommand(replica, "CLUSTER", "REPLICATE", primaryID); err != nil {
		return err
	}
	return waitForText(replica, "master_link_status:up", 1, "INFO", "replication")
}

// waitForText repeats a command until its reply contains text at least count times.
func waitForText(address, text string, count int, name string, args ...any) error {
	deadline := time.Now().Add(timeout)
	for {
		reply, err := redis.String(RunCommand(address, name, args...))
		if strings.Count(reply, text) >= count {
			return nil
		}
		if time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("timed out waiting for %q in %s %v of %s: %s", text, name, args, address, reply), err)
		}
		time.Sleep(pollInterval)
	}
}
