package config

import (
	"cmp"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	defaultRedisPort    = 6379
	defaultSentinelPort = 26379
	minTicketTTLSeconds = 0.001
	// unspecifiedDB is the database number of a URL that has no path.
	unspecifiedDB = -1
)

// Redis configures the connection to the queue's server.
type Redis struct {
	Host      string
	Port      int
	Addresses []string // nodes of a Redis Cluster, as host:port; they replace Host and Port
	Username  string
	Password  string
	DB        int
	TLS       bool
	TLSFiles  RedisTLSFiles
	Socket    string // the Unix socket of the private server; Load does not set it
	Sentinel  Sentinel
	TicketTTL time.Duration // negative keeps tickets indefinitely
	MaxMemory int64         // the private server's limit in bytes; 0 selects its default
	Private   bool          // true if no server is configured
}

// Sentinel configures discovery of the primary. It is enabled if Master is set.
type Sentinel struct {
	Master    string
	Addresses []string
	Username  string
	Password  string
}

func (l *loader) buildRedis() Redis {
	section := l.settings.Redis
	redis := Redis{
		Host:      l.parseHost("redis.host", section.Host),
		Port:      l.parsePort("redis.port", section.Port),
		Addresses: l.buildClusterAddresses(),
		Username:  l.parseSecret("redis.username", section.Username),
		Password:  l.parseSecret("redis.password", section.Password),
		DB:        section.DB,
		Sentinel:  l.buildSentinel(),
		TicketTTL: l.parseTicketTTL(section.TicketTTL),
		MaxMemory: l.parseSize("redis.max_memory", section.MaxMemory),
	}
	if section.DB < 0 {
		l.fail("redis.db", "must be 0 or more")
	}
	if section.URL != "" {
		l.applyRedisURL(&redis)
	}
	redis.Private = redis.Host == "" && !l.isSet("redis.port") && redis.Sentinel.Master == "" && len(redis.Addresses) == 0
	l.applyRedisTLS(&redis)
	if !redis.Private {
		redis.Host = cmp.Or(redis.Host, loopbackHost)
	}
	return redis
}

// applyRedisURL overrides each field of redis with its component of redis.url, unless a higher layer sets the field's key.
func (l *loader) applyRedisURL(redis *Redis) {
	redisURL, db, ok := parseRedisURL(l.parseSecret("redis.url", l.settings.Redis.URL))
	if !ok {
		// The message quotes no component: in a malformed URL, any of them may be the password.
		l.fail("redis.url", "must look like redis://user:password@host:6379/0, or rediss:// for TLS, "+
			"with punctuation in the password percent-encoded")
		return
	}
	urlLayer := l.origins["redis.url"].layer
	if redis.Host != "" && l.origins["redis.host"].layer == urlLayer {
		l.fail("redis.url", "redis.host is given too; remove one of the two")
	}
	urlOverrides := func(key string) bool { return l.origins[key].layer <= urlLayer }
	redis.TLS = redisURL.Scheme == "rediss"
	if urlOverrides("redis.host") || redis.Host == "" {
		redis.Host = redisURL.Hostname()
	}
	// A URL with no port selects the default port, not the port of the server that a lower layer configured.
	portLayer := l.origins["redis.port"].layer
	if portLayer < urlLayer || (portLayer == urlLayer && redisURL.Port() != "") {
		port := defaultRedisPort
		if redisURL.Port() != "" {
			port, _ = strconv.Atoi(redisURL.Port()) // only overflow can fail, with a result that parsePort rejects
		}
		redis.Port = l.parsePort("redis.url", port)
	}
	if username := redisURL.User.Username(); username != "" && urlOverrides("redis.username") {
		redis.Username = username
	}
	if password, _ := redisURL.User.Password(); password != "" && urlOverrides("redis.password") {
		redis.Password = l.parseSecret("redis.url", password)
	}
	if db != unspecifiedDB && urlOverrides("redis.db") {
		redis.DB = db
	}
}

// parseRedisURL parses a redis:// or rediss:// URL and its database number, which may be unspecifiedDB.
func parseRedisURL(text string) (redisURL *url.URL, db int, ok bool) {
	redisURL, err := url.Parse(strings.TrimSpace(text))
	if err != nil || (redisURL.Scheme != "redis" && redisURL.Scheme != "rediss") {
		return nil, 0, false
	}
	// An unescaped ?, # or / in the password ends the authority early, so that part of the password is parsed as the host.
	if strings.ContainsAny(text, "?#") || !isValidHost(redisURL.Hostname()) {
		return nil, 0, false
	}
	path := strings.Trim(redisURL.Path, "/")
	if path == "" {
		return redisURL, unspecifiedDB, true
	}
	db, err = strconv.Atoi(path)
	return redisURL, db, err == nil && db >= 0
}

func (l *loader) buildSentinel() Sentinel {
	sentinel := Sentinel(l.settings.Redis.Sentinel)
	l.parseSecret("redis.sentinel.username", sentinel.Username)
	l.parseSecret("redis.sentinel.password", sentinel.Password)
	if sentinel.Username != "" && sentinel.Password == "" {
		l.fail("redis.sentinel.password", "is missing; give the password of redis.sentinel.username")
	}
	if sentinel.Master == "" && len(sentinel.Addresses) > 0 {
		l.fail("redis.sentinel.master", "is missing; give the name under which the sentinels monitor the primary")
	}
	if sentinel.Master != "" && len(sentinel.Addresses) == 0 {
		l.fail("redis.sentinel.addresses", `is missing; list the sentinels, as in ["10.0.0.1:26379"]`)
	}
	sentinel.Addresses = l.parseAddresses("redis.sentinel.addresses", sentinel.Addresses, defaultSentinelPort)
	return sentinel
}

// buildClusterAddresses returns redis.addresses, which excludes the other ways to name a server.
func (l *loader) buildClusterAddresses() []string {
	section := l.settings.Redis
	for _, other := range []struct{ key, value string }{
		{"redis.host", section.Host}, {"redis.url", section.URL}, {"redis.sentinel", section.Sentinel.Master},
	} {
		if other.value != "" && len(section.Addresses) > 0 {
			l.fail("redis.addresses", "%s is given too; remove one of the two", other.key)
		}
	}
	return l.parseAddresses("redis.addresses", section.Addresses, defaultRedisPort)
}

// parseAddresses returns each of addresses as host:port, with defaultPort where it has none.
func (l *loader) parseAddresses(key string, addresses []string, defaultPort int) []string {
	var parsed []string
	for i, address := range addresses {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			host = strings.Trim(address, "[]")
			port = strconv.Itoa(defaultPort)
		}
		portNumber, err := strconv.ParseUint(port, 10, 16)
		if err != nil || portNumber == 0 || !isValidHost(host) {
			l.failAt(l.getElementNode(key, i), "must look like host:%d", defaultPort)
		}
		parsed = append(parsed, net.JoinHostPort(host, port))
	}
	return parsed
}

func (l *loader) parseTicketTTL(seconds float64) time.Duration {
	if seconds == unlimitedRetention {
		return -time.Second
	}
	if seconds < minTicketTTLSeconds {
		l.fail("redis.ticket_ttl", "must be more than 0 seconds, or -1 to keep tickets indefinitely")
	}
	return l.parseDuration("redis.ticket_ttl", seconds, time.Second)
}
