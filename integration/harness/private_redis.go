package harness

import (
	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"
)

const privateRedisSocket = ".workaholic/redis/redis.sock" // relative to the project directory

// ListPrivateRedisKeys returns every key of the private Redis, which `up` starts.
func (p *Project) ListPrivateRedisKeys() []string {
	p.t.Helper()
	keys, err := redis.Strings(p.doOnPrivateRedis("KEYS", "*"))
	require.NoError(p.t, err)
	return keys
}

func (p *Project) doOnPrivateRedis(command string, args ...any) (any, error) {
	conn, err := redis.Dial("unix", p.Path(privateRedisSocket), redis.DialReadTimeout(DefaultTimeout))
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	return conn.Do(command, args...)
}

// GetPrivateRedisPID returns the PID of the private Redis, which `up` starts.
func (p *Project) GetPrivateRedisPID() int {
	p.t.Helper()
	return p.WaitForPID(".workaholic/redis/lock")
}

// GetPrivateRedisSetting returns the value of CONFIG GET name on the private Redis.
func (p *Project) GetPrivateRedisSetting(name string) string {
	p.t.Helper()
	settings, err := redis.StringMap(p.doOnPrivateRedis("CONFIG", "GET", name))
	require.NoError(p.t, err)
	return settings[name]
}
