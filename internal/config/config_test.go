package config

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func loadText(t *testing.T, text string) (*Config, error) {
	t.Helper()
	return Load(Options{Path: writeFile(t, filepath.Join(t.TempDir(), "config.json"), text)})
}

func mustLoadText(t *testing.T, text string) *Config {
	t.Helper()
	config, err := loadText(t, text)
	require.NoError(t, err)
	return config
}

func TestLoadAllowsOnlyDefaultFileToBeMissing(t *testing.T) {
	directory := t.TempDir()
	t.Chdir(directory)
	config, err := Load(Options{})
	require.NoError(t, err)
	assert.Positive(t, config.Pools[DefaultPool].Number)
	config.Pools = nil
	assert.Equal(t, &Config{
		Path: directory + "/config.json", Environment: "default", Worklist: directory + "/worklist.json", StateDir: directory + "/.workaholic",
		Redis:   Redis{Port: 6379, TicketTTL: 24 * time.Hour, Private: true},
		Front:   Front{Port: 8007},
		Boss:    Boss{OnTerm: OnTermGracefulWait},
		Cluster: Cluster{GlobalMaximums: map[string]int{}, PresumeDeadAfter: 30 * time.Second},
		Log:     Log{Format: "text"},
	}, config)

	_, err = Load(Options{Path: DefaultPath})
	assert.ErrorContains(t, err, "workaholic init")
}

const configWithAllKeys = `{
	"$schema": "x", "environment": "prod-1", "worklist": "../tasks.json", "state_dir": "/var/w",
	"redis": {"host": "db", "port": "6380", "username": "u", "password": 12345678901234567890, "db": 2, "url": "",
		"sentinel": {"master": "m", "addresses": ["a:1", "b", "::1"], "password": "s"}, "ticket_ttl": -1, "max_memory": "512mb"},
	"front": {"host": "[::1]", "port": 9, "password": "p"},
	"worker": {"number": 0, "sleeptime": 100}, // a comment
	"pools": {"GPU-01": {"number": 2, "runtime": "gpu", "env_file": ".env", "tasks": ["A.b*"], "domain": "EU"}, "plain": {}},
	"boss": {"spawn_delay": 250, "on_term": "immediate", "shutdown_timeout": 1.5, "single_process_group": true},
	"cluster": {"name": "c", "global_maximums": {"gpu-01": 3}, "rebalance_cluster": true, "presume_dead_after": 2},
	"log": {"level": "DEBUG", "format": "json"},
}`

func TestLoadParsesAllKeys(t *testing.T) {
	directory := t.TempDir()
	writeFile(t, directory+"/.env", "CUDA=1\r\n")
	config, err := Load(Options{Path: writeFile(t, directory+"/c.json", "\ufeff"+configWithAllKeys)})
	require.NoError(t, err)
	assert.Equal(t, &Config{
		Path: directory + "/c.json", Environment: "prod-1", Worklist: filepath.Dir(directory) + "/tasks.json", StateDir: "/var/w",
		Redis: Redis{
			Host: "db", Port: 6380, Username: "u", Password: "12345678901234567890", DB: 2, TicketTTL: -time.Second, MaxMemory: 512 << 20,
			Sentinel: Sentinel{Master: "m", Addresses: []string{"a:1", "b:26379", "[::1]:26379"}, Password: "s"},
		},
		Front: Front{Host: "::1", Port: 9, Password: "p"},
		Pools: map[string]Pool{
			"default": {Runtime: "cpu", Tasks: []string{"*"}},
			"plain":   {Number: 1, Runtime: "cpu", Tasks: []string{"*"}},
			"gpu_01":  {Number: 2, Runtime: "gpu", Domain: "EU", Tasks: []string{"A.b*"}, EnvFile: directory + "/.env", Env: []string{"CUDA=1"}},
		},
		Boss:    Boss{SpawnDelay: 250 * time.Millisecond, OnTerm: OnTermImmediate, ShutdownTimeout: 1500 * time.Millisecond, SingleProcessGroup: true},
		Cluster: Cluster{Name: "c", GlobalMaximums: map[string]int{"gpu_01": 3}, Rebalance: true, PresumeDeadAfter: 2 * time.Second},
		Log:     Log{Level: slog.LevelDebug, Format: "json"},
	}, config)
}

func TestLoadPrefersHigherLayers(t *testing.T) {
	for _, global := range []string{"cluster:\n  global_maximums: {b: 2}\n  name: global\n", "global_maximums: {b: 2}\nname: global\n"} {
		directory := t.TempDir()
		t.Setenv("WORKAHOLIC_CLUSTER_NAME", "env")
		t.Setenv("WORKAHOLIC_BOSS_ON_TERM", "graceful")
		t.Setenv("WORKAHOLIC_POOLS", `{"e": {"number": 3}}`)
		t.Setenv("WORKAHOLIC_FRONT_PASSWORD", "")
		config, err := Load(Options{
			Path: writeFile(t, directory+"/c.json", `{"front": {"password": "kept"}, "pools": {"f": {}},
				"cluster": {"name": "file", "global_maximums": {"a": 1}, "rebalance_cluster": true}}`),
			GlobalConfig: writeFile(t, directory+"/g.yml", global),
			Overrides:    map[string]string{"boss.on_term": "immediate"},
		})
		require.NoError(t, err)
		assert.Equal(t, Cluster{Name: "env", GlobalMaximums: map[string]int{"b": 2}, Rebalance: true, PresumeDeadAfter: 30 * time.Second}, config.Cluster)
		assert.Equal(t, OnTermImmediate, config.Boss.OnTerm)
		assert.Equal(t, "kept", config.Front.Password)
		assert.Equal(t, map[string]Pool{"e": {Number: 3, Runtime: "cpu", Tasks: []string{"*"}}}, config.Pools)
	}
}

func TestLoadIgnoresUnrelatedEnvironmentVariables(t *testing.T) {
	for _, name := range []string{"REDIS_PORT", "FRONT_PORT", "PORT", "REDIS", "REDIS_SERVICE_HOST", "TOKEN", "TICKET", "TASK"} {
		t.Setenv("WORKAHOLIC_"+name, "tcp://10.0.0.1:6379")
	}
	config := mustLoadText(t, `{"front": {"port": 9}}`)
	assert.True(t, config.Redis.Private)
	assert.Equal(t, 9, config.Front.Port)
}

func TestLoadReportsSourceOfInvalidOverride(t *testing.T) {
	t.Chdir(t.TempDir())
	_, err := Load(Options{Overrides: map[string]string{"boss.on_term": "grace-ful"}})
	require.EqualError(t, err, `the command line: boss.on_term: unknown value "grace-ful"; did you mean "graceful"?`)
	_, err = Load(Options{Overrides: map[string]string{"boss.term": "x"}})
	require.ErrorContains(t, err, "no such key")
	t.Setenv("WORKAHOLIC_FRONT_PORT", "http")
	_, err = Load(Options{})
	require.ErrorContains(t, err, "WORKAHOLIC_FRONT_PORT: front.port: must be an integer")
}

func TestLoadRejectsInvalidValues(t *testing.T) {
	for text, expected := range map[string]string{
		``:                                  "the file is empty",
		`{"redis": {"pasword": "hunter2"}}`: `config.json:1:12: redis: unknown key "pasword"; did you mean "password"?`,
		`{"front": {"password": "<insert_password>"}}`:                   "config.json:1:12: front.password: is still a placeholder",
		`{"front": {"port": 70000}}`:                                     "front.port: must be a port",
		`{"environment": "a}b"}`:                                         "environment: must be 1 to 64 letters",
		`{"environment": ".."}`:                                          "environment: must be 1 to 64 letters",
		`{"state_dir": ""}`:                                              "state_dir: is empty",
		`{"worker": {"number": 1}, "pools": {"default": {"number": 3}}}`: "worker.number: differs from pools.default.number",
		`{"worker": {"number": 1025}}`:                                   "worker.number: must be from 0 to 1024",
		`{"pools": {"a": {"number": -1}}}`:                               "pools.a.number: must be from 0 to 1024",
		`{"pools": {"a.b": {}}}`:                                         "cannot name a pool",
		`{"pools": {"a-b": {}, "a_b": {}}}`:                              "second spelling",
		`{"pools": {"a": {"tasks": []}}}`:                                "pools.a.tasks: has nothing to match",
		`{"pools": {"a": {"env_file": "missing"}}}`:                      "pools.a.env_file: cannot read",
		`{"cluster": {"global_maximums": {"a": null}}}`:                  "global_maximums.a: must be 0 or more",
		`{"boss": {"shutdown_timeout": "30s"}}`:                          "with no unit",
		`{"boss": {"shutdown_timeout": 1e18}}`:                           "ten years",
		`{"log": {"level": "loud"}}`:                                     "use one of debug, info",
		`{"redis": {"ticket_ttl": 0}}`:                                   "or -1 to keep",
		`{"redis": {"max_memory": 512}}`:                                 "at least 1 MiB",
		`{"redis": {"max_memory": "1,5gb"}}`:                             "must be a size",
		`{"redis": {"sentinel": {"master": "m"}}}`:                       "redis.sentinel.addresses: is missing",
		`{"redis": {"host": "redis://:hunter2@db"}}`:                     "redis.host: must be only a host name",
		`{"redis": {"host": "a", "url": "redis://b"}}`:                   "remove one of the two",
		`{"redis": {"url": "redis://:hunter2@db:99999"}}`:                "redis.url: must be a port",
		`{"redis": {"url": "redis//:hunter2@db"}}`:                       "redis.url: must look like",
		`{"redis": {"url": "redis://user:hunter2"}}`:                     "redis.url: must look like",
		`{"redis": {"url": "redis://:hunter2%zz@db"}}`:                   "redis.url: must look like",
		`{"redis": {"url": "redis://hunter2#x@db"}}`:                     "redis.url: must look like",
		`{"redis": {"url": "redis://hunter2/x@db"}}`:                     "redis.url: must look like",
		`{"redis": {"url": "redis://:%3Cinsert_it%3E@db"}}`:              "placeholder",
	} {
		_, err := loadText(t, text)
		require.ErrorContains(t, err, expected, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzLoadReturnsValidConfigOrNamesFile(f *testing.F) {
	f.Add(configWithAllKeys)
	f.Add(`{"redis": {"url": "rediss://u:p@[::1]:1/2", "max_memory": "1.5g"}, "pools": {"a": null}}`)
	f.Fuzz(func(t *testing.T, text string) {
		config, err := loadText(t, text)
		if err != nil {
			assert.Contains(t, err.Error(), "config.json")
			return
		}
		assert.NotEmpty(t, config.Pools)
		assert.Equal(t, config.Redis.Host == "", config.Redis.Private)
	})
}
