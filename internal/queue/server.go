package queue

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"workaholic/internal/redisconn"
	"workaholic/internal/retry"
	"workaholic/internal/ticket"
)

// storageFormat is the version of the stored data. Raise it with any change that an older release would misread.
const storageFormat = 2

const (
	minRedisMajor = 6
	minRedisMinor = 2

	// failuresBeforeWarning take about 300 ms, in which a private Redis normally starts.
	failuresBeforeWarning = 10

	// failuresBetweenWarnings take about a minute. The warning is repeated because its cause can change.
	failuresBetweenWarnings = 240
)

// Ping checks the connection, without retries.
func (q *Queue) Ping(_ context.Context) error {
	_, err := q.pool.ExecuteOnce(redisconn.Command("PING"))
	return err
}

// GetTime reads Redis's clock.
func (q *Queue) GetTime(ctx context.Context) (ticket.Time, error) {
	now, err := redis.Int64(q.runScript(ctx, "get_time"))
	return ticket.Time(now), err
}

// VerifyServer returns an error if Redis is unreachable, is not a writable primary, denies a command that the queue
// uses, or has an unsupported data format, version or eviction policy. It does not retry, and changes no data.
func (q *Queue) VerifyServer() error {
	// Connecting runs commands such as SELECT and ROLE, whose errors must not be attributed to the first probe.
	if _, err := q.pool.ExecuteOnce(func(conn redis.Conn) (any, error) { return nil, conn.Err() }); err != nil {
		return err
	}
	// INFO comes first: without it a cluster is not detected, and its redirections would look like an outage.
	if err := q.verifyServerInfo(); err != nil {
		return err
	}
	if err := q.verifyStorageFormat(); err != nil {
		return err
	}
	if q.isPrivateRedis { // it has no ACL and no replicas
		return nil
	}
	return q.verifyPermissions()
}

func (q *Queue) verifyStorageFormat() error {
	reply, err := q.runProbe(commandProbe{name: "GET", args: []any{q.keys.formatKey()}, patternRule: q.keys.keyACLRule()})
	if err != nil {
		return err
	}
	if storedFormat, _ := strconv.Atoi(replyString(reply)); storedFormat > storageFormat {
		return fmt.Errorf("the data in Redis has format %d, and this Workaholic reads up to format %d; upgrade it", storedFormat, storageFormat)
	}
	return nil
}

// verifyServerInfo checks the version, the eviction policy and the replication role.
func (q *Queue) verifyServerInfo() error {
	reply, err := q.runProbe(commandProbe{name: "INFO"})
	if err != nil {
		return err
	}
	info := parseServerInfo(reply)
	if version := info["redis_version"]; isVersionTooOld(version) {
		return fmt.Errorf("cannot use Redis %s; upgrade it to %d.%d or later", version, minRedisMajor, minRedisMinor)
	}
	// The volatile policies evict only keys with an expiry, which no part of a ticket has.
	if policy := info["maxmemory_policy"]; strings.HasPrefix(policy, "allkeys") && info.getInt64("maxmemory") > 0 {
		return fmt.Errorf("cannot use a Redis with maxmemory-policy %s, which can evict unfinished jobs; set it to noeviction", policy)
	}
	if info["role"] == "slave" { // even with replica-read-only no, since a resynchronization would discard the jobs
		return redisconn.ErrReplica
	}
	return nil
}

// isVersionTooOld returns false for a version that it cannot parse.
func isVersionTooOld(version string) bool {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return false
	}
	return major < minRedisMajor || (major == minRedisMajor && minor < minRedisMinor)
}

// WaitForServer retries VerifyServer until Redis is available or ctx is done, and migrates data of format 1.
// After EnableHistory, it also records in Redis that history is enabled. After UseBlobStore, it verifies that store.
func (q *Queue) WaitForServer(ctx context.Context) error {
	policy := retry.Policy{Interval: 4 * time.Millisecond, MaxInterval: 250 * time.Millisecond, ShouldRetry: redisconn.IsUnavailable}
	attemptCount := 0
	return retry.Do(ctx, policy, func() error {
		attemptCount++
		err := q.VerifyServer()
		if err == nil {
			err = q.migrateStorage(ctx)
		}
		if err == nil && q.hasHistory {
			_, err = q.runScript(ctx, "enable_history")
		}
		if err == nil && q.blobVerifier != nil {
			err = q.blobVerifier.VerifyAtStartup(ctx)
		}
		if attemptCount%failuresBetweenWarnings == failuresBeforeWarning && redisconn.IsUnavailable(err) {
			slog.Warn("waiting for Redis", "error", err)
		}
		return err
	})
}

// serverInfo is the fields of an INFO reply.
type serverInfo map[string]string

// getServerInfo returns no fields if the permission for INFO was revoked after VerifyServer.
func (q *Queue) getServerInfo(ctx context.Context, section string) (serverInfo, error) {
	reply, err := q.runCommand(ctx, "INFO", section)
	if err != nil && !redisconn.IsErrorReply(err) {
		return nil, err
	}
	return parseServerInfo(reply), nil
}

func parseServerInfo(reply any) serverInfo {
	info := serverInfo{}
	for line := range strings.Lines(replyString(reply)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}
	return info
}

func (i serverInfo) getInt64(name string) int64 {
	value, _ := strconv.ParseInt(i[name], 10, 64)
	return value
}
