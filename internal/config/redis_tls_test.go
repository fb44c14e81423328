package config

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLoadEnablesRedisTLS(t *testing.T) {
	for section, expected := range map[string]bool{
		`{}`: false, `{"enabled": false}`: false, `{"enabled": true}`: true, `{"ca": "a"}`: true, `{"cert": "c", "key": "k"}`: true,
	} {
		assert.Equal(t, expected, mustLoadText(t, `{"redis": {"addresses": ["db"], "tls": `+section+`}}`).Redis.TLS, section)
	}
}

func TestLoadResolvesRedisTLSPaths(t *testing.T) {
	t.Setenv("WORKAHOLIC_REDIS_TLS_KEY", "/keys/key.pem")
	config := mustLoadText(t, `{"redis": {"host": "db", "tls": {"ca": "ca.pem", "cert": "cert.pem"}}}`)
	directory := filepath.Dir(config.Path)
	expected := RedisTLSFiles{CA: directory + "/ca.pem", Client: TLS{Cert: directory + "/cert.pem", Key: "/keys/key.pem"}}
	assert.Equal(t, expected, config.Redis.TLSFiles)
}

func TestLoadRejectsInconsistentRedisConnectionSettings(t *testing.T) {
	for section, expected := range map[string]string{
		`{"host": "db", "tls": {"cert": "c"}}`:                                  "redis.tls.key: is missing",
		`{"host": "db", "tls": {"key": "k"}}`:                                   "redis.tls.cert: is missing",
		`{"url": "rediss://db", "tls": {"enabled": false}}`:                     "redis.tls.enabled: is false",
		`{"tls": {"ca": "a"}}`:                                                  "redis.tls applies only to a shared Redis",
		`{"sentinel": {"master": "m", "addresses": ["a"], "username": "u"}}`:    "redis.sentinel.password: is missing",
		`{"addresses": ["a"], "sentinel": {"master": "m", "addresses": ["a"]}}`: "redis.sentinel is given too",
		`{"addresses": ["a"], "host": "db"}`:                                    "redis.host is given too",
		`{"addresses": ["a"], "url": "redis://db"}`:                             "redis.url is given too",
		`{"addresses": ["a:0"]}`:                                                "must look like host:6379",
	} {
		_, err := loadText(t, `{"redis": `+section+`}`)
		assert.ErrorContains(t, err, expected, section)
	}
}
