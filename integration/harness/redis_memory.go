package harness

import (
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
)

const (
	// fullRedisCapacity is the maxmemory of a full server beyond used_memory_startup. It is less than
	// the roles' scripts and connections use, and more than one result of the chaos run.
	fullRedisCapacity = 256 << 10
	redisProbeTimeout = time.Second
)

// SimulateFullMemory lowers maxmemory below the server's usage. It returns a function that restores
// the setting, or nil if the server is unavailable.
func (r *Redis) SimulateFullMemory() (restore func()) {
	return lowerMaxMemory(r.t, "tcp", r.Address(), redis.DialPassword(r.Password))
}

// SimulateFullPrivateRedis is Redis.SimulateFullMemory for the private Redis.
func (p *Project) SimulateFullPrivateRedis() (restore func()) {
	return lowerMaxMemory(p.t, "unix", p.Path(privateRedisSocket))
}

// lowerMaxMemory sends both changes on one connection without waiting for a reply, so that they
// apply in order even if the server is suspended in between. A restart also restores the setting.
func lowerMaxMemory(t testing.TB, network, address string, options ...redis.DialOption) (restore func()) {
	conn, err := redis.Dial(network, address, append(options, redis.DialReadTimeout(redisProbeTimeout))...)
	if err != nil {
		return nil
	}
	t.Cleanup(func() { _ = conn.Close() })
	if _, err := conn.Do("DBSIZE"); err != nil { // fails while the server loads its data
		return nil
	}
	settings, err := redis.StringMap(conn.Do("CONFIG", "GET", "maxmemory"))
	if err != nil {
		return nil
	}
	info, err := redis.String(conn.Do("INFO", "memory"))
	if err != nil {
		return nil
	}
	setMaxMemory := func(value any) {
		_ = conn.Send("CONFIG", "SET", "maxmemory", value)
		_ = conn.Flush()
	}
	setMaxMemory(parseInfoField(t, info, "used_memory_startup") + fullRedisCapacity)
	return func() { setMaxMemory(settings["maxmemory"]) }
}
