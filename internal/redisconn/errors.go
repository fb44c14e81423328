package redisconn

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gomodule/redigo/redis"

	"workaholic/internal/apierror"
)

// Fragments of Redis's error replies, by class. They can occur anywhere in a reply, because
// Redis 6 adds a prefix to an error that a script raises.
var (
	unavailableFragments = []string{
		"LOADING", "MASTERDOWN", "BUSY ", "MISCONF", "UNBLOCKED", "max number of clients",
		"CLUSTERDOWN", "TRYAGAIN",
	}
	redirectionPrefixes     = []string{"MOVED ", "ASK "}
	outOfMemoryFragments    = []string{"OOM "}
	authenticationFragments = []string{"WRONGPASS", "AUTH", "invalid password"}
	denialFragments         = []string{"NOPERM", "ACL failure in script", "The user executing the script"}
	replicaFragments        = []string{"READONLY"}
	noReplicasFragments     = []string{"NOREPLICAS"}
)

// ErrReplica is the error for a server that is not the primary. It is an outage, since a failover causes it too.
var ErrReplica = apierror.New(apierror.RedisUnavailable,
	"cannot write to Redis: it is a read-only replica; wait for a failover to end, or set redis.host or redis.url to the primary")

var errNoReplicas = apierror.New(apierror.RedisUnavailable,
	"cannot write to Redis: it has fewer replicas than min-replicas-to-write; restore them, or lower that setting")

// IsDenial reports whether reply says that the user's ACL lacks a command, a key or a channel.
func IsDenial(reply redis.Error) bool { return containsAny(reply, denialFragments) }

// IsUnavailable reports whether err is a transient failure to reach a usable primary.
func IsUnavailable(err error) bool { return errors.Is(err, apierror.RedisUnavailable) }

// IsErrorReply reports whether err wraps an error reply of the server, such as an ACL denial.
// Outages, memory exhaustion and authentication failures are not reported.
func IsErrorReply(err error) bool {
	_, isReply := errors.AsType[redis.Error](err)
	return isReply
}

// classifyError separates outages, which are retried, from errors that need an operator.
func classifyError(err error) error {
	if err == nil {
		return nil
	}
	if isSettingsError(err) {
		return fmt.Errorf("cannot connect to Redis: %w", err)
	}
	reply, isReply := errors.AsType[redis.Error](err)
	switch {
	case IsDenial(reply): // first, because it quotes names, which can contain any other fragment
		return fmt.Errorf("cannot use Redis: %w; add the permission to the ACL of the Redis user (redis.username)", err)
	case containsAny(reply, replicaFragments):
		return ErrReplica
	case containsAny(reply, noReplicasFragments):
		return errNoReplicas
	case !isReply, containsAny(reply, unavailableFragments), isRedirection(reply):
		return newUnavailableError(err)
	case containsAny(reply, outOfMemoryFragments):
		return apierror.ErrRedisFull
	case containsAny(reply, authenticationFragments):
		return errors.New("cannot authenticate to Redis; check redis.username and redis.password, or those in redis.url")
	default:
		return fmt.Errorf("cannot use Redis: %w", err)
	}
}

// isRedirection reports whether a cluster's node does not have the whole slot. See locator.
func isRedirection(reply redis.Error) bool {
	return slices.ContainsFunc(redirectionPrefixes, func(prefix string) bool { return strings.HasPrefix(string(reply), prefix) })
}

func containsAny(reply redis.Error, fragments []string) bool {
	return slices.ContainsFunc(fragments, func(fragment string) bool { return strings.Contains(string(reply), fragment) })
}

func newUnavailableError(cause error) error {
	return apierror.New(apierror.RedisUnavailable, "cannot reach Redis (%v); try again shortly", cause)
}

// settingsError is a failure to connect that no retry can fix. Its message names the setting to change.
type settingsError struct{ error }

func newSettingsError(format string, args ...any) error {
	return settingsError{fmt.Errorf(format, args...)}
}

func isSettingsError(err error) bool {
	_, ok := errors.AsType[settingsError](err)
	return ok
}
