package harness

import (
	"strconv"
	"strings"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"

	"workaholic/integration/redistest"
)

const (
	clusterPrimaryCount = 3
	// defaultEnvironmentKey has the hash tag of every key of the default environment.
	defaultEnvironmentKey = "{default}"
)

// RedisCluster is a real Redis Cluster of three primaries and three replicas. Its methods refer to the
// slot of the default environment.
type RedisCluster struct {
	Nodes          []*Redis // the primaries, then their replicas in the same order
	Owner, Replica *Redis   // the slot's primary and its replica, when the cluster was formed
	Other          *Redis   // another primary

	t    testing.TB
	slot any
}

// StartRedisCluster returns once the cluster is healthy. A primary is failed over after nodeTimeoutMillis of silence.
func StartRedisCluster(t testing.TB, nodeTimeoutMillis int) *RedisCluster {
	t.Helper()
	c := &RedisCluster{t: t}
	var addresses []string
	for range 2 * clusterPrimaryCount {
		node := StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(ReservePort(t)),
			"--cluster-node-timeout", strconv.Itoa(nodeTimeoutMillis), "--repl-diskless-sync-delay", "0", "--cluster-replica-validity-factor", "0")
		c.Nodes = append(c.Nodes, node)
		addresses = append(addresses, node.Address())
	}
	require.NoError(t, redistest.FormCluster(addresses))
	c.slot = c.Nodes[0].Do("CLUSTER", "KEYSLOT", defaultEnvironmentKey)
	for i, primary := range c.Nodes[:clusterPrimaryCount] {
		if _, err := primary.tryCommand("EXISTS", defaultEnvironmentKey); err == nil {
			c.Owner, c.Replica = primary, c.Nodes[clusterPrimaryCount+i]
		} else {
			c.Other = primary
		}
	}
	require.NotNil(t, c.Owner)
	return c
}

// WaitForReplication waits until Replica has everything that Owner has accepted so far.
func (c *RedisCluster) WaitForReplication() {
	c.t.Helper()
	offset := c.Owner.GetInfo("master_repl_offset")
	WaitUntil(c.t, "replication", func() bool { return c.Replica.GetInfo("master_repl_offset") >= offset })
}

// WaitForFailover waits until Replica has become the slot's primary.
func (c *RedisCluster) WaitForFailover() {
	c.t.Helper()
	WaitUntil(c.t, "the failover", func() bool {
		_, err := c.Replica.tryCommand("EXISTS", defaultEnvironmentKey)
		return err == nil
	})
}

// MigrateSlot moves the slot from Owner to Other with the commands that `redis-cli --cluster reshard` sends.
// It calls whilePartlyMoved once, when some of the keys have moved.
func (c *RedisCluster) MigrateSlot(whilePartlyMoved func()) {
	c.t.Helper()
	targetID := c.Other.Do("CLUSTER", "MYID")
	c.Other.Do("CLUSTER", "SETSLOT", c.slot, "IMPORTING", c.Owner.Do("CLUSTER", "MYID"))
	c.Owner.Do("CLUSTER", "SETSLOT", c.slot, "MIGRATING", targetID)
	keyCount, err := redis.Int(c.Owner.Do("CLUSTER", "COUNTKEYSINSLOT", c.slot), nil)
	require.NoError(c.t, err)
	c.moveKeys(keyCount / 2)
	whilePartlyMoved()
	c.moveKeys(keyCount) // a key that a script created meanwhile would make SETSLOT fail or stay behind
	c.Other.Do("CLUSTER", "SETSLOT", c.slot, "NODE", targetID)
	c.Owner.tryCommand("CLUSTER", "SETSLOT", c.slot, "NODE", targetID) //nolint:errcheck // gossip may have informed it already
}

func (c *RedisCluster) moveKeys(count int) {
	c.t.Helper()
	const timeoutMillis = 60_000
	keys, err := redis.Strings(c.Owner.Do("CLUSTER", "GETKEYSINSLOT", c.slot, count), nil)
	require.NoError(c.t, err)
	host, port, _ := strings.Cut(c.Other.Address(), ":")
	c.Owner.Do("MIGRATE", redis.Args{host, port, "", 0, timeoutMillis, "KEYS"}.AddFlat(keys)...)
}
