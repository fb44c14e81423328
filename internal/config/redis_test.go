package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestLoadCombinesRedisURLAndKeys(t *testing.T) {
	for section, expected := range map[string]Redis{
		`{"host": "", "url": "", "max_memory": "2m"}`:        {Port: 6379, Private: true, MaxMemory: 2_000_000},
		`{"addresses": ["a", "b:7", "[::1]"]}`:               {Host: "127.0.0.1", Port: 6379, Addresses: []string{"a:6379", "b:7", "[::1]:6379"}},
		`{"port": 6379}`:                                     {Host: "127.0.0.1", Port: 6379},
		`{"url": "rediss://u:p%40ss@[::1]:7/3", "port": 1}`:  {Host: "::1", Port: 7, Username: "u", Password: "p@ss", DB: 3, TLS: true},
		`{"url": "redis://db/", "password": "own", "db": 4}`: {Host: "db", Port: 6379, Password: "own", DB: 4},
	} {
		expected.TicketTTL = 24 * time.Hour
		assert.Equal(t, expected, mustLoadText(t, `{"redis": `+section+`}`).Redis, section)
	}
}

func TestEnvironmentOverridesRedisURLAndKeys(t *testing.T) {
	t.Setenv("WORKAHOLIC_REDIS_PASSWORD", "new")
	assert.Equal(t, "new", mustLoadText(t, `{"redis": {"url": "redis://:old@db"}}`).Redis.Password)
	t.Setenv("WORKAHOLIC_REDIS_URL", "redis://new")
	redis := mustLoadText(t, `{"redis": {"host": "old", "port": 1}}`).Redis
	assert.Equal(t, "new", redis.Host)
	assert.Equal(t, 6379, redis.Port)
}
