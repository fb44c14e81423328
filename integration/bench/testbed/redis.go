package testbed

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// privateRedisSocket is the socket of the Redis that `up` starts, relative to the trial's directory.
const privateRedisSocket = ".workaholic/redis/redis.sock"

// startRedis creates tb.redisClient, and starts a Redis server unless the target starts its own.
func (tb *Testbed) startRedis() (err error) {
	if tb.usesUpCommand() {
		tb.redisClient = redis.NewClient(&redis.Options{Network: "unix", Addr: tb.Path(privateRedisSocket), PoolSize: 1})
		return nil
	}
	var options *redis.Options
	command := []string{tb.RedisPath, "--dir", tb.dir, "--save", ""}
	if tb.PrivateRedis {
		options = &redis.Options{Network: "unix", Addr: tb.Path("redis.sock"), PoolSize: 1}
		command = append(command, "--port", "0", "--unixsocket", options.Addr, "--appendonly", "yes", "--appendfsync", "always")
	} else {
		options = &redis.Options{Network: "tcp", Addr: formatLoopbackAddress(tb.redisPort), PoolSize: 1}
		command = append(command, "--bind", loopbackHost, "--port", strconv.Itoa(tb.redisPort))
		tb.Config.Redis = Address{Host: loopbackHost, Port: tb.redisPort}
	}
	tb.redisClient = redis.NewClient(options)
	tb.storeFlags = []string{"--redis", options.Addr}
	tb.storeServer, err = tb.startProcess("redis", command)
	if err != nil {
		return err
	}
	return tb.waitForListener("Redis", options.Network, options.Addr)
}

// getRedisMemory returns Redis's used_memory, in bytes.
func (tb *Testbed) getRedisMemory() (int, error) { return tb.getRedisInfo("Memory", "used_memory") }

// CountIdleWorkers returns the number of workers that are blocked in Redis, waiting for a ticket.
func (tb *Testbed) CountIdleWorkers() (int, error) {
	return tb.getRedisInfo("Clients", "blocked_clients")
}

// CountRoundTrips returns the number of reads that Redis has made from its clients.
// Its command count is unsuitable, because it includes the commands within scripts.
func (tb *Testbed) CountRoundTrips() (int, error) {
	return tb.getRedisInfo("Stats", "total_reads_processed")
}

// GetOutboxSize returns the number of tickets that have not yet been written to history.
func (tb *Testbed) GetOutboxSize() (int64, error) {
	return tb.redisClient.ZCard(tb.ctx, "wh:{default}:historyOutbox").Result()
}

// StopAndMeasureStoredBytes stops the target, flushes Redis, and returns the memory that the flush freed.
// The target disconnects first, so that connection buffers are not counted.
func (tb *Testbed) StopAndMeasureStoredBytes() (int, error) {
	tb.Stop()
	err := tb.WaitUntil("Redis's clients to disconnect", DefaultPollInterval, func() (bool, error) {
		clientCount, err := tb.getRedisInfo("Clients", "connected_clients")
		return clientCount == 1, err // only tb.redisClient
	})
	if err != nil {
		return 0, err
	}
	bytesBefore, err := tb.getRedisMemory()
	if err != nil {
		return 0, err
	}
	if err := tb.redisClient.Do(tb.ctx, "FLUSHDB", "SYNC").Err(); err != nil {
		return 0, fmt.Errorf("cannot flush Redis: %w", err)
	}
	bytesAfter, err := tb.getRedisMemory()
	return bytesBefore - bytesAfter, err
}

// MeasureKeyBytes returns the total of MEMORY USAGE over all keys. It works while the target runs.
func (tb *Testbed) MeasureKeyBytes() (int64, error) {
	const allElements = 0
	keys, err := tb.redisClient.Keys(tb.ctx, "*").Result()
	if err != nil {
		return 0, fmt.Errorf("cannot list Redis's keys: %w", err)
	}
	var totalBytes int64
	for _, key := range keys {
		keyBytes, err := tb.redisClient.MemoryUsage(tb.ctx, key, allElements).Result()
		if err != nil && !errors.Is(err, redis.Nil) { // a key may expire meanwhile
			return 0, fmt.Errorf("cannot measure the key %q: %w", key, err)
		}
		totalBytes += keyBytes
	}
	return totalBytes, nil
}

func (tb *Testbed) getRedisInfo(section, field string) (int, error) {
	info := tb.redisClient.InfoMap(tb.ctx, section)
	if info.Err() != nil {
		return 0, fmt.Errorf("cannot read Redis's %s: %w", field, info.Err())
	}
	return strconv.Atoi(info.Item(section, field))
}
